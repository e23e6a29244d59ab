//! What is metadata, content or secret. Secrets are replaced here, once, before the core or a tape sees a line.

mod carriers;
mod credential;
mod needles;
mod shapes;

use crate::wire::{self, Entry, Json, Record};
use needles::{Meaning, Needles};
use std::borrow::Cow;
use std::ops::Range;

/// Stands where a secret was.
pub const PLACEHOLDER: &str = "[redacted]";

/// How much of a conversation may be exported.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    pub titles: bool,
    pub content: bool,
}

impl Default for Level {
    fn default() -> Self {
        Level { titles: true, content: false }
    }
}

/// Replaces the secrets of one connection, and remembers them so as to know them in later text.
#[derive(Default)]
pub struct Scrubber {
    needles: Needles,
}

type Edits = Vec<(Range<usize>, String)>;

impl Scrubber {
    /// Hands on the record with its secrets replaced, and its line as text. Untouched lines keep their exact bytes.
    pub fn record<R>(&mut self, record: Record, then: impl FnOnce(Record, &str) -> R) -> R {
        let (Entry::Line { bytes, .. } | Entry::Stderr { bytes, .. }) = record.entry else {
            return then(record, "");
        };
        let text = wire::decode(bytes);
        let scrubbed = self.line(&text);
        let mut record = record;
        if let (Cow::Owned(changed), Entry::Line { bytes, .. } | Entry::Stderr { bytes, .. }) =
            (&scrubbed, &mut record.entry)
        {
            *bytes = changed.as_bytes();
        }
        then(record, &scrubbed)
    }

    /// Scrubs a line of JSON, of text, or of both. All else in it stays as it was spelled.
    pub fn line<'a>(&mut self, line: &'a str) -> Cow<'a, str> {
        if !self.needles.may_hide_in(line) {
            return Cow::Borrowed(line);
        }
        // Carriers go first, because they teach what to look for in the rest of the line.
        let carried =
            self.edit(line, Scrubber::empty_carriers, Scrubber::cut_at_carrier).map_or(Cow::Borrowed(line), Cow::Owned);
        self.edit(&carried, Scrubber::scrub_strings, Scrubber::scrub_text).map_or(carried, Cow::Owned)
    }

    /// Scrubs plain text, such as a title or an attribute.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut edits = Edits::new();
        self.scrub_text_at(text, 0, &mut edits);
        apply(text, edits).map_or(Cow::Borrowed(text), Cow::Owned)
    }

    /// Scrubs a command line, in which `--token VALUE` and `TOKEN=VALUE` carry secrets.
    pub fn command(&mut self, words: &[String]) -> Vec<String> {
        let mut previous = "";
        for word in words {
            self.learn_argument(previous, word);
            previous = word;
        }
        words.iter().map(|word| self.line(word).into_owned()).collect()
    }

    /// Remembers the value of an environment variable if its name says that it is a credential.
    pub fn learn_variable(&mut self, name: &str, value: &str) {
        if credential::is_named(name) {
            self.learn(name, value);
        }
    }

    fn learn(&mut self, name: &str, value: &str) {
        for secret in credential::parts(name, value) {
            self.needles.learn(secret);
        }
    }

    fn learn_argument(&mut self, previous: &str, word: &str) {
        match word.split_once('=').filter(|_| !word.contains("://")) {
            Some((name, value)) => self.learn(name, value),
            None => self.learn(if previous.starts_with('-') { previous } else { "" }, word),
        }
    }

    /// Runs `in_json` on the JSON in a line and `in_text` on what lies between.
    fn edit(
        &mut self,
        line: &str,
        in_json: fn(&mut Self, Json, &str, &mut Edits),
        in_text: fn(&mut Self, &str, usize, &mut Edits),
    ) -> Option<String> {
        let mut edits = Edits::new();
        let whole =
            Json::parse(line.trim_start_matches('\u{feff}')).map(|json| vec![(json.place_in(line).start, json)]);
        let values =
            if wire::too_deep(line) { Vec::new() } else { whole.unwrap_or_else(|| wire::embedded_values(line)) };
        let mut done = 0;
        for (start, value) in values {
            in_text(self, &line[done..start], done, &mut edits);
            in_json(self, value, line, &mut edits);
            done = start + value.raw().len();
        }
        in_text(self, &line[done..], done, &mut edits);
        if let Some(cut) = edits.iter().position(|(range, _)| range.end == usize::MAX) {
            edits[cut].0.end = line.len();
            edits.truncate(cut + 1);
        }
        apply(line, edits)
    }

    /// In broken JSON there is no telling where a carrier ends, so the rest of the line goes.
    fn cut_at_carrier(&mut self, text: &str, offset: usize, edits: &mut Edits) {
        let carrier = self.needles.find(text, 0, &mut |found, meaning| (meaning == Meaning::Carrier).then_some(found));
        edits.extend(carrier.map(|found| (offset + found.end..usize::MAX, PLACEHOLDER.to_owned())));
    }

    fn scrub_strings(&mut self, json: Json, line: &str, edits: &mut Edits) {
        if let Some(text) = json.str() {
            if let Cow::Owned(scrubbed) = self.text(&text) {
                edits.push((json.place_in(line), wire::quote(&scrubbed)));
            }
            return;
        }
        json.for_each(&mut |key, value| {
            // Replacing inside an id would break the link between two messages.
            let is_id =
                matches!(&*key, "id" | "method" | "sessionUpdate") || key.ends_with("Id") || key.ends_with("_id");
            if !is_id || value.is_object() || value.is_array() {
                self.scrub_strings(value, line, edits);
            }
        });
    }

    fn scrub_text(&mut self, text: &str, offset: usize, edits: &mut Edits) {
        self.scrub_text_at(text, offset, edits);
    }

    fn scrub_text_at(&self, text: &str, offset: usize, edits: &mut Edits) {
        let mut from = 0;
        while let Some(secret) = self.needles.next_secret(text, from) {
            from = secret.end;
            edits.push((offset + secret.start..offset + secret.end, PLACEHOLDER.to_owned()));
        }
    }
}

/// Applies edits that are in order, or gives `None` if they change nothing. One inside an earlier one is moot.
fn apply(text: &str, edits: Edits) -> Option<String> {
    let (mut edited, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        if range.start >= done {
            edited.extend([&text[done..range.start], &replacement]);
            done = range.end;
        }
    }
    (done > 0).then(|| edited + &text[done..]).filter(|edited| edited != text)
}
