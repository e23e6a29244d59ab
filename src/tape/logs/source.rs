//! What is known of a log beside its records. A tape that was made from a log keeps this in its header.

use crate::wire::Side;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogSource {
    /// Such as `Zed`.
    pub format: String,
    pub clock: LogClock,
    /// The rest is learned as the log is read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_side: Option<Side>,
    /// It has answers or work whose request it lacks.
    pub lacks_requests: bool,
    /// A turn ended before anything showed which agent it was.
    pub lacks_agent: bool,
    pub connections: u64,
    /// Connections to different agents were open at once, as far as the log shows.
    pub mixes_agents: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogClock {
    #[default]
    None,
    /// Times with no zone, which are taken to be in ours.
    Local,
    Utc,
}

impl LogSource {
    /// A few words for a heading.
    pub fn label(&self) -> String {
        let side = self.only_side.map(|side| format!(", the {}'s side only", side.name())).unwrap_or_default();
        let times = if self.clock == LogClock::None { " with no times" } else { "" };
        format!("{} log{times}{side}", self.format)
    }

    /// What could mislead its reader, each to follow the log's name.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        match self.only_side {
            Some(Side::Client) => caveats.push("has one side only, so all that the agent sent is missing".into()),
            Some(Side::Agent) => caveats.push(
                "has one side only, so the prompts are missing, and a call that was refused is shown as failed".into(),
            ),
            None if self.lacks_requests => {
                caveats.push("begins in the middle of a conversation, so its first turn may be incomplete".into())
            }
            None => {}
        }
        if self.lacks_agent {
            caveats.push("does not say which agent spoke, so tokens may be counted by the wrong rules".into());
        }
        if self.mixes_agents {
            caveats.push("mixes the lines of several agents, so tokens may be counted by another agent's rules".into());
        }
        caveats
    }
}
