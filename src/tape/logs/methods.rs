//! What ACP's methods and results tell of a message whose direction a log does not give.

use crate::wire::{Json, Side};

pub const INITIALIZE: &str = "initialize";
pub const NEW_SESSION: &str = "session/new";
pub const PROMPT: &str = "session/prompt";
pub const LOAD: &str = "session/load";

/// A key that marks a result, and the method that has such a result. The first that fits is taken.
const RESULT_KEYS: [(&str, &str); 10] = [
    ("protocolVersion", INITIALIZE),
    ("stopReason", PROMPT),
    ("messageId", PROMPT),
    ("sessionId", NEW_SESSION),
    ("outcome", "session/request_permission"),
    ("action", "elicitation/create"),
    ("terminalId", "terminal/create"),
    ("output", "terminal/output"),
    ("exitCode", "terminal/wait_for_exit"),
    ("content", "fs/read_text_file"),
];

/// Nothing for a vendor's method, or one that both sides send.
pub fn sender_of(method: &str, is_request: bool) -> Option<Side> {
    match method {
        "session/update" | "session/request_permission" | "auth/status_update" => Some(Side::Agent),
        "mcp/message" if !is_request => Some(Side::Client),
        "terminal/cancel" => Some(Side::Client),
        _ => match method.split('/').next()? {
            "fs" | "terminal" | "elicitation" | "mcp" => Some(Side::Agent),
            INITIALIZE | "authenticate" | "logout" | "auth" | "session" | "tool_call" => Some(Side::Client),
            "providers" | "nes" | "document" => Some(Side::Client),
            _ => None,
        },
    }
}

pub fn method_with_result(result: Json) -> Option<&'static str> {
    let fields = result.object();
    RESULT_KEYS.iter().find(|(key, _)| !fields.get(key).is_absent()).map(|(_, method)| *method)
}

pub fn has_marked_result(method: &str) -> bool {
    RESULT_KEYS.iter().any(|(_, known)| *known == method)
}
