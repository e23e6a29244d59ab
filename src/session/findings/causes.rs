//! What may have led to a failure. Causes come from names and order alone: they say where to look, and prove nothing.

use super::{Cause, Evidence};
use crate::acp::Answer;
use crate::session::{Step, StepKind, Turn};
use std::collections::VecDeque;

pub const MAX_CAUSES: usize = 3;
const REMEMBERED: usize = 256;

/// The edits and refusals so far, the latest first.
#[derive(Clone, Default)]
pub struct Suspects(VecDeque<Suspect>);

#[derive(Clone)]
struct Suspect {
    action: Action,
    session: Option<String>,
    turn: Option<u64>,
    evidence: Evidence,
}

#[derive(Clone, PartialEq)]
enum Action {
    Edit { path: String },
    Refusal { title: String },
}

/// How a suspect is tied to a failure, the strongest first.
#[derive(Clone, Copy)]
enum Tie {
    NamedByCall,
    NamedByOutput,
    EarlierInTurn,
}

impl Suspects {
    /// Takes each step as it ends.
    pub fn note(&mut self, step: &Step) {
        for change in step.changes() {
            self.remember(step, Action::Edit { path: change.path.clone() });
        }
        if step.permission().is_some_and(|asked| !asked.is_question && asked.answer == Some(Answer::Rejected)) {
            self.remember(step, Action::Refusal { title: step.title.clone() });
        }
    }

    fn remember(&mut self, step: &Step, action: Action) {
        self.0.retain(|known| known.action != action || known.session != step.session);
        self.0.truncate(REMEMBERED - 1);
        self.0.push_front(Suspect {
            action,
            session: step.session.clone(),
            turn: step.turn,
            evidence: step.evidence(),
        });
    }

    pub fn causes_of(&self, failed: &Step) -> Vec<Cause> {
        let mut causes: Vec<Cause> = Vec::new();
        // A step that ran beside the failed one may have ended first, though it began later.
        let came_before = |suspect: &&Suspect| suspect.session == failed.session && suspect.evidence.at <= failed.start;
        for tie in [Tie::NamedByCall, Tie::NamedByOutput, Tie::EarlierInTurn] {
            for suspect in self.0.iter().filter(came_before) {
                if causes.len() < MAX_CAUSES
                    && causes.iter().all(|known| known.evidence != suspect.evidence)
                    && let Some(message) = suspect.explain(failed, tie)
                {
                    causes.push(Cause { message, evidence: suspect.evidence.clone() });
                }
            }
        }
        causes
    }
}

impl Suspect {
    fn explain(&self, failed: &Step, tie: Tie) -> Option<String> {
        let command = failed.tool_call().and_then(|call| call.command.as_deref());
        let call = command.unwrap_or(&failed.title);
        let is_earlier_in_turn = self.turn == failed.turn && command.is_some();
        match (&self.action, tie) {
            (Action::Edit { path }, Tie::NamedByCall) => {
                names(call, path).then(|| format!("The last edit of {path}, which it names."))
            }
            (Action::Edit { path }, Tie::NamedByOutput) => {
                names(&failed.error, path).then(|| format!("The last edit of {path}, which its output names."))
            }
            (Action::Edit { path }, Tie::EarlierInTurn) => {
                is_earlier_in_turn.then(|| format!("The edit of {path}, earlier in the turn."))
            }
            (Action::Refusal { title }, Tie::NamedByCall) => {
                shared_path(title, call).map(|path| format!("The refusal of “{title}”, which also names {path}."))
            }
            (Action::Refusal { title }, Tie::NamedByOutput) => shared_path(title, &failed.error)
                .map(|path| format!("The refusal of “{title}”, since its output names {path}.")),
            (Action::Refusal { title }, Tie::EarlierInTurn) => {
                is_earlier_in_turn.then(|| format!("The refusal of “{title}”, earlier in the turn."))
            }
        }
    }
}

/// The steps that the agent named as the sources of this one.
pub fn stated_causes(failed: &Step) -> Vec<Cause> {
    let cause = |id: &String| Cause {
        message: "The agent named this step as a source.".into(),
        evidence: Evidence { step: id.clone(), at: failed.start },
    };
    failed.based_on.iter().filter(|id| **id != failed.id).take(MAX_CAUSES).map(cause).collect()
}

/// The last decision before a step, made by its own agent or by one above that. Another branch's cannot have led to it.
pub fn last_decision_before(turn: &Turn, failed: &Step) -> Option<Cause> {
    let place = turn.steps.iter().position(|step| std::ptr::eq(step, failed))?;
    let mut depth = failed.depth;
    let mut latest: Option<&Step> = None;
    for earlier in turn.steps[..place].iter().rev() {
        // Going back, a step that is no deeper than any since is an ancestor, or a child of one.
        if earlier.depth > depth {
            continue;
        }
        depth = earlier.depth;
        let is_candidate = matches!(earlier.kind, StepKind::Decision(_)) && earlier.start <= failed.start;
        if is_candidate && latest.is_none_or(|latest| earlier.start > latest.start) {
            latest = Some(earlier);
        }
    }
    latest.map(|decision| decision.cause("This was the last decision before it.".into()))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_part_of_path = |c: char| c.is_alphanumeric() || "/\\._-~@+".contains(c);
    text.split(move |c| !is_part_of_path(c)).map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty())
}

/// Whether a word of `text` is the file at `path`.
pub fn names(text: &str, path: &str) -> bool {
    path.contains(' ') && text.contains(path)
        || words(text).any(|word| crate::session::is_same_file(word.trim_start_matches("./"), path))
}

fn shared_path<'a>(refused: &'a str, text: &str) -> Option<&'a str> {
    words(refused).find(|word| word.trim_matches('.').contains(['.', '/']) && names(text, word))
}
