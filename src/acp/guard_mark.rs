//! The `_meta` entry by which a line that a guard added is known, on the wire and on a tape.

use super::label;
use crate::wire::Json;

/// The key in `_meta`.
pub const GUARD_MARK: &str = "acpscope";

/// What the mark on a guard's `session/cancel` says.
#[derive(Clone, Debug)]
pub struct GuardTrip {
    /// The flag without its dashes, such as `max-cost`.
    pub guard: String,
    /// The limit and the evidence, as a sentence.
    pub message: String,
}

impl GuardTrip {
    pub fn read(meta: Json) -> Option<GuardTrip> {
        let mark = meta.get(GUARD_MARK);
        Some(GuardTrip { guard: label(mark.get("guard"))?, message: label(mark.get("message"))? })
    }
}

/// `meta` is the `_meta` of a message's `params` or `result`.
pub fn is_from_guard(meta: Json) -> bool {
    meta.get(GUARD_MARK).is_object()
}
