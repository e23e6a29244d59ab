//! Loads a session into the model, and keeps the last few up to date, so that a request reads only what is new.

use super::events::{ACP, EventMembers, SessionRecord};
use super::problem::Result;
use super::store::Tx;
use crate::session::{Joiner, Session, Step, StepKind};
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

const MAX_SESSIONS: usize = 256;
/// In all but the session that was watched last and the one that is being read.
const MAX_EVENTS: i64 = 100_000;

#[derive(Default)]
pub struct SessionCache {
    /// The one that was watched last comes first.
    entries: Mutex<VecDeque<CacheEntry>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Interest {
    Watched,
    Consulted,
}

struct CacheEntry {
    key: i64,
    events: i64,
    loaded: Arc<Mutex<Option<LoadedSession>>>,
}

struct LoadedSession {
    session: Arc<Session>,
    revision: i64,
    is_acp: bool,
    /// For each turn, the revision at which it was last put together.
    turn_revisions: Vec<i64>,
}

impl SessionCache {
    /// Others wait for this session while `read` runs, so one that takes long keeps a clone of the `Arc` and returns.
    pub fn with<T>(&self, tx: &Tx, record: &SessionRecord, read: impl FnOnce(&Arc<Session>) -> Result<T>) -> Result<T> {
        self.with_loaded(tx, record, Interest::Watched, |loaded| read(&loaded.session))
    }

    /// For a session that is only consulted about another, which must not be pushed out by it.
    pub fn consult<T>(&self, tx: &Tx, record: &SessionRecord, read: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        self.with_loaded(tx, record, Interest::Consulted, |loaded| read(&loaded.session))
    }

    /// `read` also gets the place of the first turn that may have changed after a revision, which is negative the first
    /// time. A session that came whole is not kept for this alone, since it would push out those that are being watched.
    pub fn with_changes_since<T>(
        &self,
        tx: &Tx,
        record: &SessionRecord,
        revision: i64,
        read: impl FnOnce(&Session, usize) -> T,
    ) -> Result<T> {
        let read_changes = |loaded: &LoadedSession| {
            Ok(read(&loaded.session, loaded.turn_revisions.partition_point(|made_at| *made_at <= revision)))
        };
        let is_kept = self.entries.lock().iter().any(|entry| entry.key == record.key);
        // A session of spans ends with each of its traces, and goes on with the next.
        let is_growing = record.ended_at.is_none() || revision >= 0;
        if is_kept || is_growing {
            self.with_loaded(tx, record, Interest::Consulted, read_changes)
        } else {
            read_changes(&LoadedSession::load(tx, record)?)
        }
    }

    fn with_loaded<T>(
        &self,
        tx: &Tx,
        record: &SessionRecord,
        interest: Interest,
        read: impl FnOnce(&LoadedSession) -> Result<T>,
    ) -> Result<T> {
        let entry = self.entry(record, interest);
        let mut slot = entry.lock();
        // Taken out, so that an error or a panic leaves nothing half changed.
        let loaded = match slot.take().filter(|loaded| loaded.can_catch_up(record)) {
            Some(loaded) => loaded.catch_up(tx, record)?,
            None => LoadedSession::load(tx, record)?,
        };
        read(slot.insert(loaded))
    }

    pub fn get(&self, tx: &Tx, record: &SessionRecord) -> Result<Arc<Session>> {
        self.with(tx, record, |session| Ok(session.clone()))
    }

    pub fn forget(&self, key: i64) {
        self.entries.lock().retain(|entry| entry.key != key);
    }

    fn entry(&self, record: &SessionRecord, interest: Interest) -> Arc<Mutex<Option<LoadedSession>>> {
        let mut entries = self.entries.lock();
        let watched = entries.pop_front_if(|first| interest == Interest::Consulted && first.key != record.key);
        let known = entries.iter().position(|entry| entry.key == record.key).and_then(|place| entries.remove(place));
        let loaded = known.map(|entry| entry.loaded).unwrap_or_default();
        while entries.len() >= MAX_SESSIONS || entries.iter().map(|entry| entry.events).sum::<i64>() > MAX_EVENTS {
            entries.pop_back();
        }
        entries.push_front(CacheEntry { key: record.key, events: record.events, loaded: loaded.clone() });
        watched.into_iter().for_each(|watched| entries.push_front(watched));
        loaded
    }
}

impl LoadedSession {
    fn load(tx: &Tx, record: &SessionRecord) -> Result<LoadedSession> {
        let session = Arc::new(load_session(tx, record)?);
        let turn_revisions = vec![record.revision; session.turn_count()];
        Ok(LoadedSession { session, revision: record.revision, is_acp: record.framework == ACP, turn_revisions })
    }

    fn can_catch_up(&self, record: &SessionRecord) -> bool {
        self.revision >= record.last_removal && self.is_acp == (record.framework == ACP)
    }

    fn catch_up(mut self, tx: &Tx, record: &SessionRecord) -> Result<LoadedSession> {
        if self.revision >= record.revision {
            return Ok(self);
        }
        let mut steps = Vec::new();
        // A part of a step cannot be taken back out of it, and must not replace a step that was stored whole.
        let mut must_reload = false;
        read_events(tx, record, self.revision, &mut |step, is_new| {
            must_reload |= !is_new || step.source == crate::session::StepSource::Wire;
            steps.push(step);
        })?;
        if must_reload {
            drop((self, steps));
            return LoadedSession::load(tx, record);
        }
        tx.steps_since(record, self.revision, &mut |step| steps.push(step))?;
        self.turn_revisions.truncate(self.session.turns_untouched_by(&steps));
        Arc::make_mut(&mut self.session).add(steps);
        self.turn_revisions.resize(self.session.turn_count(), record.revision);
        self.revision = record.revision;
        Ok(self)
    }
}

/// Reads a session without keeping it.
pub fn load_session(tx: &Tx, record: &SessionRecord) -> Result<Session> {
    let mut joiner = Joiner::default();
    // An import brings both events and steps. A call whose step is stored has its real usage reports stored with it.
    let mut reports_by_call = BTreeMap::new();
    read_events(tx, record, 0, &mut |step, _| match (&step.kind, &step.parent) {
        (StepKind::UsageReport(_), Some(call)) => _ = reports_by_call.insert(call.clone(), step),
        _ => joiner.push(step),
    })?;
    tx.steps_since(record, 0, &mut |step| {
        reports_by_call.remove(&step.id);
        joiner.push(step);
    })?;
    reports_by_call.into_values().for_each(|report| joiner.push(report));
    Ok(Session::new(joiner, record.framework == ACP))
}

/// Reads the events that have no stored step and changed after a revision. `each` also learns whether one is new since.
fn read_events(tx: &Tx, record: &SessionRecord, revision: i64, each: &mut dyn FnMut(Step, bool)) -> Result<()> {
    if record.all_events_have_steps {
        return Ok(());
    }
    tx.events_without_steps(record, revision, &mut |event| {
        let head = EventMembers::parse(event.head);
        let step = match head.needs_body() {
            true => EventMembers::parse(&event.whole()?).to_step(event.time, event.sequence),
            false => head.to_step(event.time, event.sequence),
        };
        let report = step.as_ref().and_then(|step| head.usage_report(step));
        step.into_iter().chain(report).for_each(|step| each(step, event.born > revision));
        Ok(())
    })
}
