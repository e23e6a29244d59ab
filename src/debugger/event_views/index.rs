//! A session's events in order, without their content, and the step that each is part of.

use super::OpenSession;
use crate::conversation::Moment;
use crate::debugger::events::{Checkpoint, Time};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::ListedEvent;
use crate::session::{Session, StepKind};

pub struct EventIndex {
    pub events: Vec<ListedEvent>,
}

impl EventIndex {
    pub fn load(open: OpenSession) -> Result<EventIndex> {
        Ok(EventIndex { events: open.tx.list_events(open.record)? })
    }

    pub fn place(&self, id: &str) -> Result<usize> {
        self.events.iter().position(|event| event.id == id).ok_or_else(|| Problem::missing("event", id))
    }

    /// How many events come before a checkpoint that was sent. Some senders name the event that it follows, and some
    /// the one that it is inside, such as the agent's start.
    pub fn events_before(&self, session: &Session, checkpoint: &Checkpoint) -> usize {
        let by_time = self.until(checkpoint.time);
        let Some(id) = &checkpoint.event_id else { return by_time };
        let is_agent_start = session.index_of(id).map(|index| session.step(index));
        let is_agent_start = is_agent_start.is_some_and(|step| step.kind == StepKind::Agent && step.id == *id);
        // The event is most often the last before that time, or near it.
        let named = self.events[..by_time].iter().rposition(|event| event.id == *id).or_else(|| self.place(id).ok());
        match named {
            Some(place) if is_agent_start => by_time.max(place + 1),
            Some(place) => place + 1,
            None => by_time,
        }
    }

    /// How many events there are up to a time.
    pub fn until(&self, time: Time) -> usize {
        self.events.partition_point(|event| event.time <= time)
    }
}

/// The index of the step that an event is part of. An ACP step's later events have its id and a suffix.
pub fn step_of_event(session: &Session, id: &str) -> Option<usize> {
    session.index_of(id).or_else(|| session.index_of(id.rsplit_once('.')?.0))
}

/// The moment just after an event.
pub fn moment_of_event(session: &Session, id: &str) -> Option<Moment> {
    let step = session.step(step_of_event(session, id)?);
    let has_later_events =
        matches!(step.kind, StepKind::Turn(_) | StepKind::ToolCall(_) | StepKind::ModelCall(_) | StepKind::Agent);
    let is_opening = step.id == id && has_later_events && step.part != crate::session::Part::End;
    Some(if is_opening { step.start } else { step.last_moment() })
}
