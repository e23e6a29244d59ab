//! Scrubs streamed text once all of it is at hand. A live scrubber cannot take back a chunk, so it lets the start of a
//! secret through, and the whole of one that only its last chunk gives away.

use super::search::search;
use super::{PLACEHOLDER, Scrubber};
use crate::wire::{Json, quote};
use std::collections::BTreeMap;
use std::ops::Range;

/// What stands before a secret, and so is no part of its start.
const BEFORE_A_SECRET: &[char] = &['=', ':', '"', '\'', '`', '(', '[', '{', '<', '>', ']', ','];

/// Some of a message or of a command's output.
struct TextChunk {
    /// The place of its line among the lines.
    line: usize,
    /// Of its JSON string in that line.
    place: Range<usize>,
    text: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum StreamedText {
    Message { session: String, kind: String },
    Output { session: String, call: String },
}

impl Scrubber {
    /// Replaces each secret that runs through several chunks of a text. `lines` are those of a connection, in order.
    pub fn whole_messages(&self, lines: &mut [String]) {
        for chunks in streamed_texts(lines) {
            let whole = String::from_iter(chunks.iter().map(|chunk| &*chunk.text));
            let mut secrets = search(&whole, &self.needles).secrets;
            secrets.extend(half_replaced_secrets(&whole, &chunks));
            let (secrets, mut start) = (merged(secrets), 0);
            for chunk in &chunks {
                let text = without_secrets(&whole, start..start + chunk.text.len(), &secrets);
                if text != chunk.text {
                    lines[chunk.line].replace_range(chunk.place.clone(), &quote(&text));
                }
                start += chunk.text.len();
            }
        }
    }
}

/// The chunks of each text. A tool call ends its session's messages, and the end of a turn ends them all.
fn streamed_texts(lines: &[String]) -> Vec<Vec<TextChunk>> {
    let (mut ended, mut open) = (Vec::new(), BTreeMap::<StreamedText, Vec<TextChunk>>::new());
    for (nth, line) in lines.iter().enumerate() {
        let message = Json::parse(line).unwrap_or_default().object();
        let update = message.at(&["params", "update"]).object();
        let word = |json: Json| json.str().unwrap_or_default().into_owned();
        let (session, kind) = (word(message.at(&["params", "sessionId"])), word(update.get("sessionUpdate")));
        let ends_turn = !message.at(&["result", "stopReason"]).is_absent();
        if ends_turn || kind == "tool_call" {
            let has_ended = |text: &StreamedText| match text {
                StreamedText::Message { session: own, .. } => ends_turn || *own == session,
                StreamedText::Output { .. } => false,
            };
            ended.extend(open.extract_if(.., |text, _| has_ended(text)).map(|(_, chunks)| chunks));
        }
        let (streamed, json) = if kind.ends_with("_chunk") {
            (StreamedText::Message { session, kind }, update.at(&["content", "text"]))
        } else {
            let meta = update.get("_meta");
            let output = meta.get("terminal_output_delta").or(meta.get("terminal_output"));
            (StreamedText::Output { session, call: word(update.get("toolCallId")) }, output.get("data"))
        };
        if let Some(text) = json.str() {
            let chunk = TextChunk { line: nth, place: json.place_in(line), text: text.into_owned() };
            open.entry(streamed).or_default().push(chunk);
        }
    }
    ended.extend(open.into_values());
    ended
}

/// A chunk that begins with the placeholder may have finished a secret, whose start is then the word before it.
fn half_replaced_secrets(whole: &str, chunks: &[TextChunk]) -> Vec<Range<usize>> {
    let (mut secrets, mut start) = (Vec::new(), 0);
    for chunk in chunks {
        if chunk.text.starts_with(PLACEHOLDER) {
            let before =
                whole[..start].trim_end_matches(|c: char| c.is_ascii_graphic() && !BEFORE_A_SECRET.contains(&c));
            secrets.push(before.len()..start + PLACEHOLDER.len());
        }
        start += chunk.text.len();
    }
    secrets
}

/// In order, with those that touch made one.
fn merged(mut secrets: Vec<Range<usize>>) -> Vec<Range<usize>> {
    secrets.sort_unstable_by_key(|secret| secret.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for secret in secrets {
        match merged.last_mut() {
            Some(last) if secret.start <= last.end => last.end = last.end.max(secret.end),
            _ => merged.push(secret),
        }
    }
    merged
}

/// A stretch of the text. The placeholder goes in the stretch where its secret begins.
fn without_secrets(whole: &str, stretch: Range<usize>, secrets: &[Range<usize>]) -> String {
    let (mut text, mut done) = (String::new(), stretch.start);
    let later = &secrets[secrets.partition_point(|secret| secret.end <= stretch.start)..];
    for secret in later.iter().take_while(|secret| secret.start < stretch.end) {
        if secret.start >= done {
            text.extend([&whole[done..secret.start], PLACEHOLDER]);
        }
        done = secret.end.min(stretch.end);
    }
    text + &whole[done..stretch.end]
}
