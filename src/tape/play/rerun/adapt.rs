//! Makes a recorded message fit to send to a live agent.

use super::Rerun;
use super::credentials::{has_placeholder, remove_placeholders};
use crate::tape::play::{CANCEL, NEW_SESSION, PROMPT, opens_session};
use serde_json::{Value, json};

impl Rerun<'_> {
    /// The recorded message as this run must send it, or the reason not to.
    pub(super) fn adapt(&mut self, index: usize) -> Result<Value, &'static str> {
        let step = &self.script.steps[index];
        let (method, name) = (step.method.as_deref().unwrap_or_default(), self.script.describe(index));
        let mut message: Value =
            serde_json::from_str(&self.renames.apply(&step.text)).map_err(|_| "it cannot be read")?;
        let foreign = step.session.as_ref().is_some_and(|session| !self.renames.knows_id(session));
        if opens_session(method) {
            let mut params = message["params"].as_object().cloned().unwrap_or_default();
            // Going on with the real session would add to its history, which points the agent at the recorded folder.
            if foreign {
                self.output.note(format!("a new session, with no history, takes the place of {name}"));
                params.retain(|key, _| matches!(key.as_str(), "mcpServers" | "_meta"));
                params.entry("mcpServers").or_insert(json!([]));
                message["method"] = NEW_SESSION.into();
            }
            params.remove("additionalDirectories");
            params.insert("cwd".into(), self.options.folder.as_str().into());
            message["params"] = params.into();
        } else if foreign {
            return Err("its session was not opened in this run");
        } else if matches!(method, "logout" | "auth/logout") {
            return Err("it would log you out of the agent");
        } else if method == CANCEL && step.cause.is_some() && self.activity.turns().next().is_none() {
            return Err("the turn was over by then");
        }
        if method == CANCEL && step.is_from_guard() {
            // The mark's evidence is of the recorded run.
            message["params"] = json!({"sessionId": message["params"]["sessionId"]});
            self.output.note(format!("{name} was a guard's; this run is cancelled at the same point"));
        }
        if method != PROMPT && has_placeholder(&message["params"]) {
            if method != "initialize" && !opens_session(method) {
                return Err("its secrets are not on the tape");
            }
            remove_placeholders(&mut message["params"]);
            self.output.note(format!("left the servers and settings that need secrets out of {name}"));
        }
        if let Some(branch) = &self.options.branch {
            branch.adapt(self.script, index, &mut message, |json| self.renames.apply(json));
        }
        Ok(message)
    }
}
