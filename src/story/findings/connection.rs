//! Requests that failed or were never answered, a crash, and faults in the protocol.

use super::{Cause, Finding, Findings, saying};
use crate::acp;
use crate::conversation::{Ending, Fault, Outcome};
use crate::story::words::{count, duration};
use crate::story::{About, Row};
use crate::wire::{Loss, Side};
use std::collections::VecDeque;

const STDERR_LINES: usize = 50;
const MAX_LEFT_OPEN: usize = 100;

#[derive(Default)]
pub struct Memory {
    stderr: VecDeque<Row>,
    /// Requests and turns with no answer, and the calls that those turns left open.
    left_open: Vec<Row>,
    /// The agent's last line, if that broke off.
    torn: Option<Row>,
    /// Each kind of fault or loss has one finding: its name, its key, its first row and its count.
    tallies: Vec<(String, u64, Row, u64)>,
    /// The findings of requests that wanted a login, which a later success withdraws.
    needed_login: Vec<(String, u64)>,
}

impl Memory {
    pub fn note(&mut self, row: &Row) {
        let in_open_turn = || self.left_open.iter().any(|turn| turn.is_turn() && turn.turn == row.turn);
        match (&row.about, row.outcome()) {
            (About::Stderr, _) if !row.title.is_empty() => {
                self.stderr.truncate(STDERR_LINES - 1);
                self.stderr.push_front(row.clone());
            }
            (About::Fault(Side::Agent, Fault::Noise | Fault::TornLine), _) => {
                self.torn = row.title.starts_with(r#"{"jsonrpc""#).then(|| row.clone())
            }
            (About::Tool(_) | About::Subagent, Some(Outcome::Unfinished)) if !in_open_turn() => {}
            (_, Some(Outcome::Unfinished)) if self.left_open.len() < MAX_LEFT_OPEN => self.left_open.push(row.clone()),
            _ => {}
        }
    }

    /// The lines that speak of an error, the latest first, or else the last line.
    fn last_words(&self) -> Vec<Cause> {
        let alarming =
            Vec::from_iter(self.stderr.iter().filter(|line| crate::story::words::is_alarming(&line.title)).take(3));
        let lines = if alarming.is_empty() { Vec::from_iter(self.stderr.front()) } else { alarming };
        lines.iter().map(|line| line.cause(format!("Its stderr said “{}”.", line.title))).collect()
    }
}

impl Findings {
    pub(super) fn request(&mut self, row: &Row) {
        // Peers try extensions on each other, and "method not found" is the proper answer.
        let optional = row.error_code == Some(acp::METHOD_NOT_FOUND) && !row.name.starts_with("session/");
        if row.outcome() == Some(Outcome::Ok) {
            for (_, finding) in self.connection.needed_login.extract_if(.., |(method, _)| *method == row.name) {
                self.found.remove(&finding);
            }
        } else if row.outcome() == Some(Outcome::Error) && !optional {
            let code = row.error_code.map(|code| format!(" with error {code}")).unwrap_or_default();
            let finding = self.add(Finding::new(
                "request_failed",
                row,
                format!("{} failed{code}{}", row.quoted(), saying(&row.problem)),
            ));
            let of_login = finding.filter(|_| row.error_code == Some(acp::LOGIN_NEEDED));
            self.connection.needed_login.extend(of_login.map(|finding| (row.name.clone(), finding)));
        }
    }

    pub(super) fn fault(&mut self, row: &Row, from: Side, fault: Fault) {
        let what = match fault {
            Fault::Noise | Fault::TornLine => "other than JSON-RPC",
            Fault::JunkAroundMessage => "with junk around the message, which a strict peer cannot read",
            Fault::UnmatchedResponse => "answering no request",
        };
        self.tally("protocol_noise", [from.name(), what].concat(), row, 1, &|lines, first| {
            format!(
                "The {} wrote {} {what}, starting with “{}”.",
                from.name(),
                count(lines, "line"),
                acp::first_chars(&first.title, 80)
            )
        });
    }

    pub(super) fn lost(&mut self, row: &Row, why: Loss, lost: u64) {
        let message = |lost, _: &Row| format!("{lost} {}, so the rest may mislead.", why.explain());
        self.tally("records_lost", why.name().into(), row, lost, &message);
    }

    fn tally(&mut self, kind: &'static str, name: String, row: &Row, more: u64, message: &dyn Fn(u64, &Row) -> String) {
        let known = self.connection.tallies.iter().position(|(own, ..)| *own == name);
        let (_, earlier, first, total) =
            known.map_or((name.clone(), 0, row.clone(), 0), |at| self.connection.tallies.swap_remove(at));
        self.found.remove(&earlier);
        let finding = self.add_anyway(Finding::new(kind, &first, message(total + more, &first)));
        self.connection.tallies.push((name, finding, first, total + more));
    }

    pub(super) fn connection_ended(&mut self, row: &Row, ending: &Ending) {
        let owed = self.connection.left_open.iter().find(|open| asker(open) == Some(Side::Client));
        let end = row.end.map_or(0, |(end, _)| end.record);
        let torn = self.connection.torn.as_ref().filter(|torn| owed.is_some() && torn.start.record + 2 >= end);
        let how = match ending.exit_code {
            _ if ending.signal.is_some() => None,
            Some(code @ 129..160) => Some(format!("was killed by signal {}", code - 128)),
            Some(code) if code != 0 || owed.is_some() && !ending.input_ended => {
                Some(format!("exited with status {code}"))
            }
            Some(_) => None,
            None => torn.map(|_| "broke off in the middle of a line".into()),
        };
        let mut last = row.cause(String::new());
        last.evidence.record = end;
        if let Some(how) = &how {
            let when = owed.map(|open| format!(" during {}", subject(open))).unwrap_or_default();
            let causes = self.connection.last_words();
            let (message, turn) = (format!("The agent {how}{when}."), owed.and_then(|open| open.turn));
            self.add_anyway(Finding { kind: "agent_crashed", message, turn, evidence: vec![last.evidence], causes });
        }
        let message = match (&how, ending.signal) {
            (Some(how), _) => Some(format!("The agent {how}.")),
            _ if ending.input_ended => Some("The client closed the connection.".into()),
            (_, signal) => signal.map(|signal| format!("The agent was sent signal {signal}.")),
        };
        self.unanswered(message.map(|message| (Cause { message, ..last }, how.is_some())));
        self.connection = Memory::default();
    }

    /// `end` is what ended the connection, and whether that was a crash.
    pub(super) fn unanswered(&mut self, end: Option<(Cause, bool)>) {
        let left_open = std::mem::take(&mut self.connection.left_open);
        for (row, from) in left_open.iter().filter_map(|row| Some((row, asker(row)?))) {
            let message = format!(
                "The {} never answered {}, which was open for {}.",
                from.other().name(),
                subject(row),
                duration(row.duration(0))
            );
            let within = || left_open.iter().filter(|open| row.is_turn() && open.turn == row.turn && !open.is_turn());
            let waits = within().filter(|open| asker(open) == Some(Side::Agent));
            let waits =
                waits.map(|open| open.cause(format!("It was waiting for the client to answer {}.", subject(open))));
            let calls = within().filter(|open| asker(open).is_none());
            let calls = calls.map(|open| open.cause(format!("{} was still running.", open.quoted())));
            let ended =
                |crashed| end.iter().filter(move |(_, crash)| *crash == crashed).map(|(cause, _)| cause.clone());
            let causes = ended(true).chain(waits).chain(calls).chain(ended(false)).take(3).collect();
            self.add_anyway(Finding { causes, ..Finding::new("unanswered_request", row, message) });
        }
    }
}

fn asker(row: &Row) -> Option<Side> {
    match row.about {
        About::Turn(_) => Some(Side::Client),
        About::Request(from) => Some(from),
        About::ClientTool(_) | About::Ask(..) => Some(Side::Agent),
        _ => None,
    }
}

fn subject(row: &Row) -> String {
    match row.about {
        About::Turn(_) => format!("the prompt of turn {}", row.turn.unwrap_or(0)),
        About::Ask(..) if !row.title.is_empty() => format!("the {} request for “{}”", row.name, row.title),
        _ => row.quoted(),
    }
}
