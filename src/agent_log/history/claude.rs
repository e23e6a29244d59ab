//! The prompts, replies and tool calls in Claude's log.

use super::ListedLog;
use super::transcript::{LogItemKind, LoggedConversation, LoggedTurn, ToolResult, ToolUse, TurnEnding, text_of};
use crate::acp::{Answer, Quirks};
use crate::agent_log::claude::{ClaudeLog, note_launcher, time_of_own_line};
use crate::agent_log::log_file::LogFormat;
use crate::agent_log::records::{LogRecords, text};
use crate::wire::{Json, Micros, Object};
use serde_json::{Value, json};

/// Claude logs these as the user's words.
const INTERRUPTION: &str = "[Request interrupted by user";
const LOCAL_OUTPUT: [&str; 3] = ["<local-command-", "<bash-stdout>", "<bash-stderr>"];
const REJECTION: &str = "The user doesn't want to proceed";

pub struct ClaudeHistory {
    calls: ClaudeLog,
    session: String,
    subagent: Option<String>,
}

impl ClaudeHistory {
    pub fn new(session: &str, log: &ListedLog, records: &mut LogRecords) -> ClaudeHistory {
        let subagent = log.is_of_claude_subagent().then(|| note_launcher(&log.path, records));
        ClaudeHistory { calls: ClaudeLog::of(subagent.clone()), session: session.into(), subagent }
    }

    fn read_user(&self, line: &Object, at: Micros, transcript: &mut LoggedConversation) {
        let content = line.get("message").get("content");
        let mut has_result = false;
        for block in content.items().into_iter().map(Json::object).filter(|it| it.get("type").is("tool_result")) {
            transcript.add(at, &self.subagent, LogItemKind::Result(tool_result(&block, line)));
            has_result = true;
        }
        let is_flagged = ["isMeta", "isCompactSummary", "isSidechain"].iter().any(|key| line.get(key).raw() == "true");
        if has_result || is_flagged || self.subagent.is_some() {
            return;
        }
        let prompt = text_of(content);
        if prompt.starts_with(INTERRUPTION) {
            transcript.current_turn(at).end = Some(TurnEnding { at, answer: Ok("cancelled") });
        } else if !LOCAL_OUTPUT.iter().any(|mark| prompt.starts_with(mark)) {
            let folder = line.get("cwd").str().map(String::from);
            // `cwd` follows the agent's own `cd`, and the session stays in the project in which it began.
            let folder = transcript.turns.first().and_then(|first| first.folder.clone()).or(folder);
            transcript.turns.push(LoggedTurn { start: at, folder, prompt, ..LoggedTurn::default() });
        }
    }

    /// Nothing marks the end of a turn, so it ends with its last answer, unless that asks for a tool.
    fn read_answer(&self, line: &Object, at: Micros, transcript: &mut LoggedConversation) {
        let message = line.get("message").object();
        if message.get("model").is("<synthetic>") {
            if line.get("isApiErrorMessage").raw() == "true" && self.subagent.is_none() {
                transcript.current_turn(at).end = Some(TurnEnding { at, answer: Err(text_of(message.get("content"))) });
            }
            return;
        }
        let mut goes_on = message.get("stop_reason").is("tool_use");
        for block in message.get("content").items().into_iter().map(Json::object) {
            let said = |key| block.get(key).str().filter(|text| !text.is_empty()).map(String::from);
            let entry = match block.get("type").str().as_deref() {
                Some("text") => said("text").map(LogItemKind::Reply),
                Some("thinking") => said("thinking").map(LogItemKind::Thought),
                Some("tool_use") => tool_use(&block).map(LogItemKind::Call),
                _ => None,
            };
            goes_on |= matches!(entry, Some(LogItemKind::Call(_)));
            if let Some(entry) = entry {
                transcript.add(at, &self.subagent, entry);
            }
        }
        if self.subagent.is_none() {
            let stated = ["max_tokens", "refusal"].into_iter().find(|reason| message.get("stop_reason").is(reason));
            let ending = TurnEnding { at, answer: Ok(stated.unwrap_or("end_turn")) };
            transcript.current_turn(at).end = (!goes_on).then_some(ending);
        }
    }
}

impl LogFormat for ClaudeHistory {
    fn marks_of_unused_lines(&self) -> &'static [&'static str] {
        self.calls.marks_of_unused_lines()
    }

    fn read(&mut self, line: &Object, records: &mut LogRecords) {
        // A line that names another session was copied from the log that this one resumes.
        let is_copy = line.get("sessionId").str().is_some_and(|session| session != self.session);
        let Some(at) = time_of_own_line(line).filter(|_| !is_copy) else { return };
        self.calls.read(line, records);
        match line.get("type").str().as_deref() {
            Some("user") => self.read_user(line, at, &mut records.transcript),
            Some("assistant") => self.read_answer(line, at, &mut records.transcript),
            _ => {}
        }
    }
}

fn tool_use(block: &Object) -> Option<ToolUse> {
    let (name, input) = (text(block.get("name"))?, block.get("input"));
    let kind = match &*name {
        "Read" => "read",
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => "edit",
        "Bash" | "PowerShell" => "execute",
        "Grep" | "Glob" => "search",
        "WebFetch" | "WebSearch" => "fetch",
        "Agent" | "Task" | "TodoWrite" => "think",
        _ => "other",
    };
    let arguments = input.object();
    let title = ["command", "pattern", "url", "query", "description"].iter().find_map(|key| arguments.get(key).str());
    Some(ToolUse {
        id: text(block.get("id"))?,
        kind,
        title: title.map_or(name.clone(), String::from),
        name,
        input: input.given().map_or("{}", Json::raw).into(),
        path: arguments.get("file_path").or(arguments.get("notebook_path")).str().map(String::from),
        diffs: Vec::from_iter(requested_diff(&arguments).filter(|_| kind == "edit")),
    })
}

fn tool_result(block: &Object, line: &Object) -> ToolResult {
    let (said, has_failed) = (text_of(block.get("content")), block.get("is_error").raw() == "true");
    let decision = line.get("permissionDecision").object();
    let is_refused = has_failed && (decision.get("decision").is("reject") || said.starts_with(REJECTION));
    let was_asked = decision.get("source").str().is_some_and(|source| source.starts_with("user"));
    let diffs = Vec::from_iter(diff(&line.get("toolUseResult").object()));
    let allowed_edit = (was_asked && !diffs.is_empty()).then_some(Answer::Allowed);
    let exit_code = (Quirks::of("claude").exit_code_in_text)(&said).and_then(|code| code.parse().ok());
    ToolResult {
        id: text(block.get("tool_use_id")).unwrap_or_default(),
        has_failed,
        permission: is_refused.then_some(Answer::Rejected).or(allowed_edit),
        exit_code: exit_code.filter(|_| has_failed),
        diffs,
        text: said,
    }
}

fn requested_diff(input: &Object) -> Option<Value> {
    let (path, new) = (input.get("file_path").str()?, input.get("new_string").or(input.get("content")).str()?);
    Some(json!({"type": "diff", "path": path, "oldText": input.get("old_string").str(), "newText": new}))
}

/// Unlike the request, the result has what a whole file held before it was written.
fn diff(result: &Object) -> Option<Value> {
    let path = result.get("filePath").str()?;
    let (old, new) = match result.get("newString").str() {
        Some(new) => (result.get("oldString").str(), new),
        None => (result.get("originalFile").str(), result.get("content").str()?),
    };
    Some(json!({"type": "diff", "path": path, "oldText": old, "newText": new}))
}
