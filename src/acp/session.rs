//! Who the peers are, and a session's mode, model and plan.

use super::{Quirks, append_within, label};
use crate::wire::{Json, Object};

#[derive(Clone, Debug, Default)]
pub struct Peer {
    pub name: Option<String>,
    pub version: Option<String>,
}

impl Peer {
    /// Reads either half of `initialize`, in either version.
    pub fn read(fields: &Object) -> Peer {
        let info = fields.get("info").or(fields.get("agentInfo")).or(fields.get("clientInfo"));
        Peer { name: label(info.get("name")), version: label(info.get("version")) }
    }
}

/// The mode and model that a message sets, where it sets them.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub mode: Option<String>,
    /// `Some(None)` is a choice that names no model, such as "default".
    pub model: Option<Option<String>>,
}

impl Selection {
    /// Reads a session set-up result, an update, or the parameters of a `session/set_*` request.
    pub fn read<'a>(fields: &Object<'a>, quirks: &Quirks) -> Selection {
        let options = fields.get("configOptions").items();
        let option = |category| {
            // The category is optional, and a request has none. Then the id has to say it.
            let role = |option: &Json<'a>| option.get("category").or(option.get("configId")).or(option.get("id"));
            let found = options.iter().find(|option| role(option).is(category));
            let asked = fields.get("configId").is(category).then(|| fields.get("value"));
            found.map(|option| option.get("currentValue")).or(asked).unwrap_or_default()
        };
        let mode = option("mode").or(fields.at(&["modes", "currentModeId"])).or(fields.get("currentModeId"));
        let model = option("model").or(fields.at(&["models", "currentModelId"])).or(fields.get("modelId"));
        let real =
            |value: String| (!matches!(&*value, "default" | "auto")).then(|| (quirks.model_name)(&value).to_owned());
        Selection { mode: label(mode.or(fields.get("modeId"))), model: label(model).map(real) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlanEntry {
    /// Empty unless content is recorded.
    pub text: String,
    pub status: String,
}

/// The plan after a `plan`, `plan_update` or `plan_removed`. A Markdown plan is one entry with no status.
pub fn plan_entries(update: &Object, content_limit: usize) -> Vec<PlanEntry> {
    const MAX_ENTRIES: usize = 256;
    let plan = update.get("plan");
    let mut entries = update.get("entries").or(plan.get("entries")).items();
    entries.extend(Some(plan).filter(|plan| plan.get("type").is("markdown")));
    entries.truncate(MAX_ENTRIES);
    let share = content_limit / entries.len().max(1);
    let read = |entry: &Json| {
        let mut text = String::new();
        if content_limit > 0 {
            append_within(&mut text, &entry.get("content").str().unwrap_or_default(), share);
        }
        PlanEntry { text, status: label(entry.get("status")).unwrap_or_default() }
    };
    entries.iter().map(read).collect()
}
