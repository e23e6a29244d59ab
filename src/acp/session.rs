//! Who the peers are, and a session's mode and model.

use super::{Quirks, label};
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
