//! What the Claude and Codex adapters put in `_meta.jetbrains.air` when the client is JetBrains Air.
//! The source is `docs/air-extensions.md` in codex-acp. Each function takes a `_meta`.

use super::label;
use crate::wire::Json;

/// A warning or an error that other clients get as a JSON-RPC error, a notice or reply text.
#[derive(Clone, Debug)]
pub struct SessionFailure {
    /// Names the incident. A report with a higher revision replaces the last.
    pub id: String,
    pub revision: u64,
    pub severity: String,
    /// Such as `limit` or `connection`.
    pub category: Option<String>,
    pub title: String,
}

impl SessionFailure {
    pub fn read(meta: Json) -> Option<SessionFailure> {
        let record = member(meta, "sessionFailure").given()?.object();
        Some(SessionFailure {
            id: label(record.get("id")).unwrap_or_default(),
            revision: record.get("revision").count().unwrap_or(0),
            severity: label(record.get("severity"))?,
            category: label(record.get("category")),
            title: label(record.get("title")).unwrap_or_default(),
        })
    }

    pub fn is_error(&self) -> bool {
        self.severity == "error"
    }

    /// The only other warnings are notices, whose category is `unknown`.
    pub fn is_retry(&self) -> bool {
        self.severity == "warning" && self.category.as_deref().is_some_and(|category| category != "unknown")
    }
}

/// Whether a tool call is only the adapter's way to show a compaction.
pub fn is_compaction(meta: Json) -> bool {
    member(meta, "contextCompaction").given().is_some()
}

/// The Git patch of a v1 diff.
pub fn diff_patch(meta: Json) -> Json {
    member(meta, "diffPatch").get("text")
}

/// Text to append to a Markdown plan.
pub fn plan_delta(meta: Json) -> Json {
    member(meta, "contentDelta")
}

fn member<'a>(meta: Json<'a>, key: &str) -> Json<'a> {
    meta.at(&["jetbrains", "air", key])
}
