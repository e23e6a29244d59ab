//! A short ACP conversation, with both of its sides.

use crate::support::{Running, wrap};
use std::process::Command;

pub const TURN: &str = "invoke_agent toy";
pub const TOOL: &str = "execute_tool read";

/// What the client says, and the agent's answer to it.
pub type Exchange = (&'static str, &'static str);

/// It stops in the middle of a tool call.
pub const OPEN_TURN: &[Exchange] = WHOLE_TURN.split_at(3).0;

pub const WHOLE_TURN: &[Exchange] = &[
    (
        r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":1}}"#,
        r#"{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":1,"agentInfo":{"name":"toy","version":"1"}}}"#,
    ),
    (
        r#"{"jsonrpc":"2.0","id":1,"method":"session/new","params":{"cwd":"/","mcpServers":[{"name":"db","command":"db","args":[],"env":[{"name":"PASSWORD","value":"planted-secret"}]}]}}"#,
        r#"{"jsonrpc":"2.0","id":1,"result":{"sessionId":"s"}}"#,
    ),
    (
        r#"{"jsonrpc":"2.0","id":2,"method":"session/prompt","params":{"sessionId":"s","prompt":[{"type":"text","text":"private words"}]}}"#,
        r#"{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"t","title":"Look around","kind":"read"}}}"#,
    ),
    (
        r#"{"jsonrpc":"2.0","method":"_test/continue"}"#,
        r#"{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call_update","toolCallId":"t","status":"completed"}}}"#,
    ),
    (
        r#"{"jsonrpc":"2.0","method":"_test/continue"}"#,
        r#"{"jsonrpc":"2.0","id":2,"result":{"stopReason":"end_turn"}}"#,
    ),
];

/// Reads to the end of input, then exits 0.
pub const DRAIN: &str = "cat >/dev/null";

/// Plays the exchanges through the proxy. The agent then runs the script `afterwards`.
pub fn talk(options: &[&str], exchanges: &[Exchange], afterwards: &str) -> Running {
    play(&mut scripted(options, exchanges, afterwards), exchanges)
}

pub fn scripted(options: &[&str], exchanges: &[Exchange], afterwards: &str) -> Command {
    let answers: String = exchanges.iter().map(|(_, answer)| format!("read -r line; echo '{answer}'\n")).collect();
    wrap(options, &(answers + afterwards))
}

pub fn play(command: &mut Command, exchanges: &[Exchange]) -> Running {
    let mut proxy = Running::start(command);
    for (said, answer) in exchanges {
        proxy.send(format!("{said}\n"));
        assert_eq!(proxy.line(), *answer);
    }
    proxy
}
