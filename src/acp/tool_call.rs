//! The parts of a tool call that differ between versions or sit in vendors' corners.

use super::{Blocks, Quirks, append_within, label};
use crate::wire::{Json, Object};
use base64::Engine;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Pending,
    /// Also `paused`, and any status that we do not know.
    Running,
    Completed,
    Failed,
    Cancelled,
}

impl Status {
    pub fn read(status: Json) -> Option<Status> {
        Some(match &*status.str()? {
            "pending" => Status::Pending,
            "completed" => Status::Completed,
            "failed" => Status::Failed,
            "cancelled" => Status::Cancelled,
            _ => Status::Running,
        })
    }

    pub fn is_final(self) -> bool {
        !matches!(self, Status::Pending | Status::Running)
    }
}

pub fn stated_name(call: &Object, meta: &Object) -> Option<String> {
    let in_meta = || {
        [&["claudeCode", "toolName"][..], &["toolName"], &["tool_name"]].iter().find_map(|path| label(meta.at(path)))
    };
    let of_mcp_call =
        || (meta.get("is_mcp_tool_call").raw() == "true").then(|| label(call.at(&["rawInput", "tool"])))?;
    label(call.get("name")).or_else(in_meta).or_else(of_mcp_call)
}

/// The call that started the subagent that this update comes from.
pub fn parent_call_id<'a>(meta: &Object<'a>) -> Json<'a> {
    meta.at(&["claudeCode", "parentToolUseId"]).or(meta.get("parentToolCallId"))
}

pub fn exit_code(call: &Object, meta: &Object, quirks: &Quirks) -> Option<i64> {
    let output = call.get("rawOutput");
    let fields = output.object();
    let in_text = || {
        let text = output.str().filter(|_| call.get("status").is("failed"))?;
        (quirks.exit_code_in_text)(&text)?.parse().ok()
    };
    let stated = fields.get("exit_code").or(fields.get("exitCode")).or(fields.at(&["metadata", "exit"]));
    stated.or(meta.at(&["terminal_exit", "exit_code"])).int().or_else(in_text)
}

/// Terminal output, which v2 sends in base64.
pub fn terminal_data(data: Json) -> Option<String> {
    let bytes = base64::prelude::BASE64_STANDARD.decode(&*data.str()?).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// A change to one file: v1 gives the old and new text, v2 an operation and perhaps a patch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diff {
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
    pub operation: Option<String>,
    pub patch: Option<String>,
}

/// What a call's `content` holds.
#[derive(Clone, Debug, Default)]
pub struct ToolContent {
    pub text: String,
    pub diffs: Vec<Diff>,
    size: usize,
}

impl ToolContent {
    pub fn add(&mut self, item: &Object, limit: usize) {
        let cut = |value: Json| {
            let mut text = String::new();
            append_within(&mut text, &value.str()?, limit);
            Some(text)
        };
        if item.get("type").is("content") {
            let mut blocks = Blocks::default();
            blocks.add_chunk(item.get("content"), limit);
            let joint = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { "\n" };
            append_within(&mut self.text, &[joint, &blocks.text()].concat(), limit);
        } else if item.get("type").is("diff") {
            let mut patch = cut(item.at(&["patch", "text"]));
            for change in item.get("changes").items() {
                let (path, operation) = (cut(change.get("path")).unwrap_or_default(), label(change.get("operation")));
                // One patch covers all the changes; it is kept with the first.
                self.add_diff(Diff { path, operation, patch: patch.take(), ..Diff::default() }, limit);
            }
            if let Some(path) = cut(item.get("path")) {
                let (old, new) = (cut(item.get("oldText")), cut(item.get("newText")));
                self.add_diff(Diff { path, old, new, ..Diff::default() }, limit);
            }
        }
    }

    fn add_diff(&mut self, diff: Diff, limit: usize) {
        // Room for both sides of a few large files.
        if self.size <= 8 * limit {
            let texts = [&diff.old, &diff.new, &diff.patch].into_iter().flatten().map(String::len);
            self.size += size_of::<Diff>() + diff.path.len() + texts.sum::<usize>();
            self.diffs.push(diff);
        }
    }
}
