//! Content blocks, and keeping content within a limit.

use super::label;
use crate::wire::{Json, quote};
use siphasher::sip::SipHasher13;
use std::hash::{Hash, Hasher};

/// Ends a text that was cut.
pub const CUT_MARK: &str = "…[cut]";

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Text(String),
    /// An image, a sound, a binary resource or a block of an unknown type. Its bytes are never kept.
    Media {
        kind: String,
        mime: Option<String>,
        bytes: Option<usize>,
    },
    /// A link, or a text resource that came with its text.
    Resource {
        uri: String,
        mime: Option<String>,
        text: Option<String>,
    },
}

/// A prompt or a message, with adjacent text joined.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Blocks {
    pub list: Vec<Block>,
    /// A hash of the text past the limit, however it was split into chunks.
    pub cut_fingerprint: u64,
    size: usize,
}

impl Blocks {
    /// Reads a list of whole blocks. Separate text blocks become separate lines.
    pub fn read(list: Json, limit: usize) -> Blocks {
        let mut blocks = Blocks::default();
        for block in list.items() {
            blocks.add(block, "\n", limit);
        }
        blocks
    }

    pub fn add_chunk(&mut self, block: Json, limit: usize) {
        self.add(block, "", limit);
    }

    /// Whether the block shows the user anything. Agents send empty chunks to carry `_meta`.
    pub fn says_something(block: Json) -> bool {
        block.is_object() && block.get("text").raw() != "\"\""
    }

    /// Everything as plain text, with a note in brackets for what is not text.
    pub fn text(&self) -> String {
        let describe = |block: &Block| match block {
            Block::Text(text) => text.clone(),
            Block::Media { kind, mime, bytes: Some(bytes) } => {
                format!("[{}, {bytes} bytes]", mime.as_ref().unwrap_or(kind))
            }
            Block::Media { kind, .. } => format!("[{kind}]"),
            Block::Resource { uri, .. } => format!("[{uri}]"),
        };
        self.list.iter().map(describe).collect::<Vec<_>>().join("\n")
    }

    fn add(&mut self, block: Json, joint: &str, limit: usize) {
        // What a block takes up beside its text, so that many empty ones reach the limit too.
        const OVERHEAD: usize = 128;
        if self.size > limit {
            let marked = matches!(self.list.last(), Some(Block::Text(text)) if text.ends_with(CUT_MARK));
            self.list.extend((!marked).then(|| Block::Text(CUT_MARK.into())));
            self.note_cut(block.get("text").str().unwrap_or_default().as_bytes());
            return;
        }
        let block = block.object();
        let Some(kind) = label(block.get("type")) else { return };
        if kind == "text" {
            let text = block.get("text").str().unwrap_or_default();
            let kept = self.keep(&text, limit);
            match self.list.last_mut() {
                Some(Block::Text(known)) => known.extend([joint, &kept]),
                _ => self.list.push(Block::Text(kept)),
            }
            return;
        }
        let body = if kind == "resource" { block.get("resource").object() } else { block };
        let mime = label(body.get("mimeType"));
        let data = body.get("data").or(body.get("blob")).str();
        let block = match (data, label(body.get("uri"))) {
            (None, Some(uri)) => {
                Block::Resource { uri, mime, text: body.get("text").str().map(|text| self.keep(&text, limit)) }
            }
            (data, _) => {
                Block::Media { kind, mime, bytes: data.map(|base64| base64.trim_end_matches('=').len() * 3 / 4) }
            }
        };
        self.size += OVERHEAD;
        self.list.push(block);
    }

    fn keep(&mut self, text: &str, limit: usize) -> String {
        let mut kept = String::new();
        append_within(&mut kept, text, limit - self.size);
        self.note_cut(text.as_bytes().get(limit - self.size..).unwrap_or_default());
        self.size += text.len();
        kept
    }

    fn note_cut(&mut self, bytes: &[u8]) {
        const FNV_PRIME: u64 = 0x100_0000_01b3;
        for &byte in bytes {
            self.cut_fingerprint = (self.cut_fingerprint ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
        }
    }
}

/// A hash of whole texts, to tell them apart after they are cut. The session's `folder` is left out of them.
pub fn fingerprint(texts: &[&str], folder: Option<&str>) -> u64 {
    let is_in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let mut hasher = SipHasher13::new();
    for text in texts {
        let mut done = 0;
        for (at, found) in folder.into_iter().flat_map(|folder| text.match_indices(folder)) {
            let end = at + found.len();
            if !text[..at].ends_with(is_in_name) && !text[end..].starts_with(is_in_name) {
                text[done..at].hash(&mut hasher);
                done = end;
            }
        }
        text[done..].hash(&mut hasher);
        hasher.write_u8(0);
    }
    hasher.finish()
}

/// Appends as much of `more` as fits, and marks the cut once.
pub fn append_within(text: &mut String, more: &str, limit: usize) {
    if text.len() + more.len() <= limit {
        text.push_str(more);
    } else if !text.ends_with(CUT_MARK) {
        let end = (0..=limit.saturating_sub(text.len())).rfind(|&end| more.is_char_boundary(end)).unwrap_or(0);
        text.extend([&more[..end], CUT_MARK]);
    }
}

/// The value's JSON; if that is over `limit`, a JSON object with its size and its start.
pub fn json_within(value: Json, limit: usize) -> String {
    const WRAPPING: usize = 80;
    let raw = value.raw();
    if raw.len() <= limit {
        return raw.to_owned();
    }
    let start = quote(&[prefix_within_quotes(raw, limit.saturating_sub(WRAPPING)), CUT_MARK].concat());
    format!(r#"{{"truncated":true,"bytes":{},"start":{start}}}"#, raw.len())
}

/// The longest start of `text` that takes no more than `limit` bytes inside a JSON string.
pub fn prefix_within_quotes(text: &str, limit: usize) -> &str {
    let mut size = 0;
    let over = text.char_indices().find(|&(_, c)| {
        size += match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..' ' => 6,
            _ => c.len_utf8(),
        };
        size > limit
    });
    over.map_or(text, |(end, _)| &text[..end])
}
