//! The places where the protocol carries credentials. Whatever stands there is replaced.

use super::{Edits, PLACEHOLDER, Scrubber, names};
use crate::wire::{Json, Object, quote};
use std::ops::Range;

/// Lower-case signs that a line has a carrier in it. They only decide whether the line is looked at.
pub const SIGNS: &[&str] = &[
    "\"env\"",
    "headers\"",
    "\"mcpservers\"",
    "\"authmethods\"",
    "\"baggage\"",
    "\"baseurl\"",
    "initialize\"",
    "\"authenticate\"",
    "auth/login\"",
    "providers/set\"",
    "elicitation/create\"",
];

const LOGINS: &[&str] =
    &["initialize", "proxy/initialize", "_proxy/initialize", "authenticate", "auth/login", "providers/set"];
/// These hold another message as their `params`.
const ENVELOPES: &[&str] = &["proxy/successor", "_proxy/successor"];
/// These hold the user's and the tools' own data, in which a key such as `env` means nothing to the protocol.
const CONTENT: &[&str] = &["session/update", "session/prompt", "session/request_permission", "mcp/message"];
const MESSAGE_KEYS: &[&str] = &["jsonrpc", "id", "method", "params", "result", "error"];

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Anything,
    /// A message that logs in or sets a provider. Any `_meta` in it is the vendor's credentials.
    Login,
    /// A server, a login method or a question, whose arguments and URL may hold credentials.
    Launch,
    /// The answer to a question, where a field named as a credential is one, however plain its value.
    Form,
    /// Environment variables or headers, as a map or as `{name, value}` pairs.
    Pairs,
    Secret,
}

impl Scrubber {
    pub(super) fn empty_carriers(&mut self, json: Json, line: &str, edits: &mut Edits) {
        let mut walk = Walk { scrubber: self, line, edits };
        if json.is_array() { json.for_each(&mut |_, message| walk.message(message)) } else { walk.message(json) }
    }
}

struct Walk<'w> {
    scrubber: &'w mut Scrubber,
    line: &'w str,
    edits: &'w mut Edits,
}

impl Walk<'_> {
    fn message(&mut self, message: Json) {
        let mut fields = message.object();
        if !fields.get("jsonrpc").is_absent() || fields.keys().all(|key| MESSAGE_KEYS.contains(&key)) {
            while fields.get("method").str().is_some_and(|method| ENVELOPES.contains(&&*method)) {
                fields = fields.get("params").object();
                self.value("_meta", fields.get("_meta"), Within::Anything);
            }
            self.fields(&fields);
        }
    }

    fn fields(&mut self, fields: &Object) {
        let within = match fields.get("method").str().as_deref() {
            Some(method) if CONTENT.contains(&method) => {
                return self.value("_meta", fields.at(&["params", "_meta"]), Within::Anything);
            }
            Some(method) if LOGINS.contains(&method) => Within::Login,
            Some("elicitation/create") => Within::Launch,
            None if fields.at(&["result", "action"]).is("accept") => Within::Form,
            _ => Within::Anything,
        };
        for key in ["params", "result", "error"] {
            self.value(key, fields.get(key), within);
        }
    }

    fn value(&mut self, key: &str, value: Json, within: Within) {
        if let Some(text) = value.str() {
            let is_secret = match within {
                Within::Secret => !key.ends_with("traceparent") && !key.ends_with("tracestate"),
                Within::Pairs => !key.is_empty() || text.contains(['=', ':']),
                Within::Form => names::label(key).is_some_and(|label| label != names::SecretName::Hint),
                Within::Launch if key == "url" => true,
                Within::Login if key == "baseUrl" => true,
                _ => key == "baggage",
            };
            if is_secret && text != PLACEHOLDER {
                if key.is_empty() {
                    self.scrubber.learn_argument("", &text)
                } else {
                    self.scrubber.learn(key, &text)
                }
                self.replace(value);
            }
        } else if within == Within::Launch && key == "args" {
            self.arguments(value);
        } else if let Some(name) =
            (within == Within::Pairs && key.is_empty()).then(|| value.get("name").str()).flatten()
        {
            self.value(if name.is_empty() { "value" } else { &name }, value.get("value"), Within::Secret);
        } else {
            value.for_each(&mut |key, child| self.value(&key, child, enter(&key, child, within)));
        }
    }

    fn arguments(&mut self, list: Json) {
        let mut previous = String::new();
        list.for_each(&mut |_, argument| {
            let word = argument.str().unwrap_or_default();
            self.scrubber.learn_argument(&previous, &word);
            previous = word.into_owned();
            self.replace(argument);
        });
    }

    fn replace(&mut self, value: Json) {
        self.edits.push((value.place_in(self.line), quote(PLACEHOLDER)));
    }
}

fn enter(key: &str, child: Json, within: Within) -> Within {
    let nests = child.is_object() || child.is_array();
    match key {
        _ if within == Within::Secret => within,
        "_meta" if within == Within::Login => Within::Secret,
        _ if nests && holds_pairs(key) => Within::Pairs,
        _ if holds_launches(key) => Within::Launch,
        _ => within,
    }
}

/// Where the first carrier's key ends in `part`, a stretch of `line` that is not JSON.
/// In a torn message there is no telling where a carrier ends, so the rest of the line goes.
pub fn in_torn_message(line: &str, part: Range<usize>) -> Option<usize> {
    let names_one_of = |methods: &[&str]| methods.iter().any(|method| line.contains(&format!("\"{method}\"")));
    let begins_message = MESSAGE_KEYS.iter().any(|key| line[..part.end].contains(&format!("{{\"{key}\":")));
    if names_one_of(CONTENT) {
        return None;
    }
    let is_login = names_one_of(LOGINS);
    let is_question = names_one_of(&["elicitation/create"]);
    for (at, mark) in line[part.clone()].match_indices("\":") {
        let at = part.start + at;
        let key = line[..at].rsplit('"').next().unwrap_or_default();
        let value = line[at + mark.len()..].trim_ascii_start();
        // The second half of a torn message is known by the protocol's own form of a list.
        let in_message = begins_message || value.starts_with("[{\"name\":");
        let is_carrier = match key {
            "_meta" | "baseUrl" => is_login,
            "url" => is_question,
            "baggage" => true,
            _ => (holds_pairs(key) || holds_launches(key)) && value.starts_with(['{', '[']),
        };
        if in_message && is_carrier {
            return Some(at + 1);
        }
    }
    None
}

fn holds_pairs(key: &str) -> bool {
    key == "env" || key.ends_with("headers") || key.ends_with("Headers")
}

fn holds_launches(key: &str) -> bool {
    matches!(key, "mcpServers" | "authMethods")
}
