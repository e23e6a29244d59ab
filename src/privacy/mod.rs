//! What is metadata, content or secret. Secrets are replaced here, once, before the core or a tape sees a line.

mod assignments;
mod carriers;
mod chunks;
mod commands;
mod credential;
mod key_blocks;
mod names;
mod needles;
mod search;
mod shapes;
mod strings;
mod urls;
mod values;
mod whole_messages;

use crate::wire::{self, Entry, Json, Record};
use chunks::{ChunkResult, ChunkStream};
use commands::Command;
use key_blocks::OpenBlock;
use needles::Needles;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::ops::Range;

/// Stands where a secret was.
pub const PLACEHOLDER: &str = "[redacted]";

/// How much of a conversation may be exported.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PrivacyLevel {
    pub titles: bool,
    pub content: bool,
}

impl Default for PrivacyLevel {
    fn default() -> Self {
        PrivacyLevel { titles: true, content: false }
    }
}

/// Replaces the secrets of one connection, and remembers them so as to know them in later text.
#[derive(Default)]
pub struct Scrubber {
    needles: Needles,
    stream: ChunkStream,
    open_block: OpenBlock,
}

type Edits = Vec<(Range<usize>, String)>;

impl Scrubber {
    /// Hands on the record with its secrets replaced, and its line as text. Untouched lines keep their exact bytes.
    pub fn record<R>(&mut self, record: Record, then: impl FnOnce(Record, &str) -> R) -> R {
        if let Entry::Snapshot(snapshot) = record.entry {
            let mut snapshot = snapshot.clone();
            for change in snapshot.changes.iter_mut().flatten() {
                change.path = self.text(&change.path).into_owned();
            }
            return then(Record { t: record.t, entry: Entry::Snapshot(&snapshot) }, "");
        }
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
        match self.stream.scrub_chunk(line, &self.needles) {
            Some(ChunkResult::Clean) if !self.open_block.is_open() => Cow::Borrowed(line),
            Some(ChunkResult::Edited(edited)) => Cow::Owned(self.scrub_line(&edited).unwrap_or(edited)),
            _ => self.scrub_line(line).map_or(Cow::Borrowed(line), Cow::Owned),
        }
    }

    /// Scrubs plain text, such as a title or an attribute.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let secrets = search::search(text, &self.needles).secrets;
        replace(text, secrets).map_or(Cow::Borrowed(text), Cow::Owned)
    }

    /// Scrubs a command line, in which `--token VALUE` and `TOKEN=VALUE` carry secrets.
    pub fn command(&mut self, words: &[String]) -> Vec<String> {
        let mut previous = "";
        for word in words {
            self.learn_argument(previous, word);
            previous = word;
        }
        let mut command = Command::default();
        let scrub = |word: &String| {
            let edited = replace(word, Vec::from_iter(command.secret_in(word)));
            self.line(edited.as_ref().unwrap_or(word)).into_owned()
        };
        words.iter().map(scrub).collect()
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

    /// `None` if the line holds no secret.
    fn scrub_line(&mut self, line: &str) -> Option<String> {
        if !self.open_block.is_open() && !self.needles.may_hide_in(line) {
            return None;
        }
        // Carriers go first, because they teach what to look for in the rest of the line.
        let parts = parts_of(line);
        let carried = self.replace_carried(line, &parts);
        let (known, open_block) = (self.needles.count(), self.open_block);
        let scrubbed = match &carried {
            Some(carried) => self.replace_found(carried, &parts_of(carried)),
            None => self.replace_found(line, &parts),
        };
        let scrubbed = scrubbed.or(carried)?;
        if self.needles.count() == known {
            return Some(scrubbed);
        }
        // A secret that has just been learnt may stand earlier in the line too.
        let left_open = std::mem::replace(&mut self.open_block, open_block);
        let again = self.replace_found(&scrubbed, &parts_of(&scrubbed));
        self.open_block = left_open;
        again.or(Some(scrubbed))
    }

    /// Replaces by position in the protocol's messages.
    fn replace_carried(&mut self, line: &str, parts: &[LinePart]) -> Option<String> {
        let mut edits = Edits::new();
        for part in parts {
            match part {
                LinePart::Json(json) => self.empty_carriers(*json, line, &mut edits),
                LinePart::DeepJson(place) | LinePart::Text(place) => {
                    if let Some(cut) = carriers::in_torn_message(line, place.clone()) {
                        edits.push((cut..line.len(), PLACEHOLDER.to_owned()));
                        break;
                    }
                }
            }
        }
        apply(line, edits)
    }

    /// Replaces by name and by look.
    fn replace_found(&mut self, line: &str, parts: &[LinePart]) -> Option<String> {
        let mut edits = Edits::new();
        for part in parts {
            match part {
                LinePart::Json(json) => self.scrub_strings(line, json.place_in(line), &mut edits),
                LinePart::DeepJson(place) => self.scrub_strings(line, place.clone(), &mut edits),
                LinePart::Text(place) => {
                    let text = &line[place.clone()];
                    let secrets = self.secrets_in(text);
                    edits.extend(replace(text, secrets).map(|scrubbed| (place.clone(), scrubbed)));
                }
            }
        }
        apply(line, edits)
    }

    /// Searches the connection's next text, and remembers what that says about later ones.
    fn secrets_in(&mut self, text: &str) -> Vec<Range<usize>> {
        let mut found = search::search(text, &self.needles);
        found.secrets.extend(self.open_block.rest_in(text));
        if found.leaves_block_open {
            self.open_block = OpenBlock::opened();
        }
        for value in found.assigned {
            self.needles.learn_from_text(&text[value]);
        }
        found.secrets
    }
}

/// A stretch of a line.
enum LinePart<'a> {
    Json(Json<'a>),
    /// Valid JSON that is too deep to walk. Its strings can still be read in a row.
    DeepJson(Range<usize>),
    Text(Range<usize>),
}

fn parts_of(line: &str) -> Vec<LinePart<'_>> {
    let unmarked = line.trim_start_matches('\u{feff}');
    if let Some(json) = Json::parse(unmarked) {
        return vec![LinePart::Json(json)];
    }
    if serde_json::from_str::<&RawValue>(unmarked).is_ok() {
        return vec![LinePart::DeepJson(0..line.len())];
    }
    let (mut parts, mut done) = (Vec::new(), 0);
    for (start, value) in wire::embedded_values(line) {
        parts.extend([LinePart::Text(done..start), LinePart::Json(value)]);
        done = start + value.raw().len();
    }
    parts.push(LinePart::Text(done..line.len()));
    parts
}

/// Puts one placeholder for each secret, or for each run of secrets that overlap.
fn replace(text: &str, secrets: Vec<Range<usize>>) -> Option<String> {
    apply(text, secrets.into_iter().map(|secret| (secret, PLACEHOLDER.to_owned())).collect())
}

/// Applies edits, or gives `None` if they change nothing. One that begins inside another extends it.
fn apply(text: &str, mut edits: Edits) -> Option<String> {
    edits.sort_unstable_by_key(|(range, _)| range.start);
    let (mut edited, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        if range.start >= done {
            edited.extend([&text[done..range.start], &replacement]);
        }
        done = done.max(range.end);
    }
    (done > 0).then(|| edited + &text[done..]).filter(|edited| edited != text)
}
