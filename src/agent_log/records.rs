//! What a session's logs say, with each model call once. Times are microseconds since the Unix epoch, by the agent's clock.

use crate::acp::{Cost, Tokens, first_chars};
use crate::privacy::Scrubber;
use crate::session::fingerprint;
use crate::session::text::one_line;
use crate::wire::{Json, Micros, quote};
use std::collections::HashMap;

#[derive(Default)]
pub struct LogRecords {
    pub calls: Vec<LoggedCall>,
    places_by_key: HashMap<u64, usize>,
    /// By the id that they also have on the wire.
    pub tools: HashMap<String, LoggedTool>,
    /// By subagent, the id of the tool call that started it.
    pub launchers: HashMap<String, String>,
    /// Empty unless the session is read whole.
    #[cfg(feature = "debugger")]
    pub transcript: super::history::LoggedConversation,
}

#[derive(Clone, Debug, Default)]
pub struct LoggedCall {
    /// The same in every line that tells of this call. `call_key` makes it.
    pub key: u64,
    pub response_id: Option<String>,
    /// Of its first attempt.
    pub start: Micros,
    pub end: Micros,
    pub model: Option<String>,
    /// Nothing if no attempt has succeeded.
    pub tokens: Option<Tokens>,
    pub cache_write_1h: u64,
    pub cost: Option<Box<Cost>>,
    /// Nothing if the agent does not record them.
    pub retries: Option<Box<LoggedRetries>>,
    pub subagent: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct LoggedRetries {
    pub count: u32,
    /// From the start of the first attempt to that of the last.
    pub time: Micros,
    pub last_error: String,
}

#[derive(Default)]
pub struct LoggedTool {
    pub called: Option<Micros>,
    pub ended: Option<Micros>,
    /// Some providers give several calls one id.
    is_ambiguous: bool,
    pub subagent: Option<String>,
    pub exit: Option<Box<LoggedExit>>,
}

/// How a command failed.
#[derive(Clone, Debug)]
pub struct LoggedExit {
    pub code: i64,
    pub last_words: String,
}

impl LogRecords {
    /// A later line about a call replaces the earlier one, which still says when it began.
    pub fn put_call(&mut self, mut call: LoggedCall) {
        let place = *self.places_by_key.entry(call.key).or_insert(self.calls.len());
        if let Some(earlier) = self.calls.get(place) {
            call.start = earlier.start;
            call.retries = call.retries.or(earlier.retries.clone());
        }
        call.start = call.start.min(call.end);
        match self.calls.get_mut(place) {
            Some(earlier) => *earlier = call,
            None => self.calls.push(call),
        }
    }

    /// Nothing if several calls have this id.
    pub fn only_tool(&self, id: &str) -> Option<&LoggedTool> {
        self.tools.get(id).filter(|tool| !tool.is_ambiguous)
    }

    pub fn tool_called(&mut self, id: Json, at: Micros, subagent: &Option<String>) {
        let Some(id) = text(id) else { return };
        let tool = self.tools.entry(id).or_default();
        tool.is_ambiguous |= tool.ended.is_some_and(|ended| ended < at);
        tool.called.get_or_insert(at);
        tool.subagent = subagent.clone();
    }

    pub fn tool_ended(&mut self, id: Json, at: Micros) -> Option<&mut LoggedTool> {
        let tool = self.tools.entry(text(id)?).or_default();
        tool.ended.get_or_insert(at);
        Some(tool)
    }
}

impl LoggedCall {
    /// A call is placed by this, since either of its ends may lie a little outside its turn.
    pub fn middle(&self) -> Micros {
        self.start.midpoint(self.end)
    }
}

/// A hash, since a long log has many calls to hold.
pub fn call_key(id: &str) -> u64 {
    fingerprint::of_result(id).unwrap_or(0)
}

/// A name or an id.
pub fn text(json: Json) -> Option<String> {
    json.str().filter(|text| !text.is_empty()).map(|text| first_chars(&text, 200).into())
}

/// A count of tokens that can be summed without overflow.
pub fn token_count(json: Json) -> Option<u64> {
    json.count().filter(|count| *count < 1 << 40)
}

pub fn timestamp(json: Json) -> Option<Micros> {
    humantime::parse_rfc3339_weak(&json.str()?).ok().map(crate::platform::unix_micros)
}

/// One line of what `pick` takes from a text. Unlike a tape, a log has not had its secrets replaced.
pub fn without_secrets(text: &str, pick: fn(&str) -> String) -> String {
    let quoted = format!("{{\"text\":{}}}", quote(text));
    let mut scrubber = Scrubber::default();
    let scrubbed = scrubber.line(&quoted);
    one_line(&pick(&Json::parse(&scrubbed).unwrap_or_default().get("text").str().unwrap_or_default()))
}
