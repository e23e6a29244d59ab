//! JSON-RPC, and both eras of MCP: the one that opens with `initialize`, and the one in which each request names its
//! version. Nothing is remembered between requests.

use super::reply::{MAX_SENTENCES, ReplyObject, clipped};
use super::tools::{INSTRUCTIONS, McpTool};
use crate::acp::clip;
use crate::debugger::problem::{Result, catching_panics};
use serde_json::{Map, Value, json};

pub const MAX_LINE_BYTES: usize = 1 << 20;
const MAX_BATCH: usize = 16;
/// As JSON. A reply repeats the id, and has room for this much.
const MAX_ID_BYTES: usize = 256;

const PER_REQUEST_VERSION: &str = "2026-07-28";
/// The newest comes first.
const HANDSHAKE_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
/// How long a client may keep the list of tools, which changes only with a release.
const TTL_MS: u64 = 3_600_000;

const PARSE_ERROR: i64 = -32700;
const INVALID_REQUEST: i64 = -32600;
const METHOD_NOT_FOUND: i64 = -32601;
const INVALID_PARAMS: i64 = -32602;
const UNSUPPORTED_VERSION: i64 = -32022;

/// Runs a tool, and gives the text of its reply.
type CallTool<'a> = &'a mut dyn FnMut(&McpTool, &Map<String, Value>) -> Result<String>;

#[derive(Clone, Copy, PartialEq)]
enum Era {
    Handshake,
    PerRequest,
}

struct McpError {
    code: i64,
    message: String,
    data: Option<Value>,
}

impl McpError {
    fn new(code: i64, message: impl Into<String>) -> McpError {
        McpError { code, message: message.into(), data: None }
    }

    /// MCP leaves out an id that could not be read, where plain JSON-RPC has null.
    fn response(self, id: Option<&Value>) -> Value {
        let mut response = json!({"jsonrpc": "2.0", "error": {"code": self.code, "message": self.message}});
        if let Some(data) = self.data {
            response["error"]["data"] = data;
        }
        if let Some(id) = id {
            response["id"] = id.clone();
        }
        response
    }
}

pub fn line_is_too_long() -> Value {
    McpError::new(INVALID_REQUEST, format!("a line may have at most {MAX_LINE_BYTES} bytes")).response(None)
}

/// Nothing for a line that asks for no answer.
pub fn answer_line(line: &[u8], call_tool: CallTool) -> Option<Value> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return None;
    }
    match serde_json::from_slice(line) {
        Err(error) => Some(McpError::new(PARSE_ERROR, format!("the line is not JSON: {error}")).response(None)),
        Ok(Value::Array(batch)) if batch.is_empty() || batch.len() > MAX_BATCH => {
            Some(McpError::new(INVALID_REQUEST, format!("a batch must have 1 to {MAX_BATCH} messages")).response(None))
        }
        Ok(Value::Array(batch)) => {
            let responses = Vec::from_iter(batch.iter().filter_map(|message| answer_message(message, call_tool)));
            (!responses.is_empty()).then(|| responses.into())
        }
        Ok(message) => answer_message(&message, call_tool),
    }
}

fn answer_message(message: &Value, call_tool: CallTool) -> Option<Value> {
    let is_response = message.get("result").is_some() || message.get("error").is_some();
    if is_response && message.get("method").is_none() {
        return None;
    }
    let id = message.get("id");
    if id.is_some_and(|id| !(id.is_string() || id.is_number()) || id.to_string().len() > MAX_ID_BYTES) {
        let rule = format!("an id must be a number, or a string of at most {MAX_ID_BYTES} bytes");
        return Some(McpError::new(INVALID_REQUEST, rule).response(None));
    }
    let Some(method) = message["method"].as_str().filter(|_| message["jsonrpc"] == "2.0") else {
        let rule = r#"a request must be an object with "jsonrpc": "2.0" and a method"#;
        return Some(McpError::new(INVALID_REQUEST, rule).response(id));
    };
    // No notification asks anything of us. A call has been answered by the time that its cancellation is read.
    let id = id?;
    Some(match result_of(method, &message["params"], call_tool) {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(error) => error.response(Some(id)),
    })
}

fn result_of(method: &str, params: &Value, call_tool: CallTool) -> std::result::Result<Value, McpError> {
    if !params.is_object() && !params.is_null() {
        return Err(McpError::new(INVALID_PARAMS, "params must be an object"));
    }
    let era = if method == "initialize" { Era::Handshake } else { era_of(&params["_meta"])? };
    let mut result = match (method, era) {
        ("initialize", _) => initialize(params),
        ("ping", Era::Handshake) => json!({}),
        ("server/discover", Era::PerRequest) => {
            json!({"supportedVersions": all_versions(), "capabilities": capabilities(), "instructions": INSTRUCTIONS})
        }
        ("server/discover", Era::Handshake) => {
            return Err(McpError::new(INVALID_PARAMS, format!("_meta must have {VERSION_KEY}: {PER_REQUEST_VERSION}")));
        }
        ("tools/list", _) => json!({"tools": Vec::from_iter(McpTool::ALL.iter().map(McpTool::definition))}),
        ("tools/call", _) => tool_result(params, call_tool)?,
        _ => return Err(McpError::new(METHOD_NOT_FOUND, format!("there is no method '{}'", clip(method)))),
    };
    if era == Era::PerRequest {
        result["resultType"] = json!("complete");
        result["_meta"] = json!({"io.modelcontextprotocol/serverInfo": server_info()});
        if method != "tools/call" {
            result["ttlMs"] = json!(TTL_MS);
            result["cacheScope"] = json!("public");
        }
    }
    Ok(result)
}

fn era_of(meta: &Value) -> std::result::Result<Era, McpError> {
    let Some(version) = meta.get(VERSION_KEY) else { return Ok(Era::Handshake) };
    match version.as_str() {
        None => Err(McpError::new(INVALID_PARAMS, format!("{VERSION_KEY} must be a string"))),
        Some(PER_REQUEST_VERSION) if meta[CAPABILITIES_KEY].is_object() => Ok(Era::PerRequest),
        Some(PER_REQUEST_VERSION) => Err(McpError::new(INVALID_PARAMS, format!("_meta must have {CAPABILITIES_KEY}"))),
        Some(version) if HANDSHAKE_VERSIONS.contains(&version) => Ok(Era::Handshake),
        Some(version) => Err(McpError {
            data: Some(json!({"supported": all_versions(), "requested": clip(version)})),
            ..McpError::new(UNSUPPORTED_VERSION, "this version of the protocol is not supported")
        }),
    }
}

/// A client that asks for a version that we lack is offered our newest.
fn initialize(params: &Value) -> Value {
    let asked = HANDSHAKE_VERSIONS.into_iter().find(|version| params["protocolVersion"] == *version);
    json!({
        "protocolVersion": asked.unwrap_or(HANDSHAKE_VERSIONS[0]),
        "capabilities": capabilities(),
        "serverInfo": server_info(),
        "instructions": INSTRUCTIONS,
    })
}

fn all_versions() -> Vec<&'static str> {
    [PER_REQUEST_VERSION].into_iter().chain(HANDSHAKE_VERSIONS).collect()
}

fn capabilities() -> Value {
    json!({"tools": {}})
}

fn server_info() -> Value {
    json!({"name": "acpscope", "version": env!("CARGO_PKG_VERSION")})
}

/// What goes wrong inside a tool is a result, so that the model reads it and can try again.
fn tool_result(params: &Value, call_tool: CallTool) -> std::result::Result<Value, McpError> {
    let name = params["name"].as_str().unwrap_or_default();
    let Some(tool) = McpTool::ALL.iter().find(|tool| tool.name == name) else {
        let names = McpTool::ALL.map(|tool| tool.name).join(", ");
        return Err(McpError::new(INVALID_PARAMS, format!("there is no tool '{}'; the tools are {names}", clip(name))));
    };
    let arguments = match &params["arguments"] {
        Value::Object(arguments) => arguments,
        Value::Null => &Map::new(),
        _ => return Err(McpError::new(INVALID_PARAMS, "arguments must be an object")),
    };
    let outcome = catching_panics(|| call_tool(tool, arguments));
    let is_error = outcome.is_err();
    // An error can quote recorded names, so it is a JSON string too.
    let text = outcome.unwrap_or_else(|problem| {
        ReplyObject::default().value("error", clipped(&problem.detail, MAX_SENTENCES)).to_string()
    });
    Ok(json!({"content": [{"type": "text", "text": text}], "isError": is_error}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_fails_one_call_alone() {
        let call = |name| json!({"jsonrpc": "2.0", "id": name, "method": "tools/call", "params": {"name": name}});
        let batch = json!([call("get_stats"), call("list_sessions")]).to_string();
        let mut call_tool = |tool: &McpTool, _: &Map<String, Value>| match tool.name {
            "get_stats" => panic!("in a tool"),
            _ => Ok("{}".to_owned()),
        };
        let responses = answer_line(batch.as_bytes(), &mut call_tool).unwrap();
        assert_eq!(
            responses[0]["result"]["content"][0]["text"],
            r#"{"error":"this met a bug in acpscope: in a tool"}"#
        );
        assert_eq!([0, 1].map(|nth| responses[nth]["result"]["isError"].clone()), [true, false]);
    }
}
