//! Qwen's log: `PROJECT/chats/ID.jsonl`, which has its subagents' calls too.

use super::log_file::{LogFile, LogFormat};
use super::places::entries;
use super::records::{LogRecords, LoggedCall, call_key, text, timestamp, token_count};
use super::session_log::LogSearch;
use crate::acp::Tokens;
use crate::wire::{Micros, Object};

pub fn find(search: &mut LogSearch) {
    if search.files.is_empty() {
        let name = format!("chats/{}.jsonl", search.session);
        let logs = entries(&search.folder).into_iter().map(|project| project.join(&name)).filter(|path| path.exists());
        search.files.extend(logs.map(|path| LogFile::new(path, QwenLog::default())));
    }
}

#[derive(Default)]
struct QwenLog {
    /// Stands for the start of what states no duration.
    last_line: Option<Micros>,
}

impl LogFormat for QwenLog {
    fn marks_of_unused_lines(&self) -> &'static [&'static str] {
        &[r#""type":"tool_result""#, r#""type":"assistant""#]
    }

    fn read(&mut self, line: &Object, records: &mut LogRecords) {
        let line_before = self.last_line;
        self.last_line = timestamp(line.get("timestamp")).or(line_before);
        let event = line.at(&["systemPayload", "uiEvent"]).object();
        let Some(end) = timestamp(event.get("event.timestamp")) else { return };
        let stated_start =
            event.get("duration_ms").float().map(|millis| end.saturating_sub((millis * 1000.0) as Micros));
        let start = stated_start.or(line_before).unwrap_or(end);
        let subagent = text(event.get("subagent_id"));
        if event.get("event.name").is("qwen-code.tool_call") {
            records.tool_called(event.get("call_id"), start, &subagent);
            records.tool_ended(event.get("call_id"), end);
        }
        let count = |key| token_count(event.get(key));
        let is_call = event.get("event.name").is("qwen-code.api_response");
        let Some(input) = count("input_token_count").filter(|_| is_call) else { return };
        let response_id = text(event.get("response_id"));
        records.put_call(LoggedCall {
            // Some gateways give every response one id.
            key: call_key(&format!("{} at {end}", response_id.as_deref().unwrap_or_default())),
            response_id,
            start,
            end,
            model: text(event.get("model")),
            tokens: Some(Tokens {
                input: Some(input),
                output: count("output_token_count"),
                cache_read: count("cached_content_token_count").unwrap_or(0),
                cache_write: 0,
                reasoning: count("thoughts_token_count").unwrap_or(0),
            }),
            subagent,
            ..LoggedCall::default()
        });
    }
}
