//! How large a tape a shared file takes. A browser holds all of the file in memory.

use crate::conversation::Conversation;
use crate::debugger::problem::{Problem, Result};
use crate::session::TurnCollector;
use crate::session::text::number;
use crate::tape::Header;
use crate::wire::Record;

const MAX_MEGABYTES: u64 = 50;
const MAX_STEPS: u64 = 30_000;

/// Counts steps as `show` reads them, which is far quicker than storing them.
pub struct SizeCheck {
    conversation: Conversation<TurnCollector>,
    steps: u64,
}

impl SizeCheck {
    pub fn new(header: &Header) -> SizeCheck {
        let collector = TurnCollector::new(header.identity.clone());
        SizeCheck { conversation: Conversation::new(header.reading(false), collector), steps: 0 }
    }

    pub fn add(&mut self, record: Record, line: &str) {
        self.conversation.feed(record, line);
        while let Some(turn) = self.conversation.listener().next_turn(true) {
            self.steps += turn.steps.len() as u64 + turn.omitted;
        }
    }

    /// Refuses the tape as soon as it has passed a limit.
    pub fn check(&self, bytes_read: u64) -> Result<()> {
        let limit = if bytes_read > MAX_MEGABYTES * 1_000_000 {
            format!("{MAX_MEGABYTES} MB")
        } else if self.steps > MAX_STEPS {
            format!("{} steps", number(MAX_STEPS))
        } else {
            return Ok(());
        };
        let other_ways = "open it in acpscope-debugger, or send what `acpscope show --markdown` prints";
        Err(Problem::new(413, format!("a shared file takes a tape of up to {limit}, and this has more; {other_ways}")))
    }
}
