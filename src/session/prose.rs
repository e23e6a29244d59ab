//! What findings need to know of a message's whole text, which its step does not keep.

use super::text::one_line;
use serde::{Deserialize, Serialize};

/// A text loops if one phrase fills so many bytes on end, and is said so many times.
const LOOP_BYTES: usize = 1500;
const LOOP_TIMES: usize = 10;
const LONGEST_PHRASE: usize = 1000;
/// How a turn went is said at the end of its reply.
const CLOSING_LINES: usize = 30;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prose {
    pub last_line: String,
    /// The last line is in a block of code, or the line before introduces it.
    pub ends_in_quotation: bool,
    pub report: Option<Report>,
    pub repetition: Option<Repetition>,
}

/// What a reply says of the work. Only English is understood.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Success,
    Failure,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repetition {
    pub phrase: String,
    pub times: u64,
    pub bytes: u64,
    pub message_bytes: u64,
}

impl Prose {
    pub fn of_reply(text: &str) -> Prose {
        let lines = Vec::from_iter(text.lines().rev().map(str::trim).filter(|it| !it.is_empty()).take(CLOSING_LINES));
        Prose {
            last_line: one_line(lines.iter().find(|line| !line.starts_with("```")).unwrap_or(&"")),
            ends_in_quotation: text.contains("```")
                && (text.matches("```").count() % 2 == 1 || text.trim_end().ends_with("```"))
                || lines.get(1).is_some_and(|line| line.ends_with(':')),
            report: report_of(lines.iter().rev().copied()),
            repetition: repetition_in(text),
        }
    }

    pub fn of_thought(text: &str) -> Option<Prose> {
        repetition_in(text).map(|repetition| Prose { repetition: Some(repetition), ..Prose::default() })
    }
}

/// Any word of a failure makes it a report of one, unless the reply goes on to say that all is well.
fn report_of<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Report> {
    let mut report = None;
    for clause in lines.flat_map(|line| line.split(". ")).flat_map(|sentence| sentence.split(" but ")) {
        let clause = clause.to_lowercase().replace('’', "'").replace("can't", "cannot").replace("n't", " not");
        let words = Vec::from_iter(clause.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()));
        let has = |list: &str| list.split(' ').any(|word| words.contains(&word));
        let of_success = has("pass passes passed passing green succeeds succeeded works fixed resolved");
        let of_failure = has("fail fails failed failing failure failures broken broke breaks red crashes")
            || has("error errors exits exited") && !has("handling message messages");
        let is_over = has("no 0 zero none without fixed resolved previously") && !has("still");
        let is_denied = has("not cannot unable never except") && (of_success || has("could cannot unable fix run"));
        if of_failure && !is_over || is_denied {
            report = Some(Report::Failure);
        } else if of_success && (report.is_none() || has("all everything") && !has("other others rest remaining else"))
        {
            report = Some(Report::Success);
        }
    }
    report
}

/// Code and data may rightly repeat, so fenced blocks are passed over.
fn repetition_in(text: &str) -> Option<Repetition> {
    let longest = text.split("```").step_by(2).filter_map(first_loop).max_by_key(|found| found.bytes)?;
    Some(Repetition { message_bytes: text.len() as u64, ..longest })
}

/// Takes a sample now and then. Where it comes again soon, the distance is the length of a phrase that may repeat.
fn first_loop(text: &str) -> Option<Repetition> {
    const SAMPLE: usize = 64;
    let bytes = text.as_bytes();
    let mut at = 0;
    while bytes.len() >= LOOP_BYTES && at + SAMPLE < bytes.len() {
        let mut later = bytes[at + 1..].windows(SAMPLE).take(LONGEST_PHRASE);
        if let Some(length) =
            later.position(|window| window[0] == bytes[at] && window == &bytes[at..at + SAMPLE]).map(|place| place + 1)
        {
            let repeats = |place: &usize| bytes[*place] == bytes[place + length];
            let start = at - (0..at).rev().take_while(repeats).count();
            let end = at + length + (at..bytes.len() - length).take_while(repeats).count();
            let first_word =
                (start..start + length).find(|&place| place == 0 || bytes[place - 1].is_ascii_whitespace());
            let from = text.ceil_char_boundary(first_word.unwrap_or(start));
            let phrase = text.get(from..from + length).unwrap_or_default();
            let (size, times) = (end - start, (end - start) / length);
            if size >= LOOP_BYTES && times >= LOOP_TIMES && phrase.contains(char::is_alphabetic) {
                return Some(Repetition {
                    phrase: one_line(phrase),
                    times: times as u64,
                    bytes: size as u64,
                    message_bytes: 0,
                });
            }
            at = at.max(end - length);
        }
        at += LOOP_BYTES / 4;
    }
    None
}
