//! The product's observer: scrubs each record, tapes it, and exports what the core makes of it.

use super::{Cue, Needs, Observer};
use crate::conversation::{self, Conversation};
use crate::log;
use crate::otlp::{self, Exporter, Patience, Settings};
use crate::privacy::{PrivacyLevel, Scrubber};
#[cfg(feature = "snapshots")]
use crate::snapshot::SnapshotRecorder;
use crate::tape::{Header, Recorder};
use crate::telemetry::Telemetry;
use crate::wire::{Entry, Loss, Micros, Record, Side};
use std::path::PathBuf;
use std::time::Instant;

/// What the command line asks of a live connection.
pub struct Tracing {
    pub header: Header,
    pub level: PrivacyLevel,
    pub export: otlp::Flags,
    pub tape_folder: Option<PathBuf>,
    pub max_tape_size: u64,
    /// Needs a tape.
    pub snapshots: bool,
    #[cfg(feature = "guards")]
    pub guarding: Option<super::Guarding>,
}

impl Tracing {
    pub fn needs(&self) -> Needs {
        let whole_strings = self.tape_folder.is_some() || self.level.content;
        // Two results may differ only near their ends.
        #[cfg(feature = "guards")]
        let whole_strings =
            whole_strings || self.guarding.as_ref().is_some_and(|it| it.settings.limits.repeats.is_some());
        Needs { stderr: self.tape_folder.is_some(), whole_strings }
    }
}

pub struct Tracer {
    scrubber: Scrubber,
    tape: Option<Recorder>,
    conversation: Conversation<Telemetry<Exporter>>,
    #[cfg(feature = "snapshots")]
    snapshots: Option<SnapshotRecorder>,
    #[cfg(feature = "guards")]
    guards: Option<super::guarded::LiveGuards>,
}

impl Tracer {
    #[cfg_attr(not(feature = "snapshots"), expect(unused_variables))]
    pub fn new(tracing: Tracing) -> Tracer {
        let Tracing { mut header, level, export, tape_folder, max_tape_size, snapshots, .. } = tracing;
        let settings = Settings::from_environment(&export);
        header.resource = settings.resource.clone();
        let scrubber = header.prepare_to_record();
        settings.warnings.iter().for_each(|warning| log::say(warning));
        let exporter = Exporter::new(settings, &header.identity, header.host.as_deref(), Patience::Live);
        let options = conversation::Options::new(level.content, header.basis);
        Tracer {
            scrubber,
            #[cfg(feature = "guards")]
            guards: tracing.guarding.map(|guarding| guarding.start(&header)),
            #[cfg(feature = "snapshots")]
            snapshots: (tape_folder.clone().filter(|_| snapshots))
                .map(|folder| SnapshotRecorder::new(folder, crate::wire::to_hex(&header.identity.id.0))),
            tape: tape_folder.map(|folder| Recorder::start(&folder, &header, max_tape_size)),
            conversation: Conversation::new(options, Telemetry::new(header.identity, level, exporter)),
        }
    }

    /// Sends the metrics if they are due, or in any case if `now`.
    fn send_metrics(&mut self, now: bool) -> Option<Instant> {
        let telemetry = self.conversation.listener();
        log::take_losses().for_each(|(why, count)| telemetry.metrics.dropped(why, count));
        telemetry.sink.metrics(&mut telemetry.metrics, now)
    }
}

#[cfg(feature = "snapshots")]
impl Tracer {
    fn tape_snapshots(&mut self, snapshots: Vec<crate::wire::Snapshot>) {
        let Some(tape) = &mut self.tape else { return };
        for snapshot in snapshots {
            // With the last record's time, it moves the end of nothing.
            let record = Record { t: self.conversation.now().t, entry: Entry::Snapshot(&snapshot) };
            self.scrubber.record(record, |record, _| tape.write(record));
        }
    }

    fn cue_snapshots(&mut self, cue: Cue) {
        let Some(snapshots) = &mut self.snapshots else { return };
        if !matches!(cue, Cue::InputLongEnded) {
            snapshots.close();
        }
        if let Cue::Finish(deadline) = cue {
            // We may be killed while we wait. A quarter of the time is left for the tape and the export.
            self.tape.iter_mut().for_each(Recorder::flush);
            let last = snapshots.finish(deadline - deadline.saturating_duration_since(Instant::now()) / 4);
            self.tape_snapshots(last);
        }
    }
}

impl Observer for Tracer {
    #[cfg(feature = "snapshots")]
    fn start(&mut self, mark: Box<dyn Fn() + Send>) {
        if let Some(snapshots) = &mut self.snapshots {
            snapshots.start(mark);
        }
    }

    #[cfg(feature = "snapshots")]
    fn reach_mark(&mut self) {
        let ready = self.snapshots.as_mut().map(SnapshotRecorder::reach_mark);
        self.tape_snapshots(ready.unwrap_or_default());
    }

    fn record(&mut self, record: Record) {
        // The core must not count these lines either: span ids come from record numbers, and the tape's must match.
        if self.tape.as_ref().is_some_and(|tape| tape.is_stderr_flood(&record.entry)) {
            return log::count_lost(Loss::StderrFlood, 1);
        }
        self.scrubber.record(record, |record, text| {
            if let Some(tape) = &mut self.tape {
                tape.write(record);
            }
            self.conversation.feed(record, text);
            #[cfg(feature = "guards")]
            if let Some(live) = &mut self.guards {
                live.guards.feed(record, text);
            }
            #[cfg(feature = "snapshots")]
            if let Some(snapshots) = &mut self.snapshots {
                snapshots.feed(record, text);
            }
        });
        if matches!(record.entry, Entry::Eof(Side::Client) | Entry::Signal(_)) {
            self.conversation.listener().sink.hurry();
        }
    }

    fn cue(&mut self, cue: Cue, t: Micros) {
        match cue {
            Cue::InputLongEnded => self.conversation.close_connection(t),
            Cue::LongSignalled => self.conversation.close(t),
            // At the last record, as a reading of the tape will.
            Cue::Finish(_) => self.conversation.close(0),
        }
        self.conversation.listener().sink.hurry();
        #[cfg(feature = "guards")]
        if let (Cue::Finish(deadline), Some(live)) = (cue, &mut self.guards) {
            // A quarter of the time, so that the tape and the export keep theirs.
            live.guards.finish(Instant::now() + deadline.saturating_duration_since(Instant::now()) / 4);
        }
        #[cfg(feature = "snapshots")]
        self.cue_snapshots(cue);
        if let (Cue::Finish(deadline), Some(tape)) = (cue, &mut self.tape) {
            // Half the time, so that what a stalled disk lost can still be exported.
            tape.finish(deadline - deadline.saturating_duration_since(Instant::now()) / 2);
        }
        self.send_metrics(true);
        if let Cue::Finish(deadline) = cue {
            self.conversation.listener().sink.finish(Some(deadline));
        }
    }

    fn rest(&mut self) -> Option<Instant> {
        self.tape.iter_mut().for_each(Recorder::flush);
        let wake_at = self.send_metrics(false);
        #[cfg(feature = "guards")]
        let wake_at = self.guards.as_mut().and_then(|live| live.act()).into_iter().chain(wake_at).min();
        wake_at
    }
}
