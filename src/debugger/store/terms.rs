//! Cuts text into the terms of the search index. Queries are cut by the same rule, so nothing in one is syntax.

use crate::acp::first_chars;
use std::collections::BTreeSet;
use unicode_normalization::char::decompose_canonical;

const MAX_TERM_CHARS: usize = 40;
const MAX_QUERY_TERMS: usize = 32;
/// A shorter start of a word would match most of the index.
const MIN_PREFIX: usize = 3;

#[derive(Clone)]
pub struct SearchTerms {
    pub(super) whole: Vec<String>,
    /// The last word, which may be the start of a longer one.
    pub(super) prefix: Option<String>,
}

impl SearchTerms {
    /// Nothing for a query that is only punctuation, which no text can match.
    pub fn of_query(query: &str) -> Option<SearchTerms> {
        let mut whole = Vec::new();
        each_term(query, &mut |term| whole.push(term.to_owned()));
        if whole.is_empty() && !query.trim().is_empty() {
            return None;
        }
        whole.truncate(MAX_QUERY_TERMS);
        let prefix = whole.pop_if(|last| last.chars().count() >= MIN_PREFIX);
        Some(SearchTerms { whole, prefix })
    }

    pub fn is_empty(&self) -> bool {
        self.whole.is_empty() && self.prefix.is_none()
    }

    /// Whether the texts have all the terms between them. This is for text that is not in the index.
    pub(super) fn are_in<'a>(&self, texts: impl Iterator<Item = &'a String>) -> bool {
        let mut found = BTreeSet::new();
        for text in texts {
            each_term(text, &mut |term| _ = found.insert(term.to_owned()));
        }
        let has_prefix = |prefix: &String| found.iter().any(|term| term.starts_with(prefix));
        self.whole.iter().all(|term| found.contains(term)) && self.prefix.as_ref().is_none_or(has_prefix)
    }
}

pub(super) fn each_term(text: &str, term: &mut dyn FnMut(&str)) {
    cut(&without_accents(without_colours(text).to_lowercase()), term);
}

/// Appends what `each_term` gives, each after a space. Plain ASCII, which most text is, is cut without a copy.
pub(super) fn append_terms(text: &str, terms: &mut String) {
    if !text.is_ascii() || text.contains('\x1b') {
        return each_term(text, &mut |term| terms.extend([" ", term]));
    }
    let first_new = terms.len();
    let mut start = 0;
    for word in text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()) {
        if !word.is_empty() {
            terms.push(' ');
            terms.push_str(&text[start..start + word.len().min(MAX_TERM_CHARS)]);
        }
        start += word.len() + 1;
    }
    terms[first_new..].make_ascii_lowercase();
}

/// The letter that ends a terminal's escape would otherwise begin the next word.
fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next();
    let rest = pieces.map(|piece| {
        piece
            .trim_start_matches(|c| matches!(c, '0'..='?'))
            .strip_prefix(|c: char| c.is_ascii_alphabetic())
            .unwrap_or(piece)
    });
    first.into_iter().chain(rest).collect()
}

/// For Latin, Greek and Cyrillic in lower case. In other scripts a mark is a vowel, or makes another letter.
fn without_accents(text: String) -> String {
    if text.is_ascii() {
        return text;
    }
    let is_accent = |c: char| matches!(c, '\u{300}'..='\u{36f}');
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if is_accent(c) => {}
            '\u{c0}'..='\u{52f}' | '\u{1e00}'..='\u{1fff}' => decompose_canonical(c, |part| {
                if !is_accent(part) {
                    push_plain_letter(&mut plain, part);
                }
            }),
            _ => plain.push(c),
        }
    }
    plain
}

/// Unicode does not take these letters apart, though people type them without their marks.
fn push_plain_letter(text: &mut String, letter: char) {
    match letter {
        'ø' => text.push('o'),
        'ł' => text.push('l'),
        'đ' => text.push('d'),
        'ħ' => text.push('h'),
        'ı' => text.push('i'),
        'ς' => text.push('σ'),
        'ß' => text.push_str("ss"),
        'æ' => text.push_str("ae"),
        'œ' => text.push_str("oe"),
        _ => text.push(letter),
    }
}

/// A word is a term. So is each symbol beyond ASCII, and in a script with no spaces, each character and each pair.
fn cut(text: &str, term: &mut dyn FnMut(&str)) {
    let (mut word, mut unspaced) = (None, None);
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        if c.is_alphanumeric() && !has_no_spaces(c) {
            (word, unspaced) = (word.or(Some(at)), None);
            continue;
        }
        word.take().into_iter().for_each(|start| term(first_chars(&text[start..at], MAX_TERM_CHARS)));
        let (end, before) = (at + c.len_utf8(), std::mem::replace(&mut unspaced, has_no_spaces(c).then_some(at)));
        before.filter(|_| unspaced.is_some()).into_iter().for_each(|start| term(&text[start..end]));
        if !c.is_ascii() && !c.is_whitespace() {
            term(&text[at..end]);
        }
    }
}

/// Thai, Lao, Tibetan, Myanmar, Khmer, and Chinese, Japanese and Korean.
fn has_no_spaces(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_for_ascii_gives_the_same_terms() {
        let pieces = ["a", "Z", "9", " ", "_", "\n", "\x1b[31m", "É", "語", &"Long".repeat(11)];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: String = (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let (mut appended, mut expected) = (String::from("§X"), String::from("§X"));
            append_terms(&text, &mut appended);
            each_term(&text, &mut |term| expected.extend([" ", term]));
            assert_eq!(appended, expected, "{text:?}");
        }
    }
}
