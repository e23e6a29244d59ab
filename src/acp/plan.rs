//! A session's plans. v1's `plan` has one, and `plan_update` may keep several, each with its `planId`.

use super::{air, append_within, label};
use crate::wire::{Json, Object};
use serde::{Deserialize, Serialize};

const MAX_PLANS: usize = 8;
const MAX_ENTRIES: usize = 256;

/// A plan in Markdown or in a file is one entry with no status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanEntry {
    pub plan_id: Option<String>,
    /// Empty unless content is recorded.
    pub text: String,
    pub status: String,
}

struct Plan {
    id: Option<String>,
    entries: Vec<PlanEntry>,
}

/// In the order in which they were first stated.
#[derive(Default)]
pub struct Plans(Vec<Plan>);

impl Plans {
    /// Applies a `plan`, `plan_update` or `plan_removed`.
    pub fn apply(&mut self, update: &Object, content_limit: usize) {
        let stated = update.get("plan");
        let id = label(stated.get("planId").or(update.get("planId")));
        if update.get("sessionUpdate").is("plan_removed") {
            self.0.retain(|plan| plan.id != id);
            return;
        }
        let known = self.0.iter_mut().find(|plan| plan.id == id);
        match (known, air::plan_delta(update.get("_meta")).str()) {
            (Some(plan), Some(delta)) => {
                if let Some(entry) = plan.entries.last_mut().filter(|_| content_limit > 0) {
                    append_within(&mut entry.text, &delta, content_limit);
                }
            }
            (Some(plan), None) => plan.entries = read_entries(update, &id, content_limit),
            (None, _) => {
                if self.0.len() == MAX_PLANS {
                    self.0.remove(0);
                }
                self.0.push(Plan { entries: read_entries(update, &id, content_limit), id });
            }
        }
    }

    /// The entries of all the plans.
    pub fn entries(&self) -> Vec<PlanEntry> {
        self.0.iter().flat_map(|plan| plan.entries.iter().cloned()).collect()
    }
}

fn read_entries(update: &Object, plan_id: &Option<String>, content_limit: usize) -> Vec<PlanEntry> {
    let plan = update.get("plan");
    let mut entries: Vec<Json> = update.get("entries").or(plan.get("entries")).items();
    if plan.get("type").is("markdown") || plan.get("type").is("file") {
        entries.push(plan);
    }
    entries.truncate(MAX_ENTRIES);
    let share = content_limit / entries.len().max(1);
    let read = |entry: &Json| {
        let mut text = String::new();
        if content_limit > 0 {
            append_within(&mut text, &entry.get("content").or(entry.get("uri")).str().unwrap_or_default(), share);
        }
        PlanEntry { plan_id: plan_id.clone(), text, status: label(entry.get("status")).unwrap_or_default() }
    };
    entries.iter().map(read).collect()
}
