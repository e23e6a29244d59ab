//! What the recorded client did of its own accord, and what it had seen of the agent by then.

use super::calls::{Calls, Progress};
use crate::tape::play::PROMPT;
use crate::tape::play::open_requests::OpenRequests;
use crate::tape::play::script::Script;
use crate::wire::{Micros, Side};
use std::collections::VecDeque;

pub struct Move {
    /// A request or a notification. The last move has none: it is to hang up.
    pub step: Option<usize>,
    /// The requests that the client did not wait for.
    pub overtakes: Vec<usize>,
    /// How far the agent had come, if this was in the middle of a turn.
    pub interrupts: Option<Progress>,
    /// The time since all that it waited for had happened.
    pub pause: Micros,
    /// The time since the move before.
    pub gap: Micros,
}

/// The moves in the script's first `steps`.
pub fn moves(script: &Script, steps: usize) -> VecDeque<Move> {
    let (mut moves, mut seen) = (VecDeque::new(), Seen::default());
    for (index, step) in script.steps[..steps].iter().enumerate() {
        step.read(|message| {
            if step.from == Side::Agent {
                let before = (seen.activity.open.len(), seen.calls.progress);
                seen.activity.agent_said(message);
                seen.calls.agent_said(message);
                if before != (seen.activity.open.len(), seen.calls.progress) {
                    seen.last_news = step.t;
                }
            } else if step.method.is_some() {
                moves.push_back(seen.moved(Some(index), step.t));
                if step.has_id {
                    seen.activity.client_asked(index, message);
                }
                if step.is(PROMPT) {
                    seen.calls.progress = Progress::default();
                }
            }
        });
    }
    // A turn that was cut short by a crash, or by the limit on turns, may finish this time.
    let cut_short = script.crash.is_some() || steps < script.steps.len();
    seen.activity.open.retain(|open| open.is_prompt && !cut_short);
    moves.push_back(seen.moved(None, if cut_short { 0 } else { script.end }));
    moves
}

#[derive(Default)]
struct Seen {
    activity: OpenRequests,
    calls: Calls,
    last_news: Micros,
    last_move: Micros,
}

impl Seen {
    fn moved(&mut self, step: Option<usize>, t: Micros) -> Move {
        let gap = t.saturating_sub(std::mem::replace(&mut self.last_move, t));
        Move {
            step,
            overtakes: self.activity.open.iter().map(|open| open.step).collect(),
            interrupts: self.activity.turns().next().map(|_| self.calls.progress),
            pause: t.saturating_sub(self.last_news).min(gap),
            gap,
        }
    }
}
