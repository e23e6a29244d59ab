//! The observer's side of recording snapshots. It never waits, except at the exit.

use super::recorder_thread::{SnapshotProgress, SnapshotWorker};
use super::recorder_triggers::{SnapshotRequest, SnapshotTriggers};
use crate::conversation::{self, Conversation};
use crate::log;
use crate::wire::{Record, Snapshot};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Instant;

/// A request past this many is dropped, and the next snapshot covers its changes.
const MAX_WAITING: usize = 10_000;

struct WorkerChannels {
    requests: SyncSender<SnapshotRequest>,
    progress: Receiver<SnapshotProgress>,
}

pub struct SnapshotRecorder {
    tape_folder: PathBuf,
    tape_id: String,
    /// One of its own, since a session's folder is content, which the exported conversation may not keep.
    conversation: Conversation<SnapshotTriggers>,
    thread: Option<WorkerChannels>,
    /// Snapshots that the tape is still owed.
    owed: usize,
    /// The last record that had crossed the wire when a folder was last read.
    until: u64,
}

impl SnapshotRecorder {
    pub fn new(tape_folder: PathBuf, tape_id: String) -> SnapshotRecorder {
        // Any limit makes it keep the folder, and a small one makes it keep little else.
        let options = conversation::Options { content_limit: 256, ..conversation::Options::default() };
        let conversation = Conversation::new(options, SnapshotTriggers::default());
        SnapshotRecorder { tape_folder, tape_id, conversation, thread: None, owed: 0, until: 0 }
    }

    /// Each time that the thread calls `mark`, `reach_mark` must be called once, after `feed` has had all the records
    /// that had crossed the wire by then.
    pub fn start(&mut self, mark: Box<dyn Fn() + Send>) {
        let (requests, inbox) = mpsc::sync_channel(MAX_WAITING);
        let (report, progress) = mpsc::channel();
        let report = move |news| {
            let _ = report.send(news);
            mark();
        };
        let worker = SnapshotWorker::new(self.tape_folder.clone(), self.tape_id.clone(), Box::new(report));
        match std::thread::Builder::new().name("snapshots".into()).spawn(move || worker.run(inbox)) {
            Ok(_) => self.thread = Some(WorkerChannels { requests, progress }),
            Err(error) => log::say(&format!("no snapshots: cannot start a thread: {error}")),
        }
    }

    pub fn feed(&mut self, record: Record, text: &str) {
        self.conversation.feed(record, text);
        self.send_requests();
    }

    /// Asks for the last snapshot of each turn that will now never be answered.
    pub fn close(&mut self) {
        self.conversation.close(0);
        self.send_requests();
    }

    /// Returns the snapshots that are ready for the tape.
    pub fn reach_mark(&mut self) -> Vec<Snapshot> {
        let progress = self.thread.as_ref().and_then(|thread| thread.progress.try_recv().ok());
        progress.map(|progress| self.take_in(progress)).unwrap_or_default()
    }

    /// Returns those that are ready by the deadline. No record crosses the wire after this.
    pub fn finish(&mut self, deadline: Instant) -> Vec<Snapshot> {
        let mut snapshots = Vec::new();
        while self.owed > 0
            && let Some(thread) = &self.thread
        {
            let Ok(progress) = thread.progress.recv_timeout(deadline.saturating_duration_since(Instant::now())) else {
                log::say(&format!("the last {} snapshot(s) were not ready in time for the exit", self.owed));
                break;
            };
            snapshots.extend(self.take_in(progress));
        }
        snapshots
    }

    fn send_requests(&mut self) {
        for request in self.conversation.listener().requests.drain(..) {
            let is_for_tape = request.occasion.is_some();
            if self.thread.as_ref().is_some_and(|thread| thread.requests.try_send(request).is_ok()) && is_for_tape {
                self.owed += 1;
            }
        }
    }

    fn take_in(&mut self, progress: SnapshotProgress) -> Vec<Snapshot> {
        match progress {
            SnapshotProgress::FolderRead => {
                self.until = self.conversation.now().record;
                Vec::new()
            }
            SnapshotProgress::Answered { occasions, snapshots } => {
                self.owed -= occasions;
                snapshots.into_iter().map(|snapshot| Snapshot { until: self.until, ..snapshot }).collect()
            }
        }
    }
}
