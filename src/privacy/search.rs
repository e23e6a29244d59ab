//! Finds the secrets in plain text: one pass for signs, and a closer look at each.
//! A look is either short or is not repeated over the same text, so the time is linear.

use super::needles::{Meaning, Needles};
use super::{assignments, commands, key_blocks, shapes, urls};
use std::ops::{ControlFlow, Range};

#[derive(Default)]
pub struct Found {
    /// In no order, and they may overlap.
    pub secrets: Vec<Range<usize>>,
    /// Those of the secrets that only their names gave away.
    pub assigned: Vec<Range<usize>>,
    /// The text ends inside a private key.
    pub leaves_block_open: bool,
    /// From the last sign to the end of its secret, if it has one.
    pub last_sign: Option<Range<usize>>,
}

pub fn search(text: &str, needles: &Needles) -> Found {
    let mut found = Found::default();
    let (mut last_secret, mut last_name, mut last_command) = (0..0, 0..0, 0..0);
    let _ = needles.find(text, &mut |sign, meaning| {
        // A key block's header may follow a name, and goes on past what was taken for that name's value.
        if last_secret.contains(&sign.start) && !matches!(meaning, Meaning::Learnt | Meaning::KeyBlock) {
            return ControlFlow::Continue(());
        }
        let secret = match meaning {
            Meaning::Carrier => return ControlFlow::Continue(()),
            Meaning::Learnt => Some(sign.clone()),
            Meaning::Prefix(length) => shapes::token_at(text, sign.clone(), length),
            Meaning::Url => urls::credentials_at(text, sign.clone()),
            Meaning::KeyBlock => {
                let block = key_blocks::block_at(text, sign.clone());
                found.leaves_block_open = block.is_open;
                block.body
            }
            Meaning::Name if last_name.contains(&sign.start) => None,
            Meaning::Name => {
                last_name = assignments::name_around(text, sign.clone());
                let value = assignments::secret_after(text, last_name.clone());
                found.assigned.extend(value.clone());
                value
            }
            Meaning::Program if last_command.contains(&sign.start) => None,
            Meaning::Program => {
                last_command = sign.start..commands::read_command(text, sign.start, &mut found.secrets);
                None
            }
        };
        found.last_sign = Some(sign.start..secret.as_ref().map_or(sign.end, |secret| secret.end));
        if let Some(secret) = secret {
            if secret.end > last_secret.end {
                last_secret = secret.clone();
            }
            found.secrets.push(secret);
        }
        ControlFlow::Continue(())
    });
    found
}

/// Where the run of bytes that begins at `from` ends.
pub fn run_end(text: &str, from: usize, belongs: impl Fn(u8) -> bool) -> usize {
    from + text.as_bytes()[from..].iter().take_while(|&&byte| belongs(byte)).count()
}

/// The text up to about `end`, for a look that must stay short.
pub fn up_to(text: &str, end: usize) -> &str {
    &text[..boundary(text, end)]
}

/// The last character boundary at or before `at`.
pub fn boundary(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

/// Whether a word can begin after this. An escape such as `\n`, `%20` or a terminal's colour ends in a letter too.
pub fn ends_between_words(before: &[u8]) -> bool {
    match before {
        [.., b'\\', _] | [.., b'%', _, _] => true,
        [code @ .., b'm' | b'K'] => {
            let mut bytes = code.iter().rev().take(24);
            bytes.find(|byte| !matches!(byte, b'0'..=b'9' | b';')) == Some(&b'[')
        }
        _ => !before.last().is_some_and(u8::is_ascii_alphanumeric),
    }
}
