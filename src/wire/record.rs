//! What can happen on a connection: the one input of the core, live or from a tape.

use super::Snapshot;
use serde::{Deserialize, Serialize};

/// Microseconds since the connection began.
pub type Micros = u64;

/// To the nearest millisecond, as every figure is shown.
pub fn millis(time: Micros) -> u64 {
    time.saturating_add(500) / 1000
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Client,
    Agent,
}

impl Side {
    pub fn name(self) -> &'static str {
        match self {
            Side::Client => "client",
            Side::Agent => "agent",
        }
    }

    pub fn other(self) -> Side {
        match self {
            Side::Client => Side::Agent,
            Side::Agent => Side::Client,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record<'a> {
    pub t: Micros,
    pub entry: Entry<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry<'a> {
    /// A line without its LF. `eol` is false for a last line that had none.
    Line {
        from: Side,
        bytes: &'a [u8],
        eol: bool,
    },
    Stderr {
        bytes: &'a [u8],
        eol: bool,
    },
    /// That side closed its output.
    Eof(Side),
    /// A signal was sent to the agent.
    Signal(i32),
    /// The agent's status as a shell reports it.
    Exit(i32),
    /// Stands for `count` records, so that those after it keep their numbers.
    Lost {
        why: Loss,
        count: u64,
    },
    /// It takes no record number, so a reader that skips it numbers the rest as we do.
    Snapshot(&'a Snapshot),
    /// Another tool's log goes on with a new connection, and tells no more of what is open. It takes no number either.
    Restart,
}

impl Entry<'_> {
    /// Where it came from, and what it says. `line` is the text of one that is a line.
    pub fn describe(&self, line: &str) -> (&'static str, String) {
        match self {
            Entry::Line { from, .. } => (from.name(), line.into()),
            Entry::Stderr { .. } => ("stderr", line.into()),
            Entry::Eof(side) => ("eof", side.name().into()),
            Entry::Signal(signal) => ("signal", signal.to_string()),
            Entry::Exit(status) => ("exit", status.to_string()),
            Entry::Lost { why, count } => ("lost", format!("{count} {}", why.explain())),
            Entry::Snapshot(snapshot) => ("snapshot", format!("of the files after #{}", snapshot.record)),
            Entry::Restart => ("restart", "a new connection begins".into()),
        }
    }

    /// How many record numbers this takes up.
    pub fn weight(&self) -> u64 {
        match self {
            Entry::Lost { count, .. } => *count,
            Entry::Snapshot(_) | Entry::Restart => 0,
            _ => 1,
        }
    }
}

/// Why something was forwarded but not observed, or observed but not kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    LineTooLong,
    LineTooDeep,
    ObserverBehind,
    TooManyOpen,
    TapeUnwritable,
    TapeDamaged,
    ExportBacklog,
    ExportRefused,
    StderrFlood,
    TapeFull,
}

impl Loss {
    pub const ALL: [Loss; 10] = [
        Loss::LineTooLong,
        Loss::LineTooDeep,
        Loss::ObserverBehind,
        Loss::TooManyOpen,
        Loss::TapeUnwritable,
        Loss::TapeDamaged,
        Loss::ExportBacklog,
        Loss::ExportRefused,
        Loss::StderrFlood,
        Loss::TapeFull,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Loss::LineTooLong => "line_too_long",
            Loss::LineTooDeep => "line_too_deep",
            Loss::ObserverBehind => "observer_behind",
            Loss::TooManyOpen => "too_many_open",
            Loss::TapeUnwritable => "tape_unwritable",
            Loss::TapeDamaged => "tape_damaged",
            Loss::ExportBacklog => "export_backlog",
            Loss::ExportRefused => "export_refused",
            Loss::StderrFlood => "stderr_flood",
            Loss::TapeFull => "tape_full",
        }
    }

    /// What was lost, to follow a count.
    pub fn explain(self) -> &'static str {
        match self {
            Loss::LineTooLong => "line(s) over 64 MiB were forwarded but not observed",
            Loss::LineTooDeep => "line(s) nested over 128 deep were forwarded but not observed",
            Loss::ObserverBehind => "line(s) were forwarded but not observed, because the observer fell behind",
            Loss::TooManyOpen => "open turn(s), tool(s) or request(s) were closed early, because 10,000 were open",
            Loss::TapeUnwritable => "record(s) are missing from the tape, because it could not be written in time",
            Loss::TapeDamaged => "line(s) of the tape are damaged",
            Loss::ExportBacklog => "span(s) were dropped, because the collector did not take them in time",
            Loss::ExportRefused => "span(s) were refused by the collector",
            Loss::StderrFlood => {
                "line(s) of stderr and all later ones are not taped: it took a tenth of --max-tape-size"
            }
            Loss::TapeFull => "line(s) and all later ones are not taped: the tape reached --max-tape-size",
        }
    }
}
