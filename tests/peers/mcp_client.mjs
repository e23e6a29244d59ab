// Asks why a run failed, with MCP's official client, and prints what it was told as JSON.
// Usage: node mcp_client.mjs PACKAGES legacy|auto COMMAND [ARGUMENT...]

import { createRequire } from "node:module";

const [packages, mode, command, ...args] = process.argv.slice(2);
const require = createRequire(`${packages}/`);
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const client = new Client({ name: "peer", version: "1" }, { versionNegotiation: { mode } });
const protocolErrors = [];
client.onerror = (error) => protocolErrors.push(String(error));
await client.connect(new StdioClientTransport({ command, args }));

/** @param {string} name @param {Record<string, unknown>} toolArguments */
async function call(name, toolArguments) {
  const result = await client.callTool({ name, arguments: toolArguments });
  return { is_error: result.isError, ...JSON.parse(result.content[0].text) };
}

const { tools } = await client.listTools();
const listed = await call("list_sessions", { has_errors: true });
const { session_id } = listed.sessions[0];
const explained = await call("explain_turn", { session_id });
const told = {
  version: client.getNegotiatedProtocolVersion(),
  server: client.getServerVersion(),
  instructions: client.getInstructions(),
  tools,
  listed,
  explained,
  step: await call("get_step", { session_id, step_id: explained.findings[0].step_ids[0] }),
  found: await call("search_steps", { query: "check failed", only_failed: true }),
  stats: await call("get_stats", { since: "all", by: "finding" }),
  unknown: await call("explain_turn", { session_id: "none" }),
  protocol_errors: protocolErrors,
};
await client.close();
console.log(JSON.stringify(told));
