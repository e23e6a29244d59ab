//! What the findings about a connection's end need to remember until it comes.

use crate::conversation::{Fault, Outcome};
use crate::session::{ConnectionEnd, Step, StepKind, Turn};
use crate::wire::Side;

const MAX_LEFT_OPEN: usize = 100;

#[derive(Clone, Default)]
pub struct ConnectionLog {
    /// Requests and turns with no answer, and the calls that those turns left open.
    pub left_open: Vec<Step>,
    /// The agent's last line, if that broke off.
    torn_line: Option<Step>,
}

impl ConnectionLog {
    /// Returns the connection's end, if that is among the turn's steps.
    pub fn note<'a>(&mut self, turn: &'a Turn) -> Option<(&'a Step, &'a ConnectionEnd)> {
        let was_answered = turn.root().is_none_or(|root| root.outcome() != Some(Outcome::Unfinished));
        let mut end = None;
        for step in &turn.steps {
            match &step.kind {
                StepKind::ConnectionEnd(ending) => end = Some((step, &**ending)),
                StepKind::Fault { from: Side::Agent, fault: Fault::Noise | Fault::TornLine } => {
                    self.torn_line = step.title.starts_with(r#"{"jsonrpc""#).then(|| step.clone());
                }
                StepKind::TurnEnd => {}
                // Some agents never report a call's end, and yet answer the prompt.
                _ if asker(step).is_none() && was_answered => {}
                _ if step.outcome() == Some(Outcome::Unfinished) && self.left_open.len() < MAX_LEFT_OPEN => {
                    self.left_open.push(step.clone());
                }
                _ => {}
            }
        }
        end
    }

    /// The first thing that the agent still owed the client.
    pub fn owed(&self) -> Option<&Step> {
        self.left_open.iter().find(|open| asker(open) == Some(Side::Client))
    }

    /// How the agent crashed, to follow "The agent". Nothing if it did not.
    pub fn crash(&self, step: &Step, end: &ConnectionEnd) -> Option<String> {
        let owed_something = self.owed().is_some();
        let is_last_line = |torn: &Step| torn.start.record + 2 >= step.start.record;
        match end.ending.exit_code {
            _ if end.ending.signal.is_some() || end.session_was_idle => None,
            Some(code @ 129..160) => Some(format!("was killed by signal {}", code - 128)),
            Some(code) if code != 0 || owed_something && !end.ending.input_ended => {
                Some(format!("exited with status {code}"))
            }
            None if owed_something && self.torn_line.as_ref().is_some_and(is_last_line) => {
                Some("broke off in the middle of a line".into())
            }
            _ => None,
        }
    }
}

/// Who sent the request that this step is, if it is one.
pub fn asker(step: &Step) -> Option<Side> {
    match &step.kind {
        StepKind::Turn(_) => Some(Side::Client),
        StepKind::Request(from) => Some(*from),
        StepKind::ToolCall(call) if call.by_client => Some(Side::Agent),
        StepKind::Permission(_) => Some(Side::Agent),
        _ => None,
    }
}

pub fn describe_request(step: &Step) -> String {
    match step.kind {
        StepKind::Turn(_) => format!("the prompt of turn {}", step.turn.unwrap_or(0)),
        StepKind::Permission(_) if !step.title.is_empty() => format!("the {} request for “{}”", step.name, step.title),
        _ => step.quoted(),
    }
}
