//! Bounds what a body may grow into. An empty span is two bytes as sent, and hundreds once it is parsed, so a limit
//! on bytes alone does not bound memory. Items are counted before they are built.

use crate::debugger::problem::{Problem, Result};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// In one request. An item takes about 100 bytes of memory.
pub const MAX_ITEMS: usize = 1_000_000;
/// How many items a span, a map or a JSON object counts as, beside what it holds.
pub const OBJECT: usize = 10;
/// Of all requests together.
const MAX_HELD: usize = 4 * MAX_ITEMS;

static HELD: AtomicUsize = AtomicUsize::new(0);

/// The items of one request. Keep it for as long as they are in memory.
#[derive(Default)]
pub struct ItemAllowance {
    taken: usize,
}

impl ItemAllowance {
    pub fn take(&mut self, items: usize) -> Result<()> {
        if self.taken + items > MAX_ITEMS {
            return Err(Problem::new(413, "body: it holds more than 1,000,000 items; send it in smaller parts"));
        }
        self.taken += items;
        if HELD.fetch_add(items, Relaxed) + items > MAX_HELD {
            return Err(Problem::new(503, "too many large requests are being read at once"));
        }
        Ok(())
    }
}

impl Drop for ItemAllowance {
    fn drop(&mut self) {
        HELD.fetch_sub(self.taken, Relaxed);
    }
}

/// The most items that this JSON can be parsed into. Its strings count too, because they may hold JSON in turn, in
/// which a brace may be written as `\u007b`.
pub fn items_in_json(text: &str) -> usize {
    let bytes = text.as_bytes();
    let objects = memchr::memchr_iter(b'{', bytes).count() + memchr::memmem::find_iter(bytes, b"\\u00").count();
    objects * OBJECT + memchr::memchr2_iter(b',', b'[', bytes).count()
}
