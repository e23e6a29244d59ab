//! The database that the tools answer from. Nothing is opened or read until a tool is called, so the server starts at
//! once, and costs nothing in the many conversations that never ask it.

use crate::debugger::cache::SessionCache;
use crate::debugger::catch_up::{CatchUp, LocalSources};
use crate::debugger::problem::{Problem, Result, catching_panics};
use crate::debugger::store::Store;
use parking_lot::Mutex;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

/// How long a call waits for new tapes to be read. Clients commonly give up on a call after a minute.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Recordings {
    open_store: Box<dyn Fn() -> Result<Store>>,
    sources: LocalSources,
    patience: Duration,
    opened: Option<OpenRecordings>,
}

struct OpenRecordings {
    store: Arc<Store>,
    cache: SessionCache,
    /// To the thread that reads new tapes. Each request brings the channel for its outcome.
    requests: Sender<Sender<Result<()>>>,
    /// How far that thread is, in words.
    progress: Arc<Mutex<String>>,
}

/// What one call answers from.
pub struct ToolContext<'a> {
    pub store: &'a Store,
    pub cache: &'a SessionCache,
    pub tape_folder: &'a Path,
    /// Says so if new tapes are still being read.
    pub warning: Option<String>,
}

impl Recordings {
    pub fn new(open_store: Box<dyn Fn() -> Result<Store>>, sources: LocalSources) -> Recordings {
        Recordings { open_store, sources, patience: PATIENCE, opened: None }
    }

    /// Has what is new read first. If that takes too long, it goes on while the call is answered.
    pub(super) fn caught_up(&mut self) -> Result<ToolContext<'_>> {
        let opened = match self.opened.take() {
            Some(opened) => opened,
            None => OpenRecordings::new((self.open_store)()?, self.sources.clone())?,
        };
        let OpenRecordings { store, cache, requests, progress } = self.opened.insert(opened);
        let (request, outcome) = mpsc::channel();
        // If the thread has gone, so has the request, which the wait then finds.
        let _ = requests.send(request);
        let warning = match outcome.recv_timeout(self.patience) {
            Ok(outcome) => outcome.map(|()| None)?,
            Err(RecvTimeoutError::Timeout) => Some(format!(
                "This answer may lack the newest sessions, which are still being read{}. Call again for all of them.",
                progress.lock()
            )),
            Err(RecvTimeoutError::Disconnected) => return Err(Problem::new(500, "the reading of tapes has stopped")),
        };
        Ok(ToolContext { store, cache, tape_folder: &self.sources.tape_folder, warning })
    }
}

impl OpenRecordings {
    fn new(store: Store, sources: LocalSources) -> Result<OpenRecordings> {
        let (store, progress) = (Arc::new(store), Arc::new(Mutex::new(String::new())));
        let (requests, waiting) = mpsc::channel::<Sender<Result<()>>>();
        let (for_reading, to_report) = (store.clone(), progress.clone());
        let read_on_request = move || {
            let mut catch_up = CatchUp::new(&for_reading, &sources);
            let mut report = |what: &str, done, all| *to_report.lock() = format!(" ({what}: {done} of {all})");
            for request in waiting {
                to_report.lock().clear();
                // The call that asked may have stopped waiting.
                let _ = request.send(catching_panics(|| catch_up.run(&mut report)));
            }
        };
        let spawned = std::thread::Builder::new().name("tapes".into()).spawn(read_on_request);
        spawned.map_err(|error| Problem::new(503, format!("cannot start reading tapes: {error}")))?;
        Ok(OpenRecordings { store, cache: SessionCache::default(), requests, progress })
    }
}

#[cfg(test)]
mod tests {
    use super::super::tools::McpTool;
    use super::*;
    use crate::agent_log::LogPlaces;
    use serde_json::{Map, Value};

    #[test]
    fn an_answer_that_cannot_wait_for_the_tapes_says_so() {
        let folder = tempfile::tempdir().unwrap();
        let (database, tapes) = (folder.path().join("db"), folder.path().join("tapes"));
        let sources = LocalSources { tape_folder: tapes.clone(), agent_logs: LogPlaces::Nowhere, history: None };
        let mut recordings = Recordings::new(Box::new(move || Store::sqlite(&database)), sources);
        recordings.caught_up().unwrap();
        let store = recordings.opened.as_ref().unwrap().store.clone();
        std::fs::create_dir(&tapes).unwrap();
        std::fs::copy("fixtures/real/claude-tools.jsonl", tapes.join("new.jsonl")).unwrap();
        let mut list = |patience| {
            recordings.patience = patience;
            let tool = McpTool::ALL.iter().find(|tool| tool.name == "list_sessions").unwrap();
            tool.call(&mut recordings, &Map::new()).map(|text| serde_json::from_str::<Value>(&text).unwrap())
        };

        // While this write lasts, the tape cannot be stored.
        let early = store.write(|_| list(Duration::ZERO)).unwrap();
        assert!(early["total"] == 0 && early["warning"].as_str().unwrap().contains("still being read"), "{early}");
        let later = list(Duration::from_secs(60)).unwrap();
        assert!(later["total"] == 1 && later["warning"].is_null(), "{later}");
    }
}
