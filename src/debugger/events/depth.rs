//! Keeps what we store within the depth that we accept, so that an export can always be imported.

use crate::wire::{MAX_DEPTH, quote, too_deep};
use std::borrow::Cow;

/// Valid JSON, with each value that lies deeper than `MAX_DEPTH` replaced by a string that holds its text.
pub fn within_depth(json: &str) -> Cow<'_, str> {
    if !too_deep(json) {
        return json.into();
    }
    let mut shallow = String::new();
    let mut copied = 0;
    let mut depth = 0;
    let mut in_string = false;
    let mut bytes = json.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => {
                if depth == MAX_DEPTH {
                    shallow += &json[copied..at];
                    copied = at;
                }
                depth += 1;
            }
            b']' | b'}' if !in_string => {
                depth -= 1;
                if depth == MAX_DEPTH {
                    shallow += &quote(&json[copied..=at]);
                    copied = at + 1;
                }
            }
            _ => {}
        }
    }
    (shallow + &json[copied..]).into()
}
