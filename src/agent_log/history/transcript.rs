//! What was said and done in a session, in the same terms for each agent. Its secrets are not yet replaced.

use crate::acp::Answer;
use crate::agent_log::records::LoggedCall;
use crate::wire::{Json, Micros};
use serde_json::Value;

#[derive(Default)]
pub struct LoggedConversation {
    pub turns: Vec<LoggedTurn>,
    /// A subagent's log does not know its parent's turns.
    pub subagent_entries: Vec<LogItem>,
}

#[derive(Default)]
pub struct LoggedTurn {
    pub start: Micros,
    pub folder: Option<String>,
    pub prompt: String,
    pub entries: Vec<LogItem>,
    pub calls: Vec<LoggedCall>,
    /// Nothing while the agent is at work, or if it was killed.
    pub end: Option<TurnEnding>,
}

pub struct TurnEnding {
    pub at: Micros,
    /// ACP's stop reason, or the error's message.
    pub answer: Result<&'static str, String>,
}

pub struct LogItem {
    pub at: Micros,
    pub subagent: Option<String>,
    pub kind: LogItemKind,
}

pub enum LogItemKind {
    Reply(String),
    Thought(String),
    Call(ToolUse),
    Result(ToolResult),
}

pub struct ToolUse {
    pub id: String,
    pub name: String,
    /// ACP's kind.
    pub kind: &'static str,
    pub title: String,
    /// As JSON.
    pub input: String,
    pub path: Option<String>,
    /// As in `ToolResult`, whose own replace these.
    pub diffs: Vec<Value>,
}

#[derive(Default)]
pub struct ToolResult {
    pub id: String,
    pub text: String,
    pub has_failed: bool,
    /// Set if the call spent all its time waiting for the user, as one does that was refused or takes no time to run.
    pub permission: Option<Answer>,
    pub exit_code: Option<i64>,
    /// ACP's content items of the type `diff`.
    pub diffs: Vec<Value>,
}

impl LoggedConversation {
    pub fn add(&mut self, at: Micros, subagent: &Option<String>, kind: LogItemKind) {
        let is_speech = matches!(kind, LogItemKind::Reply(_) | LogItemKind::Thought(_));
        let entry = LogItem { at, subagent: subagent.clone(), kind };
        if subagent.is_none() {
            self.current_turn(at).entries.push(entry);
        } else if !is_speech {
            // A subagent's last words are the result of the call that ran it.
            self.subagent_entries.push(entry);
        }
    }

    /// Work whose prompt is not in the log gets a turn with none.
    pub fn current_turn(&mut self, at: Micros) -> &mut LoggedTurn {
        if self.turns.is_empty() {
            self.turns.push(LoggedTurn { start: at, ..LoggedTurn::default() });
        }
        self.turns.last_mut().expect("there is one")
    }
}

impl LoggedTurn {
    /// Such as `/clear`, which Claude logs as a prompt in tags and never sends.
    pub fn is_local_command(&self) -> bool {
        self.entries.is_empty() && self.calls.is_empty() && self.end.is_none() && self.prompt.starts_with(['<', '/'])
    }
}

/// Content is a text, or a list of blocks.
pub fn text_of(content: Json) -> String {
    let blocks = content.items().into_iter().map(|block| block.get("text"));
    Vec::from_iter(blocks.chain([content]).filter_map(Json::str)).join("\n")
}
