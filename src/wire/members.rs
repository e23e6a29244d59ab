//! JSON put together from values that are JSON already, so that stored text is never parsed to be sent.

use super::Json;
use std::fmt::{self, Display, Write};

pub fn object(members: &[(&str, &dyn Display)]) -> String {
    let mut text = String::from("{");
    for (nth, (key, json)) in members.iter().enumerate() {
        let _ = write!(text, "{}\"{key}\":{json}", if nth > 0 { "," } else { "" });
    }
    text + "}"
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut text = String::from("[");
    for (nth, json) in items.into_iter().enumerate() {
        let _ = write!(text, "{}{json}", if nth > 0 { "," } else { "" });
    }
    text + "]"
}

/// An object that leaves out what is absent.
#[derive(Default)]
pub struct Members(String);

impl Members {
    pub fn put(mut self, key: &str, json: Option<impl Display>) -> Members {
        if let Some(json) = json {
            self.0.extend([if self.0.is_empty() { "\"" } else { ",\"" }, key, "\":"]);
            let _ = write!(self.0, "{json}");
        }
        self
    }

    /// Without the braces, for an object that is written in pieces.
    pub fn inside(&self) -> &str {
        &self.0
    }

    pub fn json(self, key: &str, json: Json) -> Members {
        self.put(key, json.given().map(Json::raw))
    }

    /// Leaves out any other kind of value too.
    pub fn text(self, key: &str, json: Json) -> Members {
        self.put(key, Some(json.raw()).filter(|raw| raw.starts_with('"')))
    }
}

impl Display for Members {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{{{}}}", self.0)
    }
}
