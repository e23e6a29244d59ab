//! The fields of ACP v1 and v2 that we read, as one vocabulary, and what each agent does differently.

mod agents;
pub mod air;
mod content;
mod diff;
mod guard_mark;
mod line_count;
mod mcp;
mod patch;
mod permission;
mod plan;
mod session;
mod tool_call;
mod trace_parent;
mod usage;

pub use agents::{Quirks, ToolName};
pub use content::{Block, Blocks, CUT_MARK, append_within, fingerprint, json_within, prefix_within_quotes};
pub use diff::Diff;
pub use guard_mark::{GUARD_MARK, GuardTrip, is_from_guard};
pub use line_count::LineCount;
pub use mcp::{McpRequest, McpResponse};
pub use permission::{Answer, Choice, choices, subject};
pub use plan::{PlanEntry, Plans};
pub use session::{Peer, Selection};
pub use tool_call::{Exit, Status, ToolContent, only_looks, parent_call_id, stated_name, terminal_data};
pub use trace_parent::TraceParent;
pub use usage::{Basis, Cost, Costs, ModelTokens, Tokens, USD, Usage};

use crate::wire::Json;

/// The key, in `_meta`, of a request that we made up to stand for one that another tool's log lacks.
pub const NOT_IN_LOG: &str = "notInLog";

pub const LOGIN_NEEDED: i64 = -32000;
pub const NOT_FOUND: i64 = -32002;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const CANCELLED: i64 = -32800;

const MAX_LABEL_CHARS: usize = 256;

/// A short string such as an id, a name or a title, cut so that no peer decides how much we hold.
pub fn label(value: Json) -> Option<String> {
    value.str().filter(|text| !text.is_empty()).map(|text| clip(&text).to_owned())
}

pub fn clip(text: &str) -> &str {
    first_chars(text, MAX_LABEL_CHARS)
}

pub fn first_chars(text: &str, count: usize) -> &str {
    if text.len() <= count {
        return text;
    }
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

/// Requests by which the agent has the client act for it. v2's `terminal/cancel` goes the other way.
pub fn is_client_tool(method: &str) -> bool {
    method.starts_with("fs/") || method.starts_with("terminal/") && method != "terminal/cancel"
}

/// A project is named after the folder that its sessions work in, which may be another platform's.
pub fn project_name(folder: &str) -> Option<&str> {
    folder.rsplit(['/', '\\']).find(|part| !part.is_empty())
}
