//! Span events, which go on their turn's span or else on the connection's.

use super::{Attributes, SpanEvent, SpanSink, Telemetry};
use crate::acp::{self, PlanEntry};
use crate::conversation::{Note, StepUpdate};

/// OpenTelemetry's default limit.
const MAX_EVENTS: usize = 128;
/// Every event of a span may hold a plan, and the span must still fit in one request.
const PLAN_LIMIT: usize = 8 << 10;

impl<S: SpanSink> Telemetry<S> {
    pub(super) fn note(&mut self, event: &StepUpdate, note: &Note) {
        let mut attributes = Attributes::default();
        let name = match note {
            Note::Plan(entries) => {
                let completed = entries.iter().filter(|entry| entry.status == "completed").count();
                attributes.set("acp.plan.entries", entries.len() as u64).set("acp.plan.completed", completed as u64);
                attributes.maybe("acp.plan.text", self.level.content.then(|| plan_text(entries)));
                "acp.plan"
            }
            Note::Mode(mode) => {
                attributes.set("acp.mode", mode.clone());
                "acp.mode_change"
            }
            Note::Model(model) => {
                attributes.set("gen_ai.request.model", model.clone());
                "acp.model_change"
            }
            Note::Notice { severity, title } => {
                attributes.set("acp.notice.severity", severity.clone());
                attributes.maybe("acp.notice.title", self.level.content.then(|| title.clone()));
                "acp.notice"
            }
            Note::Compaction { status } => {
                attributes.set("acp.compaction.status", status.clone());
                "acp.compaction"
            }
            Note::Replayed(count) => {
                attributes.set("acp.replay.updates", *count);
                "acp.replay"
            }
            Note::Guard(trip) => {
                attributes.set("acp.guard.name", trip.guard.clone());
                attributes.maybe("acp.guard.message", self.level.content.then(|| trip.message.clone()));
                "acp.guard_tripped"
            }
            Note::Cancel => "acp.cancel",
            Note::Retry => "acp.retry",
            Note::Usage { .. } | Note::Folder(_) | Note::Title(_) => return,
        };
        let open_turn = event.step.turn.as_ref().map(|turn| turn.id).filter(|turn| self.gathered.contains_key(turn));
        if open_turn.is_none() {
            attributes.maybe("gen_ai.conversation.id", event.step.session.as_deref().map(String::from));
        }
        match self.gathered.get_mut(&open_turn.unwrap_or_default()) {
            Some(gathered) if gathered.events.len() < MAX_EVENTS => {
                gathered.events.push(SpanEvent { name, time: self.identity.nanos(event.step.start.t), attributes });
            }
            Some(gathered) => gathered.dropped_events = gathered.dropped_events.saturating_add(1),
            None => {}
        }
    }
}

fn plan_text(entries: &[PlanEntry]) -> String {
    let lines: String = entries.iter().map(|entry| format!("[{}] {}\n", entry.status, entry.text)).collect();
    let mut text = String::new();
    acp::append_within(&mut text, &lines, PLAN_LIMIT - acp::CUT_MARK.len());
    text
}
