//! The ids and folders of the recording, and what they are called in this run.

use crate::wire::quote;
use std::collections::HashMap;

const ID_KEYS: [&str; 2] = ["\"sessionId\"", "\"terminalId\""];

#[derive(Default)]
pub struct Renames {
    /// As JSON strings.
    ids: HashMap<String, String>,
    /// As they are spelled inside JSON strings, the longest first.
    folders: Vec<(String, String)>,
}

impl Renames {
    pub fn id(&mut self, recorded: &str, live: &str) {
        self.ids.insert(quote(recorded), quote(live));
    }

    pub fn knows_id(&self, recorded: &str) -> bool {
        self.ids.contains_key(&quote(recorded))
    }

    pub fn folder(&mut self, recorded: &str, live: &str) {
        let spelled = |folder: &str| {
            let quoted = quote(folder.trim_end_matches(['/', '\\']));
            quoted[1..quoted.len() - 1].to_owned()
        };
        let (recorded, live) = (spelled(recorded), spelled(live));
        // The root, or a name such as `.`, would be found everywhere.
        if recorded.contains(['/', '\\']) {
            self.folders.retain(|(known, _)| *known != recorded);
            self.folders.push((recorded, live));
            self.folders.sort_by_key(|(recorded, _)| std::cmp::Reverse(recorded.len()));
        }
    }

    /// Renames within JSON text, and leaves all else as it was spelled.
    pub fn apply(&self, json: &str) -> String {
        let (mut renamed, mut rest) = (String::with_capacity(json.len()), json);
        while let Some(next) = rest.chars().next() {
            let same = &rest[..next.len_utf8()];
            let (old, new) =
                self.id_at(&renamed, rest).or_else(|| self.folder_at(&renamed, rest)).unwrap_or((same, same));
            renamed.push_str(new);
            rest = &rest[old.len()..];
        }
        renamed
    }

    fn id_at(&self, before: &str, rest: &str) -> Option<(&str, &str)> {
        let inside = rest.strip_prefix('"')?;
        let key = before.trim_ascii_end().strip_suffix(':')?.trim_ascii_end();
        ID_KEYS.iter().find(|name| key.ends_with(*name))?;
        self.ids.get_key_value(&rest[..inside.find('"')? + 2]).map(|(old, new)| (&**old, &**new))
    }

    /// `/work` is in `/work/a` and `cd /work.`, but not in `/workshop`, `/work.old` or `/home/work`.
    fn folder_at(&self, before: &str, rest: &str) -> Option<(&str, &str)> {
        let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
        let starts = || !before.ends_with(in_name) || before.ends_with("\\n") || before.ends_with("\\t");
        let ends = |after: &str| !after.trim_start_matches('.').starts_with(in_name);
        let found = self.folders.iter().find(|(old, _)| rest.strip_prefix(old).is_some_and(ends) && starts());
        found.map(|(old, new)| (&**old, &**new))
    }
}
