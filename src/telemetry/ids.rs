//! Which trace a step belongs to, and under which span. All ids derive from the connection's random one.

use super::{Link, Span};
use crate::acp::TraceParent;
use crate::conversation::{StepHeader, StepId};
use crate::wire::Micros;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ConnectionId(pub [u8; 16]);

impl ConnectionId {
    /// An id for a tape that has none. Stored ids depend on this, as on `derive`: neither may change.
    pub fn of_bytes(bytes: &[u8]) -> ConnectionId {
        let half = |seed| bytes.iter().fold(seed, |hash, &byte| mix(hash ^ u64::from(byte)));
        ConnectionId((u128::from(half(1)) << 64 | u128::from(half(2))).to_be_bytes())
    }

    pub fn span_id(self, step: StepId) -> [u8; 8] {
        self.derive(step, 0)
    }

    /// The id of a span that has no step of its own, such as the `nth` model's share of a turn.
    pub fn extra_span_id(self, step: StepId, nth: usize) -> [u8; 8] {
        self.derive(step, 3 + nth as u64)
    }

    fn trace_id(self, root: StepId) -> [u8; 16] {
        let mut id = [0; 16];
        id[..8].copy_from_slice(&self.derive(root, 1));
        id[8..].copy_from_slice(&self.derive(root, 2));
        id
    }

    fn derive(self, step: StepId, purpose: u64) -> [u8; 8] {
        let seed = u128::from_be_bytes(self.0);
        // An id of all zeros is invalid.
        mix(mix(mix(seed as u64 ^ purpose) ^ step.0) ^ (seed >> 64) as u64).max(1).to_be_bytes()
    }
}

/// One step of the SplitMix64 generator.
fn mix(state: u64) -> u64 {
    let z = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ z >> 31
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum TracePer {
    #[default]
    Turn,
    Connection,
}

impl TracePer {
    pub fn named(name: &str) -> Option<TracePer> {
        match name {
            "turn" => Some(TracePer::Turn),
            "connection" => Some(TracePer::Connection),
            _ => None,
        }
    }
}

/// All that decides a connection's ids and times. A tape's header holds it.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub id: ConnectionId,
    /// Microseconds since the Unix epoch.
    pub started: u64,
    pub parent: Option<TraceParent>,
    pub trace_per: TracePer,
    /// The records have no times, and their `t` only keeps them in order.
    pub is_untimed: bool,
}

impl Identity {
    /// The context of the `acp_session` span.
    pub fn context(&self) -> TraceParent {
        let span_id = self.id.span_id(StepId::default());
        let own = || TraceParent {
            trace_id: self.id.trace_id(StepId::default()),
            span_id,
            sampled: true,
            state: String::new(),
        };
        self.parent.clone().map_or_else(own, |parent| TraceParent { span_id, ..parent })
    }

    pub fn nanos(&self, t: Micros) -> u64 {
        self.started.saturating_add(t).saturating_mul(1000)
    }

    /// A span with the step's ids, times and links, and nothing else.
    pub(super) fn place<'a>(&self, step: &StepHeader) -> Span<'a> {
        let mut span = Span {
            span_id: self.id.span_id(step.id),
            start: self.nanos(step.start.t),
            end: self.nanos(step.end.unwrap_or(step.start).t),
            ..Span::default()
        };
        let own_trace = step.turn.as_ref().filter(|_| self.trace_per == TracePer::Turn);
        let (root, caller) = own_trace.map_or((StepId::default(), &self.parent), |turn| (turn.id, &turn.remote_parent));
        span.trace_id = caller.as_ref().map_or_else(|| self.id.trace_id(root), |caller| caller.trace_id);
        span.sampled_by_caller = caller.as_ref().map(|caller| caller.sampled);
        span.trace_state = caller.as_ref().map(|caller| caller.state.clone()).unwrap_or_default();
        if step.id == root {
            span.parent_id = caller.as_ref().map(|caller| caller.span_id);
            span.parent_is_remote = caller.is_some();
        } else {
            span.parent_id = Some(self.id.span_id(step.parent.unwrap_or(root)));
        }
        // A turn links to whichever of the connection and its caller is not its parent.
        if let Some(turn) = step.turn.as_ref().filter(|turn| turn.id == step.id) {
            let other = if own_trace.is_some() { Some(self.context()) } else { turn.remote_parent.clone() };
            span.links.extend(other.as_ref().map(Link::to));
        }
        span
    }
}

impl Link {
    pub(super) fn to(context: &TraceParent) -> Link {
        Link { trace_id: context.trace_id, span_id: context.span_id }
    }
}
