//! A program that is killed sends no last span, so a session that is known only from spans ends when it falls quiet.

use crate::debugger::events::{Time, now};
use crate::debugger::problem::Result;
use crate::debugger::store::Store;

const QUIET_FOR: Time = 5 * 60 * 1_000_000;

pub fn end(store: &Store) -> Result<()> {
    let since = now() - QUIET_FOR;
    if store.read(|tx| tx.running_span_sessions_quiet_since(since))?.is_empty() {
        return Ok(());
    }
    store.write(|tx| {
        for mut session in tx.running_span_sessions_quiet_since(since)? {
            session.presume_ended();
            tx.save_session(&mut session)?;
        }
        Ok(())
    })
}
