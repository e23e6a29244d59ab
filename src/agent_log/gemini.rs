//! Gemini's log: `PROJECT/chats/session-TIME-ID.jsonl` with the start of the id, and `PROJECT/chats/ID/*.jsonl` for subagents.

use super::log_file::{LogFile, LogFormat, first_line};
use super::places::{entries, file_name, logs_in};
use super::records::{LogRecords, LoggedCall, LoggedExit, call_key, text, timestamp, token_count, without_secrets};
use super::session_log::LogSearch;
use crate::acp::{Tokens, first_chars};
use crate::session::text::last_words;
use crate::wire::{Json, Micros, Object};

/// The lines that may follow the exit code in what Gemini tells the model of a command.
const AFTER_EXIT_CODE: [&str; 4] = ["Signal: ", "Background PIDs: ", "Process Group PGID: ", "</untrusted_context>"];

pub fn find(search: &mut LogSearch) {
    let ending = format!("-{}.jsonl", first_chars(&search.session, 8));
    for chats in entries(&search.folder).into_iter().map(|project| project.join("chats")) {
        for path in logs_in(&chats).filter(|path| file_name(path).ends_with(&ending)) {
            let about = first_line(&path).unwrap_or_default();
            let is_ours = Json::parse(&about).unwrap_or_default().get("sessionId").is(&search.session);
            if is_ours && search.seen.insert(path.clone()) {
                search.files.push(LogFile::new(path, GeminiLog::default()));
            }
        }
        for path in logs_in(&chats.join(&search.session)) {
            if search.seen.insert(path.clone()) {
                let format = GeminiLog { subagent: Some(file_name(&path).into()), last_activity: None };
                search.files.push(LogFile::new(path, format));
            }
        }
    }
}

#[derive(Default)]
struct GeminiLog {
    subagent: Option<String>,
    /// Gemini records no request, so a call starts with the last prompt or tool output.
    last_activity: Option<Micros>,
}

impl LogFormat for GeminiLog {
    fn marks_of_unused_lines(&self) -> &'static [&'static str] {
        &[r#"{"$set""#]
    }

    fn read(&mut self, line: &Object, records: &mut LogRecords) {
        let Some(at) = timestamp(line.get("timestamp")) else { return };
        if line.get("type").is("gemini") {
            self.read_answer(line, at, records);
        } else if line.get("type").is("user") {
            self.last_activity = Some(at);
            line.get("content").items().into_iter().for_each(|part| read_result(part, at, records));
        }
    }
}

impl GeminiLog {
    /// The line is written again whenever one of its tools advances.
    fn read_answer(&mut self, line: &Object, at: Micros, records: &mut LogRecords) {
        for tool in line.get("toolCalls").items().into_iter().map(Json::object) {
            records.tool_called(tool.get("id"), at, &self.subagent);
            let ended = timestamp(tool.get("timestamp")).unwrap_or(at);
            tool.get("result").items().into_iter().for_each(|part| read_result(part, ended, records));
        }
        let usage = line.get("tokens").object();
        let count = |key| token_count(usage.get(key));
        let (Some(id), Some(input)) = (text(line.get("id")), count("input")) else { return };
        let reasoning = count("thoughts").unwrap_or(0);
        records.put_call(LoggedCall {
            key: call_key(&id),
            start: self.last_activity.unwrap_or(at),
            end: at,
            model: text(line.get("model")),
            tokens: Some(Tokens {
                input: Some(input),
                output: count("output").map(|output| output + reasoning),
                cache_read: count("cached").unwrap_or(0),
                cache_write: 0,
                reasoning,
            }),
            subagent: self.subagent.clone(),
            ..LoggedCall::default()
        });
        self.last_activity = self.last_activity.max(Some(at));
    }
}

fn read_result(part: Json, at: Micros, records: &mut LogRecords) {
    let result = part.get("functionResponse").object();
    let Some(tool) = records.tool_ended(result.get("id"), at) else { return };
    if result.get("name").is("run_shell_command") && tool.exit.is_none() {
        tool.exit = failure_in(&result.at(&["response", "output"]).str().unwrap_or_default()).map(Box::new);
    }
}

/// A command's own output may speak of an exit code too, so only the lines at the end count.
fn failure_in(report: &str) -> Option<LoggedExit> {
    let mut lines = report.trim_end().lines().rev();
    let line = lines.find(|line| !AFTER_EXIT_CODE.iter().any(|start| line.starts_with(start)))?;
    let code = line.strip_prefix("Exit Code: ")?.trim().parse().ok().filter(|code| *code != 0)?;
    let output = &report[..report.rfind(line)?];
    let output = output.split_once("Output: ").map_or(output, |(_, output)| output).trim_end();
    let output = output.trim_end_matches("Error: (none)").trim_end().trim_end_matches("(empty)");
    Some(LoggedExit { code, last_words: without_secrets(output, last_words) })
}
