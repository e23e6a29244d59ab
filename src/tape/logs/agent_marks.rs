//! Agents count tokens and flag failures in their own ways, so it matters which one spoke. A log that begins after
//! `initialize` does not say, but some agents leave a mark of their own in `_meta`.

use crate::wire::Message;

struct AgentMark {
    /// As `acp::Quirks` knows it.
    agent: &'static str,
    /// Within the `_meta` of an update or a result.
    path: &'static [&'static str],
}

const MARKS: [AgentMark; 5] = [
    AgentMark { agent: "claude", path: &["claudeCode"] },
    AgentMark { agent: "claude", path: &["_claude/model"] },
    AgentMark { agent: "codex", path: &["codex"] },
    AgentMark { agent: "gemini", path: &["quota", "token_count", "input_tokens"] },
    AgentMark { agent: "mistral-vibe", path: &["lastTurnTotalTokens"] },
];

/// The agent whose mark this message has.
pub fn marked_agent(message: &Message) -> Option<&'static str> {
    let meta = message.update.get("_meta").or(message.result.get("_meta")).given()?;
    MARKS.iter().find(|mark| meta.at(mark.path).given().is_some()).map(|mark| mark.agent)
}
