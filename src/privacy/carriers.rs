//! The places where the protocol carries credentials. Whatever stands there is replaced.

use super::{Edits, PLACEHOLDER, Scrubber, credential};
use crate::wire::{Json, quote};

/// Lower-case signs that a line has a carrier in it. They only decide whether the line is looked at.
pub const SIGNS: &[&str] = &[
    "\"env\"",
    "headers\"",
    "\"mcpservers\"",
    "\"authmethods\"",
    "\"baggage\"",
    "\"baseurl\"",
    "\"initialize\"",
    "\"authenticate\"",
    "auth/login\"",
    "providers/set\"",
    "elicitation/create\"",
];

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
        let within = match message.get("method").str().as_deref() {
            Some("initialize" | "authenticate" | "auth/login" | "providers/set") => Within::Login,
            Some("elicitation/create") => Within::Launch,
            None if message.at(&["result", "action"]).is("accept") => Within::Form,
            _ => Within::Anything,
        };
        self.value("", message, within);
    }

    fn value(&mut self, key: &str, value: Json, within: Within) {
        if let Some(text) = value.str() {
            let is_secret = match within {
                Within::Secret => !matches!(key, "traceparent" | "tracestate"),
                Within::Pairs => !key.is_empty() || text.contains(['=', ':']),
                Within::Form => credential::is_field(key),
                Within::Launch if key == "url" => true,
                Within::Login if key == "baseUrl" => true,
                _ => key == "baggage" || credential::is_field(key) && !credential::parts(key, &text).is_empty(),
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
        "env" if nests => Within::Pairs,
        _ if nests && (key.ends_with("headers") || key.ends_with("Headers")) => Within::Pairs,
        "mcpServers" | "authMethods" => Within::Launch,
        _ => within,
    }
}
