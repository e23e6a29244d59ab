//! MCP-over-ACP: an `mcp/message` request carries an MCP request to a server that the client provides.

use super::label;
use crate::wire::{Json, Object};

#[derive(Clone, Debug)]
pub struct McpRequest {
    pub method: String,
    /// The tool that a `tools/call` names.
    pub tool: Option<String>,
}

impl McpRequest {
    pub fn read(params: &Object) -> Option<McpRequest> {
        let method = label(params.get("method"))?;
        let tool = if method == "tools/call" { label(params.at(&["params", "name"])) } else { None };
        Some(McpRequest { method, tool })
    }

    pub fn arguments<'a>(params: &Object<'a>) -> Json<'a> {
        params.at(&["params", "arguments"])
    }
}

/// The MCP outcome inside a successful `mcp/message` response.
pub struct McpResponse<'a> {
    pub result: Json<'a>,
    pub error: Json<'a>,
}

impl<'a> McpResponse<'a> {
    pub fn read(outer: Json<'a>) -> McpResponse<'a> {
        let fields = outer.object();
        let (result, error) = (fields.get("result"), fields.get("error"));
        // The first draft of the protocol sends the MCP result with nothing around it.
        let is_bare = result.is_absent() && error.is_absent();
        McpResponse { result: if is_bare { outer } else { result }, error }
    }

    /// A tool that ran and failed is a result to MCP, with a flag.
    pub fn tool_failed(&self) -> bool {
        self.result.get("isError").raw() == "true"
    }
}
