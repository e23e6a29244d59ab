//! Scrubs the strings of a JSON value, so that it stays JSON of the same structure.

use super::commands::Command;
use super::values::{self, Form};
use super::{Edits, Scrubber, names, replace};
use crate::wire::{literals, quote};
use std::borrow::Cow;
use std::ops::Range;

impl Scrubber {
    pub(super) fn scrub_strings(&mut self, line: &str, json: Range<usize>, edits: &mut Edits) {
        let mut key = Cow::Borrowed("");
        let mut key_end = json.start;
        // The `A` of `{"name": "A", "value": "b"}`.
        let mut pair_name = Cow::Borrowed("");
        let mut command = Command::default();
        for literal in literals(&line[..json.end], json.start) {
            if literal.is_key {
                if literal.text != "args" {
                    command = Command::default();
                }
                (key, key_end) = (literal.text, literal.place.end);
                continue;
            }
            let is_member = line[key_end..literal.place.start].trim_ascii() == ":";
            key_end = literal.place.start;
            if is_member && is_id(&key) {
                continue;
            }
            let text = literal.text;
            let mut secrets = self.secrets_in(&text);
            if !is_member || key == "command" {
                secrets.extend(command.secret_in(&text));
            }
            let name = if key.eq_ignore_ascii_case("value") { &pair_name } else { &key };
            if is_member && let Some(secret) = secret_of_member(name, &text) {
                self.needles.learn_from_text(&text[secret.clone()]);
                if names::label(name) != Some(names::SecretName::Hint) {
                    self.learn(name, &text);
                }
                secrets.push(secret);
            }
            edits.extend(replace(&text, secrets).map(|scrubbed| (literal.place, quote(&scrubbed))));
            let names_a_pair = key.eq_ignore_ascii_case("name") || key.eq_ignore_ascii_case("key");
            pair_name = if names_a_pair { text } else { Cow::Borrowed("") };
        }
    }
}

/// Replacing inside an id would break the link between two messages.
fn is_id(key: &str) -> bool {
    matches!(key, "id" | "method" | "sessionUpdate") || key.ends_with("Id") || key.ends_with("_id")
}

fn secret_of_member(name: &str, value: &str) -> Option<Range<usize>> {
    let label = names::label(name)?;
    let start = values::scheme_length(value);
    values::is_secret(label, Form::Literal, &value[start..]).then_some(start..value.len())
}
