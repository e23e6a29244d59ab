//! The headings that the terminal and Markdown share.

use crate::acp::Peer;
use crate::cli::commands::tape_turns::TapeTurns;
use crate::platform;
use crate::session::summary::dotted;
use crate::session::text::{count, duration};
use crate::session::{Finding, Totals, Turn};
use crate::tape::{Header, LogClock, LogSource};
use crate::wire::Micros;

pub fn peers(tape: &mut TapeTurns) -> String {
    let peers = tape.collector().peers.clone();
    let named = |peer: &Peer| {
        let name = peer.name.clone()?;
        Some(peer.version.as_ref().map_or(name.clone(), |version| format!("{name} {version}")))
    };
    let command = Some(tape.reader.header.command.join(" ")).filter(|command| !command.is_empty());
    dotted([
        // First, since a narrow terminal cuts the end.
        tape.live.then(|| "live".into()),
        named(&peers.agent).or(command).or(Some("an unnamed agent".into())),
        named(&peers.client),
        peers.protocol.map(|version| format!("ACP v{version}")),
        tape.reader.knows_start().then(|| started(&tape.reader.header)),
        tape.reader.header.log.as_ref().map(LogSource::label),
    ])
}

/// A log's time that has no zone is given back as the log has it.
fn started(header: &Header) -> String {
    let seconds = (header.identity.started / 1_000_000) as i64;
    let has_zone = header.log.as_ref().is_none_or(|log| log.clock != LogClock::Local);
    let (offset, zone) = if has_zone { (0, " UTC") } else { (platform::utc_offset(seconds), "") };
    let time = chrono::DateTime::from_timestamp(seconds + offset, 0).unwrap_or_default();
    format!("{}{zone}", time.naive_utc())
}

pub fn heading(turn: &Turn, now: Micros) -> String {
    let (Some(number), Some(prompt), Some(details)) = (turn.number, turn.root(), turn.details()) else {
        let opens = turn.listed_steps().next().is_some_and(|first| first.name == "initialize");
        return if opens { "Start-up" } else { "Outside turns" }.into();
    };
    let reason = details.stop_reason.as_ref().filter(|reason| *reason != "end_turn" && *reason != prompt.status());
    let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    dotted([Some(format!("Turn {number} · {}{reason}", prompt.status())), prompt.known_duration(now).map(duration)])
}

/// Only a tape of several turns has totals.
pub fn totals_heading(totals: &Totals) -> Option<String> {
    let time = totals.time().map(|split| duration(split.whole()));
    (totals.turns > 1).then(|| dotted([Some(format!("All {}", count(totals.turns, "turn"))), time]))
}

/// Each session numbers its own turns, so a turn names its session when that is not the one before it.
#[derive(Default)]
pub struct SessionChanges {
    last: Option<String>,
}

impl SessionChanges {
    pub fn suffix(&mut self, turn: &Turn) -> Option<String> {
        let session = turn.root()?.session.clone()?;
        let suffix = format!(" · session {session}");
        self.last.replace(session.clone()).filter(|last| *last != session).map(|_| suffix)
    }
}

/// Where to look: "turn 2, #22 #29".
pub fn citation(finding: &Finding) -> String {
    let records =
        Vec::from_iter(finding.evidence.iter().take(5).map(|evidence| format!("#{}", evidence.at.record))).join(" ");
    finding.turn.map(|turn| format!("turn {turn}, ")).unwrap_or_default() + &records
}
