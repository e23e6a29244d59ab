//! Claude's log: `PROJECT/ID.jsonl`, and `PROJECT/ID/subagents/agent-*.jsonl`.

use super::log_file::{LogFile, LogFormat, first_line};
use super::places::{entries, file_name, logs_in};
use super::records::{LogRecords, LoggedCall, LoggedRetries, call_key, text, timestamp, token_count, without_secrets};
use super::session_log::LogSearch;
use crate::acp::Tokens;
use crate::wire::{Json, Micros, Object};
use std::collections::{HashMap, VecDeque};
use std::path::Path;

/// An answer is to one of the last few requests.
const REQUESTS_KEPT: usize = 16;

pub fn find(search: &mut LogSearch, records: &mut LogRecords) {
    if search.files.is_empty() {
        let candidates = entries(&search.folder).into_iter().map(|it| it.join(format!("{}.jsonl", search.session)));
        let logs = candidates.filter(|path| path.exists());
        search.files.extend(logs.map(|path| LogFile::new(path, ClaudeLog::default())));
    }
    let Some(own) = search.files.first() else { return };
    for path in logs_in(&own.path.with_extension("").join("subagents")) {
        let subagent = note_launcher(&path, records);
        if search.seen.insert(path.clone()) {
            search.files.push(LogFile::new(path, ClaudeLog::of(Some(subagent))));
        }
    }
}

/// Looks up the call that started the subagent whose log this is. Returns the subagent's name.
pub fn note_launcher(log: &Path, records: &mut LogRecords) -> String {
    let subagent = file_name(log).to_owned();
    if !records.launchers.contains_key(&subagent) {
        let about = first_line(&log.with_extension("meta.json")).unwrap_or_default();
        let launcher = text(Json::parse(&about).unwrap_or_default().get("toolUseId"));
        records.launchers.extend(launcher.map(|launcher| (subagent.clone(), launcher)));
    }
    subagent
}

/// A fork begins with a copy of its original's lines, which are not its own.
pub fn time_of_own_line(line: &Object) -> Option<Micros> {
    timestamp(line.get("timestamp")).filter(|_| !line.get("forkedFrom").is_object())
}

#[derive(Default)]
pub struct ClaudeLog {
    subagent: Option<String>,
    requests: VecDeque<LoggedRequest>,
    /// Stands for a call's start in the logs of versions that record no requests.
    last_activity: Option<Micros>,
    /// The call whose attempts have all failed so far.
    failing: Option<LoggedCall>,
    /// By message id, the keys of the calls that were recorded before they had an answer.
    keys_of_retried: HashMap<String, u64>,
}

struct LoggedRequest {
    id: Option<String>,
    at: Micros,
}

impl LogFormat for ClaudeLog {
    fn marks_of_unused_lines(&self) -> &'static [&'static str] {
        &[r#""api-request-blob""#, r#""api-request-shape""#, r#""file-history-snapshot""#, r#""attachment":"#]
    }

    fn read(&mut self, line: &Object, records: &mut LogRecords) {
        let Some(at) = time_of_own_line(line) else { return };
        match line.get("type").str().as_deref() {
            Some("api-request") => {
                self.requests.truncate(REQUESTS_KEPT);
                self.requests.push_front(LoggedRequest { id: text(line.get("id")), at });
            }
            Some("system") if line.get("subtype").is("api_error") => self.read_failed_attempt(line, at, records),
            Some("assistant") => self.read_answer(line, at, records),
            Some("user") => {
                (self.last_activity, self.failing) = (Some(at), None);
                for block in line.at(&["message", "content"]).items() {
                    records.tool_ended(block.get("tool_use_id"), at);
                }
            }
            _ => {}
        }
    }
}

impl ClaudeLog {
    pub fn of(subagent: Option<String>) -> ClaudeLog {
        ClaudeLog { subagent, ..ClaudeLog::default() }
    }

    fn read_failed_attempt(&mut self, line: &Object, at: Micros, records: &mut LogRecords) {
        let began = self.requests.front().map(|request| request.at).max(self.last_activity).unwrap_or(at);
        let call = self.failing.get_or_insert_with(|| LoggedCall {
            key: call_key(&format!("{:?} failed at {at}", self.subagent)),
            start: began,
            subagent: self.subagent.clone(),
            ..LoggedCall::default()
        });
        call.end = at;
        let error = line.get("error");
        let status = error.get("status").count().map(|status| status.to_string().into());
        let said = error.get("formatted").str().or(error.get("message").str()).or(status).unwrap_or_default();
        let retries = call.retries.get_or_insert_default();
        retries.count = retries.count.saturating_add(1);
        retries.time = at.saturating_sub(call.start);
        retries.last_error = without_secrets(&said, str::to_owned);
        records.put_call(call.clone());
        let wait = line.get("retryInMs").float().unwrap_or(0.0);
        self.last_activity = Some(at.saturating_add((wait * 1000.0) as Micros));
    }

    /// There is a line for each block of an answer, and the last has its whole usage.
    fn read_answer(&mut self, line: &Object, at: Micros, records: &mut LogRecords) {
        let (message, failing) = (line.get("message").object(), self.failing.take());
        for block in message.get("content").items() {
            records.tool_called(block.get("id"), at, &self.subagent);
        }
        let usage = message.get("usage").object();
        let (Some(id), Some(tokens)) = (text(message.get("id")), tokens(&usage)) else { return };
        if message.get("model").is("<synthetic>") {
            return;
        }
        let reference = text(line.get("requestRef"));
        let request = self.requests.iter().find(|request| reference.is_some() && request.id == reference);
        let last_attempt = request.map(|request| request.at).or(self.last_activity).unwrap_or(at);
        self.last_activity = Some(at);
        let mut retries = None;
        if let Some(failed) = failing {
            let time = last_attempt.min(at).saturating_sub(failed.start);
            retries = failed.retries.map(|retries| Box::new(LoggedRetries { time, ..*retries }));
            self.keys_of_retried.insert(id.clone(), failed.key);
        } else if !self.keys_of_retried.contains_key(&id) {
            retries = Some(Box::default());
        }
        records.put_call(LoggedCall {
            key: self.keys_of_retried.get(&id).copied().unwrap_or(call_key(&id)),
            response_id: Some(id),
            start: last_attempt,
            end: at,
            model: text(message.get("model")),
            tokens: Some(tokens),
            cache_write_1h: token_count(usage.at(&["cache_creation", "ephemeral_1h_input_tokens"])).unwrap_or(0),
            cost: None,
            retries,
            subagent: self.subagent.clone(),
        });
    }
}

/// Claude's `input_tokens` leaves the cache out.
fn tokens(usage: &Object) -> Option<Tokens> {
    let cache_read = token_count(usage.get("cache_read_input_tokens")).unwrap_or(0);
    let cache_write = token_count(usage.get("cache_creation_input_tokens")).unwrap_or(0);
    Some(Tokens {
        input: Some(token_count(usage.get("input_tokens"))? + cache_read + cache_write),
        output: token_count(usage.get("output_tokens")),
        cache_read,
        cache_write,
        reasoning: token_count(usage.at(&["output_tokens_details", "thinking_tokens"])).unwrap_or(0),
    })
}
