//! `--agent-history`: finds the agents' logs that are new or have changed, and reads them into the store.

use super::follow::complain;
use super::history_session::PreparedSession;
use crate::agent_log::history::{ListedLog, LoggedSession, list_logs};
use crate::agent_log::{LogKeeper, LogPlaces};
use crate::debugger::problem::{Result, catching_panics, report};
use crate::debugger::store::{ReadLog, Store};
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// One transaction takes sessions until they have this many steps.
const STEPS_AT_ONCE: usize = 1000;

/// How much of a session is stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// All that totals and findings need.
    Steps,
    /// Also the whole texts and their search terms, which take several times as long.
    Events,
}

/// Stores each session whose logs have changed. `progress` hears how many are done, and of how many.
pub fn read_agent_history(
    places: &LogPlaces,
    depth: Depth,
    store: &Store,
    progress: &mut dyn FnMut(usize, usize),
) -> Result<()> {
    HistoryImport { places, store, unreadable: HashMap::new() }.catch_up(depth, progress)
}

/// Runs for as long as the process lives. All the sessions are listed first, and then get their texts.
pub fn follow_agent_history(places: &LogPlaces, store: &Store) {
    let mut import = HistoryImport { places, store, unreadable: HashMap::new() };
    let mut catch_up = |depth| {
        if let Err(problem) = import.catch_up(depth, &mut |_, _| {}) {
            report(&format!("the agents' history cannot be stored: {problem}"));
        }
    };
    catch_up(Depth::Steps);
    loop {
        let began = Instant::now();
        catch_up(Depth::Events);
        // A session is read whole when it grows, so the pause keeps a long one from taking much of a core.
        std::thread::sleep((20 * began.elapsed()).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }
}

struct HistoryImport<'a> {
    places: &'a LogPlaces,
    store: &'a Store,
    /// The stamp that each had when it was named, so that it is named once.
    unreadable: HashMap<PathBuf, String>,
}

struct SessionLogs {
    keeper: LogKeeper,
    id: String,
    logs: Vec<ListedLog>,
    has_changed: bool,
    lacks_events: bool,
}

struct PendingSession<'a> {
    found: &'a SessionLogs,
    prepared: PreparedSession,
}

impl HistoryImport<'_> {
    fn catch_up(&mut self, depth: Depth, progress: &mut dyn FnMut(usize, usize)) -> Result<()> {
        let mut due = self.sessions()?;
        due.retain(|session| session.has_changed || session.lacks_events && depth == Depth::Events);
        let (mut pending, mut steps) = (Vec::new(), 0);
        for (done, found) in due.iter().enumerate() {
            progress(done, due.len());
            match catching_panics(|| self.prepare(found, depth)) {
                Ok(Some(prepared)) => {
                    steps += prepared.step_count() + 1;
                    pending.push(PendingSession { found, prepared });
                }
                Ok(None) => {}
                Err(problem) => self.name_unreadable(&found.logs[0], problem),
            }
            if steps >= STEPS_AT_ONCE {
                self.save(std::mem::take(&mut pending), depth)?;
                steps = 0;
            }
        }
        self.save(pending, depth)
    }

    fn sessions(&mut self) -> Result<Vec<SessionLogs>> {
        let read = self.store.read(|tx| tx.read_logs())?;
        let read: HashMap<&str, &ReadLog> = read.iter().map(|log| (log.path.as_str(), log)).collect();
        let (logs, mut sessions) = (list_logs(self.places), BTreeMap::new());
        for log in &logs {
            let known = read.get(&*log.path.to_string_lossy()).filter(|known| known.stamp == log.stamp);
            let Some(id) = known.map(|known| known.session.clone()).or_else(|| log.session(&logs)) else {
                self.name_unreadable(log, "its first line cannot be read, or names no session");
                continue;
            };
            let id = crate::log::printable(&id);
            let session = sessions.entry((log.keeper.name(), id.clone())).or_insert_with(|| SessionLogs {
                keeper: log.keeper,
                id,
                logs: Vec::new(),
                has_changed: false,
                lacks_events: false,
            });
            session.logs.push(log.clone());
            session.has_changed |= known.is_none();
            session.lacks_events |= known.is_some_and(|known| !known.has_events);
        }
        Ok(sessions.into_values().collect())
    }

    /// Nothing if one of its logs cannot be read. What is stored of the session then stays.
    fn prepare(&mut self, found: &SessionLogs, depth: Depth) -> Result<Option<PreparedSession>> {
        match LoggedSession::read(found.keeper, &found.id, &found.logs) {
            Ok(session) => {
                for path in &session.damaged_files {
                    complain(path, "a damaged line was skipped");
                }
                if found.has_changed && session.lacks_tokens() {
                    complain(&found.logs[0].path, "it has no token counts that can be read, so totals lack them");
                }
                let may_be_running = found.logs.iter().any(|log| log.is_recent);
                PreparedSession::new(&session, may_be_running, depth).map(Some)
            }
            Err(unreadable) => {
                for log in found.logs.iter().filter(|log| log.path == unreadable.path) {
                    self.name_unreadable(log, &unreadable.error);
                }
                Ok(None)
            }
        }
    }

    fn name_unreadable(&mut self, log: &ListedLog, why: impl std::fmt::Display) {
        if self.unreadable.insert(log.path.clone(), log.stamp.clone()).as_ref() != Some(&log.stamp) {
            complain(&log.path, format_args!("skipped: {why}"));
        }
    }

    fn save(&self, pending: Vec<PendingSession>, depth: Depth) -> Result<()> {
        if pending.is_empty() {
            return Ok(());
        }
        self.store.write(|tx| {
            for PendingSession { found, prepared } in pending {
                prepared.save(tx, found.has_changed)?;
                for log in &found.logs {
                    tx.save_read_log(&ReadLog {
                        path: log.path.to_string_lossy().into(),
                        session: found.id.clone(),
                        stamp: log.stamp.clone(),
                        has_events: depth == Depth::Events,
                    })?;
                }
            }
            Ok(())
        })
    }
}
