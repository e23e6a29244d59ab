//! The prompts, replies and tool calls in Codex's log.

use super::ListedLog;
use super::transcript::{LogItemKind, LoggedConversation, LoggedTurn, ToolResult, ToolUse, TurnEnding, text_of};
use crate::acp::Answer;
use crate::agent_log::codex::CodexLog;
use crate::agent_log::log_file::{LogFormat, first_line};
use crate::agent_log::records::{LogRecords, text, timestamp};
use crate::wire::{Json, Micros, Object, quote};
use serde_json::{Value, json};

const EXIT_CODE_MARKS: [&str; 2] = ["Process exited with code ", "Exit code: "];
/// The command's end is logged later, as an item.
const STILL_RUNNING: &str = "Process running with session ID";

pub struct CodexHistory {
    calls: CodexLog,
    folder: Option<String>,
}

impl CodexHistory {
    pub fn new(log: &ListedLog) -> CodexHistory {
        let line = first_line(&log.path).unwrap_or_default();
        let about = Json::parse(&line).unwrap_or_default().get("payload").object();
        let is_subagent = text(about.get("parent_thread_id")).is_some();
        let calls = if is_subagent { CodexLog::of_subagent(&about) } else { CodexLog::default() };
        CodexHistory { calls, folder: about.get("cwd").str().map(String::from) }
    }

    fn read_turn_event(&self, event: &Object, at: Micros, transcript: &mut LoggedConversation) {
        let answer = match event.get("type").str().as_deref() {
            Some("task_started") => {
                return transcript.turns.push(LoggedTurn {
                    start: at,
                    folder: self.folder.clone(),
                    ..LoggedTurn::default()
                });
            }
            Some("user_message") => return add_prompt(transcript.current_turn(at), &text_of(event.get("message"))),
            Some("item_completed") if event.get("item").get("type").is("UserMessage") => {
                return add_prompt(transcript.current_turn(at), &text_of(event.get("item").get("content")));
            }
            Some("task_complete") => {
                event.get("error").get("message").str().map_or(Ok("end_turn"), |it| Err(it.into()))
            }
            Some("turn_aborted") => Ok("cancelled"),
            _ => return,
        };
        transcript.current_turn(at).end = Some(TurnEnding { at, answer });
    }
}

impl LogFormat for CodexHistory {
    fn marks_of_unused_lines(&self) -> &'static [&'static str] {
        &[r#""token_count""#, r#""world_state""#, r#""compacted""#, r#""session_meta""#]
    }

    fn read(&mut self, line: &Object, records: &mut LogRecords) {
        self.calls.read(line, records);
        let Some(at) = timestamp(line.get("timestamp")).filter(|_| self.calls.is_own(line)) else { return };
        let entry = match line.get("type").str().as_deref() {
            Some("response_item") => response_item(&line.get("payload").object()),
            Some("event_msg") => {
                let event = line.get("payload").object();
                if self.calls.subagent.is_none() {
                    self.read_turn_event(&event, at, &mut records.transcript);
                }
                let item = Some(event.get("item")).filter(|_| event.get("type").is("item_completed"));
                item.and_then(|item| completed_tool(&item.object())).map(LogItemKind::Result)
            }
            _ => None,
        };
        if let Some(entry) = entry {
            records.transcript.add(at, &self.calls.subagent, entry);
        }
    }
}

/// The user may say more while a turn runs.
fn add_prompt(turn: &mut LoggedTurn, words: &str) {
    if !turn.prompt.is_empty() {
        turn.prompt += "\n\n";
    }
    turn.prompt += words;
}

fn response_item(item: &Object) -> Option<LogItemKind> {
    let said = |key| Some(text_of(item.get(key))).filter(|text| !text.is_empty());
    match &*item.get("type").str()? {
        "message" if item.get("role").is("assistant") => said("content").map(LogItemKind::Reply),
        "reasoning" => said("summary").map(LogItemKind::Thought),
        "function_call" | "custom_tool_call" => tool_use(item).map(LogItemKind::Call),
        "function_call_output" | "custom_tool_call_output" => tool_output(item).map(LogItemKind::Result),
        _ => None,
    }
}

fn tool_use(item: &Object) -> Option<ToolUse> {
    let name = text(item.get("name"))?;
    let given = item.get("arguments").or(item.get("input")).str().unwrap_or_default();
    let arguments = Json::parse(&given).filter(|arguments| arguments.is_object());
    let kind = match &*name {
        "exec_command" | "shell" | "shell_command" => "execute",
        "apply_patch" => "edit",
        "view_image" => "read",
        _ => "other",
    };
    let command = arguments.and_then(|arguments| arguments.get("cmd").or(arguments.get("command")).str());
    Some(ToolUse {
        id: text(item.get("call_id"))?,
        kind,
        title: command.map_or(if kind == "execute" { String::new() } else { name.clone() }, String::from),
        name,
        input: arguments.map_or_else(|| format!(r#"{{"input":{}}}"#, quote(&given)), |it| it.raw().into()),
        path: None,
        diffs: Vec::new(),
    })
}

/// What the model was told. It counts only for a call that `completed_tool` has not ended.
fn tool_output(item: &Object) -> Option<ToolResult> {
    let output = text_of(item.get("output"));
    let (header, body) = output.split_once("\nOutput:\n").unwrap_or((&output, &output));
    if header.lines().any(|line| line.starts_with(STILL_RUNNING)) {
        return None;
    }
    let code_in = |line: &str| EXIT_CODE_MARKS.iter().find_map(|mark| line.strip_prefix(mark)?.parse().ok());
    let was_rejected = header.lines().next().is_some_and(|line| line.contains("rejected by user"));
    Some(ToolResult {
        id: text(item.get("call_id"))?,
        text: body.into(),
        exit_code: header.lines().take(4).find_map(code_in),
        has_failed: was_rejected || header.starts_with("apply_patch verification failed"),
        permission: was_rejected.then_some(Answer::Rejected),
        diffs: Vec::new(),
    })
}

fn completed_tool(item: &Object) -> Option<ToolResult> {
    if !item.get("type").is("CommandExecution") && !item.get("type").is("FileChange") {
        return None;
    }
    let outputs = ["aggregated_output", "stderr", "stdout"].into_iter().filter_map(|key| item.get(key).str());
    let was_rejected = item.get("status").is("declined");
    Some(ToolResult {
        id: text(item.get("id"))?,
        text: outputs.into_iter().find(|text| !text.is_empty()).unwrap_or_default().into(),
        has_failed: was_rejected || item.get("status").is("failed"),
        permission: was_rejected.then_some(Answer::Rejected),
        exit_code: item.get("exit_code").int(),
        diffs: item.get("changes").object().members().map(|(path, change)| diff(path, change)).collect(),
    })
}

fn diff(path: &str, change: Json) -> Value {
    let (mut old, mut new) = (String::new(), String::new());
    for line in change.get("unified_diff").str().unwrap_or_default().split_inclusive('\n') {
        old += line.strip_prefix([' ', '-']).unwrap_or_default();
        new += line.strip_prefix([' ', '+']).unwrap_or_default();
    }
    let whole = if change.get("type").is("delete") { &mut old } else { &mut new };
    *whole += &change.get("content").str().unwrap_or_default();
    json!({"type": "diff", "path": path, "oldText": old, "newText": new})
}
