//! What may have led to a failure. Causes come from names, order and snapshots: they say where to look, and prove nothing.

use super::{Cause, Evidence};
use crate::acp::Answer;
use crate::conversation::Moment;
use crate::session::file_change::is_same_path;
use crate::session::shell::{ANY_FILE, is_one_of};
use crate::session::text::path_words;
use crate::session::{Author, SeenChange, Step, StepKind, Turn};
use crate::wire::ChangeStatus;
use std::collections::VecDeque;

pub const MAX_CAUSES: usize = 3;
const REMEMBERED: usize = 256;

#[derive(Clone, Default)]
pub struct Suspects {
    /// The edits, writing commands and refusals so far, the latest first.
    suspects: VecDeque<Suspect>,
    /// The commands that succeeded, the latest first.
    passes: VecDeque<Pass>,
}

#[derive(Clone)]
struct Pass {
    identity: u64,
    at: Moment,
}

#[derive(Clone)]
struct Suspect {
    action: Action,
    session: Option<String>,
    turn: Option<u64>,
    evidence: Evidence,
}

#[derive(Clone, PartialEq)]
enum Action {
    /// With the command that made it, unless a tool did.
    Edit {
        path: String,
        command: Option<String>,
    },
    /// A change that a snapshot saw.
    Seen {
        path: String,
        /// Who did what to it, such as `“rm a.py” deleted`.
        deed: String,
        /// That of the call, or nothing for the user.
        identity: Option<u64>,
        is_sure: bool,
    },
    Refusal {
        title: String,
    },
}

/// How a suspect is tied to a failure, the strongest first.
#[derive(Clone, Copy)]
enum Tie {
    NamedByCall,
    NamedByOutput,
    /// The call or its output names a test of the file, as `test_calc.py` is of `calc.py`.
    Tested,
    /// The same call passed before it.
    SincePass,
    EarlierInTurn,
}

impl Suspects {
    /// Takes each turn before its steps.
    pub fn note_users_changes(&mut self, turn: &Turn) {
        let Some(prompt) = turn.root() else { return };
        let before_prompt = |seen: &&SeenChange| seen.author == Author::User && seen.snapshot == 0;
        for seen in turn.seen_changes.iter().filter(before_prompt) {
            let deed = format!("Between turns, you {}", verb(seen));
            self.remember(prompt, Action::Seen { path: seen.change.path.clone(), deed, identity: None, is_sure: true });
        }
    }

    /// Takes each step as it ends, with the changes that snapshots may blame on it.
    pub fn note(&mut self, turn: &Turn, step: &Step, seen_changes: &[&SeenChange]) {
        for change in step.changes() {
            self.remember(step, Action::Edit { path: change.path.clone(), command: None });
        }
        for seen in seen_changes.iter().rev() {
            if step.changes().iter().any(|shown| is_same_path(&shown.path, &seen.change.path)) {
                continue;
            }
            let is_sure = matches!(seen.author, Author::Call(_));
            let name = step.command().map_or_else(|| step.quoted(), |command| format!("“{command}”"));
            let deed = format!("{name} {}{}", if is_sure { "" } else { "may have " }, verb(seen));
            let identity = Some(step.call_identity());
            self.remember(step, Action::Seen { path: seen.change.path.clone(), deed, identity, is_sure });
        }
        // A command's first file is the likeliest to matter, so it is put in front.
        for path in step.shell_writes().iter().rev() {
            let is_outside_folder = path.starts_with(['/', '~']) || path.starts_with("../");
            let is_seen = seen_changes.iter().any(|seen| seen.change.path == *path);
            if is_outside_folder || !is_seen && !turn.has_seen_all_of(step) {
                self.remember(step, Action::Edit { path: path.clone(), command: step.command().map(String::from) });
            }
        }
        if step.succeeded() && step.agent_tool_call().is_some_and(|call| call.command.is_some()) {
            self.passes.truncate(REMEMBERED - 1);
            self.passes.push_front(Pass { identity: step.call_identity(), at: step.start });
        }
        if step.permission().is_some_and(|asked| !asked.is_question && asked.answer == Some(Answer::Rejected)) {
            self.remember(step, Action::Refusal { title: step.title.clone() });
        }
    }

    fn remember(&mut self, step: &Step, action: Action) {
        self.suspects.retain(|known| known.action != action || known.session != step.session);
        self.suspects.truncate(REMEMBERED - 1);
        self.suspects.push_front(Suspect {
            action,
            session: step.session.clone(),
            turn: step.turn,
            evidence: step.evidence(),
        });
    }

    pub fn causes_of(&self, failed: &Step) -> Vec<Cause> {
        let mut causes: Vec<Cause> = Vec::new();
        let identity = failed.call_identity();
        let passed = self.passes.iter().find(|pass| pass.identity == identity).map(|pass| pass.at);
        // A step that ran beside the failed one may have ended first, though it began later.
        let came_before = |suspect: &&Suspect| {
            suspect.session == failed.session
                && suspect.evidence.at <= failed.start
                && suspect.evidence.step != failed.id
        };
        // What was there when the same call passed did not break it.
        let came_since_pass = |suspect: &&Suspect| passed.is_none_or(|passed| suspect.evidence.at > passed);
        let by_order = if passed.is_some() { Tie::SincePass } else { Tie::EarlierInTurn };
        for tie in [Tie::NamedByCall, Tie::NamedByOutput, Tie::Tested, by_order] {
            for suspect in self.suspects.iter().filter(came_before).filter(came_since_pass) {
                if causes.len() < MAX_CAUSES
                    && causes.iter().all(|known| known.evidence != suspect.evidence)
                    && let Some(mut message) = suspect.explain(failed, tie)
                {
                    message += if passed.is_some() { " The same call passed before it." } else { "" };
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
            (Action::Edit { path, command }, _) => {
                let link = link_to_file(failed, path, tie, is_earlier_in_turn)?;
                let article = if matches!(tie, Tie::SincePass | Tie::EarlierInTurn) { "The" } else { "The last" };
                Some(match command {
                    Some(command) if path != ANY_FILE => format!("“{command}” changed {path}{link}."),
                    Some(command) => format!("“{command}” changed files{link}."),
                    None => format!("{article} edit of {path}{link}."),
                })
            }
            // What an earlier run of the same call left behind is most often a cache.
            (Action::Seen { identity, .. }, _) if *identity == Some(failed.call_identity()) => None,
            (Action::Seen { path, deed, identity, is_sure }, _) => {
                let link = link_to_file(failed, path, tie, is_earlier_in_turn && identity.is_some())?;
                let doubt = if *is_sure { "" } else { " The snapshots cannot tie the change to one call." };
                Some(format!("{deed} {path}{link}.{doubt}"))
            }
            (Action::Refusal { .. }, Tie::Tested) => None,
            (Action::Refusal { title }, Tie::NamedByCall) => {
                shared_path(title, call).map(|path| format!("The refusal of “{title}”, which also names {path}."))
            }
            (Action::Refusal { title }, Tie::NamedByOutput) => shared_path(title, &failed.error)
                .map(|path| format!("The refusal of “{title}”, since its output names {path}.")),
            (Action::Refusal { title }, Tie::SincePass | Tie::EarlierInTurn) => {
                is_earlier_in_turn.then(|| format!("The refusal of “{title}”, earlier in the turn."))
            }
        }
    }
}

/// The words that tie a changed file to a failure, if it is tied in that way.
fn link_to_file(failed: &Step, path: &str, tie: Tie, is_earlier_in_turn: bool) -> Option<&'static str> {
    let call = failed.command().unwrap_or(&failed.title);
    let files_in_output = || failed.tool_call().into_iter().flat_map(|call| &call.files_in_output).map(String::as_str);
    let is_named = path != ANY_FILE;
    match tie {
        Tie::NamedByCall if is_named && names(call, path) => Some(", which it names"),
        Tie::NamedByOutput if is_named && files_in_output().chain([&*failed.error]).any(|it| names(it, path)) => {
            Some(", which its output names")
        }
        Tie::Tested if path_words(call).chain(files_in_output()).any(|word| is_test_of(word, path)) => {
            Some(", which it tests")
        }
        Tie::SincePass => Some(""),
        Tie::EarlierInTurn if is_earlier_in_turn => Some(", earlier in the turn"),
        _ => None,
    }
}

fn verb(seen: &SeenChange) -> &'static str {
    match seen.change.status {
        Some(ChangeStatus::Added) => "created",
        Some(ChangeStatus::Deleted) => "deleted",
        _ => "changed",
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

/// Whether the name of the file at `test` is that of the one at `path` with a word such as "test" added.
fn is_test_of(test: &str, path: &str) -> bool {
    let parts = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem).replace("Test", "_test");
        Vec::from_iter(stem.split(['_', '-', '.']).filter(|part| !part.is_empty()).map(str::to_lowercase))
    };
    let (mut subject, file) = (parts(test), parts(path));
    let is_longer = subject.len() > file.len();
    subject.retain(|part| !is_one_of(part, "test tests spec check"));
    is_longer && !file.is_empty() && subject == file
}

/// Whether a word of `text` is the file at `path`.
pub fn names(text: &str, path: &str) -> bool {
    path.contains(' ') && text.contains(path)
        || path_words(text).any(|word| crate::session::is_same_file(word.trim_start_matches("./"), path))
}

fn shared_path<'a>(refused: &'a str, text: &str) -> Option<&'a str> {
    path_words(refused).find(|word| word.trim_matches('.').contains(['.', '/']) && names(text, word))
}
