//! A streamed reply is one line over and over, with one value changed. Knowing the rest saves parsing it again.

use super::{Json, Message};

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
        Json::parse(line.trim_ascii_end().strip_prefix(&*self.before)?.strip_suffix(&*self.after)?)
    }
}
