//! What lists and analyses need of an event, worked out once so that they never open its body.

use super::Fields;
use crate::acp::first_chars;
use crate::session::{PATH_KEYS, fingerprint, text::one_line};
use crate::telemetry::ConnectionId;
use crate::wire::{Json, to_hex};
use serde::Serialize;

#[derive(Serialize)]
pub struct Summary {
    pub title: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub problem: String,
    /// The files that it names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    paths: Vec<String>,
    /// The same for two calls of one tool with the same arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<String>,
    /// The same for two results that are the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<String>,
}

/// Some senders put a type's own fields at the top, and some in `data`.
pub fn field<'a>(event: &Fields<'a>, key: &str) -> Json<'a> {
    event.get(key).given().unwrap_or_else(|| event.get("data").get(key))
}

impl Summary {
    pub fn of(kind: &str, event: &Fields) -> Summary {
        let text = |key| field(event, key).given().map(|json| json.str().unwrap_or(json.raw().into()));
        let first = |keys: &[&'static str]| {
            keys.iter().find_map(|key| text(key).filter(|it| !it.is_empty())).map(|it| one_line(&it))
        };
        let error = first(&["error"]).filter(|error| error != "false");
        let failed = kind == "error" || error.is_some();
        let arguments = field(event, "arguments");
        let prompt = || field(event, "messages").items().pop()?.get("content").str().map(|it| one_line(&it));
        let calls = || {
            let names = field(event, "tool_calls").items().into_iter().filter_map(|call| call.get("name").str());
            Some(Vec::from_iter(names).join(", "))
                .filter(|it| !it.is_empty())
                .map(|it| one_line(&format!("calls {it}")))
        };
        let title = match kind {
            _ if event.get("title").given().is_some() => first(&["title"]),
            "llm_request" => prompt(),
            "tool_call" => arguments.given().map(|arguments| one_line(&canonical(arguments))),
            "llm_response" => first(&["error", "content"]).or_else(calls),
            "agent_start" => first(&["input"]),
            "decision" => first(&["chosen_action", "reasoning"]),
            _ => first(&["error_message", "error", "content", "result"]),
        };
        let named = PATH_KEYS.map(|key| arguments.get(key));
        let changed = field(event, "files").items().into_iter().map(|file| file.get("path").or(file));
        let paths = changed.chain(field(event, "locations").items()).chain(named).filter_map(Json::str);
        let mut paths = Vec::from_iter(paths.take(16).map(|path| one_line(&path)));
        paths.dedup();
        let title = title.unwrap_or_default();
        // An ACP step has its own.
        let has_result = kind == "tool_result" && event.get("acp").is_absent();
        let result = has_result.then(|| fingerprint::of_result(&text("result")?)).flatten();
        Summary {
            result: result.map(|result| to_hex(&result.to_be_bytes())),
            call: (kind == "tool_call").then(|| to_hex(&call(event, &title).to_be_bytes())),
            problem: error.or_else(|| first(&["error_message"]).filter(|_| failed)).unwrap_or_default(),
            title,
            failed,
            paths,
        }
    }

    /// The same for failures that differ only in their numbers: lines, times, ports and process ids.
    pub fn signature(&self, event: &Fields) -> Option<i64> {
        let source = field(event, "tool_name").or(field(event, "error_type")).or(event.get("name"));
        // What says only "failed" is told apart by what was tried.
        let words =
            if self.problem.contains(' ') { &self.problem } else { &format!("{} {}", self.title, self.problem) };
        let without_numbers = first_chars(words, 200).replace(|c: char| c.is_ascii_digit(), "");
        self.failed.then(|| digest([source.raw(), &without_numbers].concat()))
    }
}

/// ACP calls are compared as `show` does. In a program's own tools, every argument counts.
fn call(event: &Fields, title: &str) -> i64 {
    let (name, arguments) = (field(event, "tool_name").raw(), field(event, "arguments"));
    if event.get("acp").is_absent() {
        return digest(name.to_owned() + &canonical(arguments));
    }
    fingerprint::of_call(name, arguments.given(), title, None) as i64 ^ digest(event.get("diffs").raw())
}

/// The same however it was spaced or ordered, unless it is too large to be worth that.
fn canonical(json: Json) -> String {
    let parsed = (json.raw().len() < 64 << 10).then(|| serde_json::from_str::<serde_json::Value>(json.raw()).ok());
    parsed.flatten().map_or(json.raw().into(), |value| value.to_string())
}

/// It is stored, so it may never change.
pub fn digest(bytes: impl AsRef<[u8]>) -> i64 {
    i128::from_be_bytes(ConnectionId::of_bytes(bytes.as_ref()).0) as i64
}
