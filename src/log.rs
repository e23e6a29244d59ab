//! Messages for stderr, and the count of what was lost. Logging never blocks its caller.

use crate::monitor::Monitor;
use crate::spool::Spool;
use crate::wire::Loss;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

/// A collector that words each refusal differently cannot flood the log.
const MAX_WARNINGS: usize = 64;

static VERBOSITY: AtomicU8 = AtomicU8::new(0);
static STDERR: OnceLock<Spool> = OnceLock::new();
static SAID: LazyLock<Monitor<Vec<String>>> = LazyLock::new(Monitor::default);
static LOST: LazyLock<Monitor<[u64; Loss::ALL.len()]>> = LazyLock::new(Monitor::default);

pub fn set_verbosity(level: u8) {
    VERBOSITY.store(level, Relaxed);
}

pub fn say(message: &str) {
    let line = format!("acpscope: {}\n", printable(message));
    STDERR.get_or_init(|| Spool::start("log", 64 << 10, Box::new(std::io::stderr()))).push(line.into_bytes());
}

/// Says `message` unless something was already said on `topic`.
pub fn once(topic: &str, message: &str) {
    let mut said = SAID.lock();
    if said.len() < MAX_WARNINGS && !said.iter().any(|known| known == topic) {
        said.push(topic.to_owned());
        say(message);
    }
}

/// Level 1 is `-v`.
pub fn verbose(level: u8, message: std::fmt::Arguments) {
    if VERBOSITY.load(Relaxed) >= level {
        say(&message.to_string());
    }
}

/// Counts a loss, and says so the first time.
pub fn lost(why: Loss, count: u64) {
    if count > 0 {
        count_lost(why, count);
        once(why.name(), &format!("{count} {}; acp.proxy.dropped counts these and any more", why.explain()));
    }
}

/// Counts a loss whose cause has been said in other words.
pub fn count_lost(why: Loss, count: u64) {
    let total = &mut LOST.lock()[why as usize];
    *total = total.saturating_add(count);
}

/// What was lost since the last call.
pub fn take_losses() -> impl Iterator<Item = (Loss, u64)> {
    Loss::ALL.into_iter().zip(std::mem::take(&mut *LOST.lock())).filter(|(_, count)| *count > 0)
}

/// Gives stderr a moment to take what was said, before the process exits.
pub fn flush() {
    STDERR.get().map(|stderr| stderr.drain(Instant::now() + Duration::from_millis(150)));
}

/// Text that cannot move the cursor, recolour a terminal or reorder what stands around it.
pub fn printable(text: &str) -> String {
    let neutral = |c| match c {
        '\t' | '\n' | '\r' => ' ',
        '\x1b' => '␛',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ if c.is_control() => '\u{fffd}',
        _ => c,
    };
    text.chars().map(neutral).collect()
}
