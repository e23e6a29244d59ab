//! A streamed reply is one line over and over, with one value changed. Knowing the rest saves parsing it again.

use super::{Json, Message};
use memchr::memmem::Finder;
use std::sync::LazyLock;

/// A longer frame is not worth a copy.
const MAX_FRAME: usize = 1024;

/// The text of a message before and after one of its values.
pub struct LineTemplate {
    before: String,
    after: String,
}

impl LineTemplate {
    /// `hole` is a part of `message`.
    pub fn new(message: &Message, hole: Json) -> Option<LineTemplate> {
        let (text, hole) = (message.text, hole.given()?.place_in(message.text));
        (text.len() - hole.len() <= MAX_FRAME)
            .then(|| LineTemplate { before: text[..hole.start].into(), after: text[hole.end..].into() })
    }

    /// The value in the hole, if `line` is the same message but for that.
    pub fn read<'a>(&self, line: &'a str) -> Option<Json<'a>> {
        Json::parse_block(line.trim_ascii_end().strip_prefix(&*self.before)?.strip_suffix(&*self.after)?)
    }
}

/// Where the value of the line's first `"text":` begins, if that is as early as in a streamed chunk.
pub fn text_start(line: &[u8]) -> Option<usize> {
    const KEY: &[u8] = br#""text":"#;
    const MAX_START: usize = 512;
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(KEY));
    Some(FINDER.find(&line[..line.len().min(MAX_START)])? + KEY.len())
}
