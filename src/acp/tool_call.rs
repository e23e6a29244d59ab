//! The parts of a tool call that differ between versions or sit in vendors' corners.

use super::{Blocks, Diff, Quirks, append_within, label};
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

/// Whether a call of this kind leaves files as they are.
pub fn only_looks(kind: &str) -> bool {
    matches!(kind, "read" | "search" | "think" | "fetch" | "switch_mode")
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

/// How a command ended, as far as that is known.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exit {
    pub code: Option<i64>,
    /// Such as `SIGKILL`.
    pub signal: Option<String>,
}

impl Exit {
    /// Reads a terminal's exit status.
    pub fn read(status: Json) -> Exit {
        Exit { code: status.get("exitCode").int(), signal: label(status.get("signal")) }
    }

    /// Reads what a tool update says of its command.
    pub fn of_call(call: &Object, meta: &Object, quirks: &Quirks) -> Exit {
        Exit { code: exit_code(call, meta, quirks), signal: label(meta.at(&["terminal_exit", "signal"])) }
    }

    pub fn is_known(&self) -> bool {
        self.code.is_some() || self.signal.is_some()
    }

    pub fn is_failure(&self) -> bool {
        self.code.is_some_and(|code| code != 0) || self.signal.is_some()
    }

    /// Takes in a later report, which may leave out what an earlier one said.
    pub fn update(&mut self, later: Exit) {
        self.code = later.code.or(self.code);
        self.signal = later.signal.or(self.signal.take());
    }
}

fn exit_code(call: &Object, meta: &Object, quirks: &Quirks) -> Option<i64> {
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

/// What a call's `content` holds.
#[derive(Clone, Debug, Default)]
pub struct ToolContent {
    pub text: String,
    pub diffs: Vec<Diff>,
    size: usize,
}

impl ToolContent {
    /// `folder` is the session's.
    pub fn add(&mut self, item: &Object, limit: usize, folder: Option<&str>) {
        if item.get("type").is("content") {
            let mut blocks = Blocks::default();
            blocks.add_chunk(item.get("content"), limit);
            let joint = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { "\n" };
            append_within(&mut self.text, &[joint, &blocks.text()].concat(), limit);
        } else if item.get("type").is("diff") {
            for diff in Diff::read_all(item, limit, folder) {
                self.add_diff(diff, limit);
            }
        }
    }

    /// There is room for both sides of a few large files, and after that for the paths and counts of thousands.
    fn add_diff(&mut self, mut diff: Diff, limit: usize) {
        if self.size > 8 * limit {
            (diff.old, diff.new, diff.patch) = (None, None, None);
        }
        if self.size <= 16 * limit {
            self.size += diff.size();
            self.diffs.push(diff);
        }
    }
}
