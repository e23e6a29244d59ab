//! `edit_undone`: an edit was lost to a later one that began from the old text, or edits go back and forth.

use super::{Concern, Finding, FindingKind, Severity, latest_first};
use crate::session::shell::ANY_FILE;
use crate::session::{LineEdit, Step, Turn};
use std::collections::BTreeMap;

pub(super) const LOST: FindingKind = FindingKind {
    name: "edit_undone",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Check the file, and make the lost edit again. The editor may be serving an old copy of it.",
};
const BACK_AND_FORTH: FindingKind = FindingKind {
    severity: Severity::Warning,
    advice: "Two demands on that code may conflict. Tell the agent which one wins.",
    ..LOST
};

/// An edit is compared with so many earlier ones of its file.
const LOOK_BACK: usize = 32;

struct Edit<'a> {
    step: &'a Step,
    lines: &'a LineEdit,
    /// The place of the edit that it reverses.
    reverses: Option<usize>,
    /// How many reversals lead up to it.
    reversals: usize,
}

#[derive(Default)]
struct History<'a> {
    edits: Vec<Edit<'a>>,
    /// The edits before this place came before a change that the wire does not show.
    known_from: usize,
}

pub fn check(turn: &Turn) -> Vec<Finding> {
    let mut files: BTreeMap<&str, History> = BTreeMap::new();
    let mut found = Vec::new();
    let mut last_pass = None;
    for step in turn.ended_steps() {
        let Some(call) = step.agent_tool_call() else { continue };
        if step.succeeded() && call.command.is_some() && !files.is_empty() && step.as_check().is_some() {
            last_pass = Some(step.start);
        }
        for path in step.written_files().filter(|path| call.edits.iter().all(|edit| edit.path != *path)) {
            let forget = |history: &mut History| history.known_from = history.edits.len();
            if path == ANY_FILE {
                files.values_mut().for_each(forget);
            } else {
                files.get_mut(path).into_iter().for_each(forget);
            }
        }
        for lines in call.edits.iter().filter(|_| step.succeeded()) {
            let history = files.entry(&lines.path).or_default();
            found.extend(history.lost_to(step, lines).map(|lost| lost_edit(lost, step)));
            history.add(step, lines);
        }
    }
    let mut meter = None;
    for (path, history) in &files {
        let Some(last) = history.edits.iter().max_by_key(|edit| edit.reversals) else { continue };
        // One reversal ends an experiment. Two that end in a pass show that a test fails without its fix.
        if last.reversals < if last_pass > Some(last.step.start) { 3 } else { 2 } {
            continue;
        }
        let chain = std::iter::successors(Some(last), |edit| edit.reverses.map(|place| &history.edits[place]));
        let mut steps = Vec::from_iter(chain.map(|edit| edit.step));
        steps.reverse();
        let message = format!("{} edits of {path} went back and forth, each undoing the one before.", steps.len());
        // An odd number of them leaves the first one standing.
        let waste = meter.get_or_insert_with(|| turn.waste_meter()).of_calls(&steps[steps.len() % 2..]);
        found.push(Finding {
            evidence: latest_first(&steps),
            waste,
            ..Finding::new(&BACK_AND_FORTH, last.step, message)
        });
    }
    found
}

impl<'a> History<'a> {
    fn lost_to(&self, step: &Step, lines: &LineEdit) -> Option<&Edit<'a>> {
        let recent = self.edits[self.known_from..].iter().rev().take(LOOK_BACK);
        let mut standing = recent.take_while(|edit| edit.lines.after != lines.before && edit.reverses.is_none());
        standing.find(|edit| edit.step.id != step.id && lines.overlooks(edit.lines))
    }

    fn add(&mut self, step: &'a Step, lines: &'a LineEdit) {
        let is_reversed =
            |&place: &usize| lines.reverses(self.edits[place].lines) && self.edits[place].step.id != step.id;
        let reverses = (0..self.edits.len()).rev().take(LOOK_BACK).find(is_reversed);
        // A line that is only put in and taken out, such as a print, is a way of looking.
        let is_replacement = !lines.added.is_empty() && !lines.removed.is_empty();
        let reversals = reverses.filter(|_| is_replacement).map_or(0, |place| self.edits[place].reversals + 1);
        self.edits.push(Edit { step, lines, reverses, reversals });
    }
}

fn lost_edit(lost: &Edit, later: &Step) -> Finding {
    let message =
        format!("An edit of {} was lost: a later one began from the old text, and put it back.", lost.lines.path);
    Finding { evidence: latest_first(&[lost.step, later]), ..Finding::new(&LOST, later, message) }
}
