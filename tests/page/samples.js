// Invented sessions, for what no real tape has.

const at = (seconds) => new Date(Date.UTC(2026, 0, 5, 10, 0, 0, seconds * 1000)).toISOString();
export const STARTED = { started_at: at(0) };

/** A Python agent that states its decisions, and acts on a poor one. */
export const DECISIONS = [
  { id: "start", event_type: "agent_start", name: "trip planner" },
  { id: "ask", event_type: "llm_request", model: "small-model", messages: [{ role: "user", content: "Find me a train to **Lyon** on Friday." }] },
  { id: "said", event_type: "llm_response", parent_id: "ask", content: "I will look up the timetable.", usage: { input_tokens: 420, output_tokens: 35 }, cost_usd: 0.002 },
  {
    id: "choose", event_type: "decision", name: "source", confidence: 0.4, chosen_action: "use the cached timetable",
    reasoning: "The cache answers at once, and timetables seldom change within a week.",
    alternatives: [{ action: "ask the rail API", why_not: "slow" }, "ask the user"], evidence: [{ source: "cache", content: "written 9 days ago" }],
  },
  { id: "look", event_type: "tool_call", parent_id: "choose", tool_name: "timetable", arguments: { to: "Lyon", day: "Friday" } },
  { id: "seen", event_type: "tool_result", parent_id: "look", tool_name: "timetable", result: { train: "6607", leaves: "08:54" } },
  { id: "saved", event_type: "checkpoint", name: "before booking" },
  { id: "book", event_type: "tool_call", tool_name: "book", arguments: { train: "6607" } },
  { id: "refused", event_type: "tool_result", parent_id: "book", tool_name: "book", error: "train 6607 does not run on Friday", upstream_event_ids: ["choose"] },
  { id: "end", event_type: "agent_end", status: "error" },
].map((event, nth) => ({ parent_id: nth > 0 ? "start" : null, timestamp: at(nth * 0.7), ...event }));

const HISTORY = [{ role: "system", content: "Be brief." }, { role: "user", content: "Hello" }, { role: "assistant", content: "Hello." }, { role: "user", content: "A train?" }];

/** A Python agent whose model call fails, and that then asks a subagent. */
export const TEAM = [
  { id: "boss", parent_id: null, event_type: "agent_start", name: "boss" },
  { id: "ask", parent_id: "boss", event_type: "llm_request", model: "large-model", messages: HISTORY },
  { id: "ask.end", parent_id: "ask", event_type: "llm_response", error: "rate limited" },
  { id: "scout", parent_id: "boss", event_type: "agent_start", name: "scout" },
  { id: "look", parent_id: "scout", event_type: "llm_request", model: "small-model", messages: [{ role: "user", content: "Look it up" }] },
  { id: "look.end", parent_id: "look", event_type: "llm_response", content: "Found it." },
  { id: "scout.end", parent_id: "scout", event_type: "agent_end" },
  { id: "boss.end", parent_id: "boss", event_type: "agent_end", result: "Take the 08:54." },
].map((event, nth) => ({ timestamp: at(nth), ...event }));

/** A tape from pairs of a side and its message, a tenth of a second apart. */
export const tapeOf = (lines, first = 0) =>
  lines.map(([from, message], nth) => `${JSON.stringify({ t: (first + nth) / 10, from, line: from === "stderr" ? message : JSON.stringify({ jsonrpc: "2.0", ...message }) })}\n`).join("");

export const update = (sessionId, fields) => ["agent", { method: "session/update", params: { sessionId, update: fields } }];
export const prompt = (sessionId, id, text) => ["client", { id, method: "session/prompt", params: { sessionId, prompt: [{ type: "text", text }] } }];
export const chunk = (sessionId, kind, text) => update(sessionId, { sessionUpdate: `agent_${kind}_chunk`, content: { type: "text", text } });
export const call = (sessionId, toolCallId, fields) => update(sessionId, { sessionUpdate: "tool_call", toolCallId, ...fields });
export const done = (sessionId, toolCallId, status, text) =>
  update(sessionId, { sessionUpdate: "tool_call_update", toolCallId, status, content: text ? [{ type: "content", content: { type: "text", text } }] : undefined });
export const answer = (id) => ["agent", { id, result: { stopReason: "end_turn" } }];

/** A turn reads three files, edits one and runs the tests, which fail in every fiftieth. It makes 15 events. */
export const longTurn = (session, nth) => [
  prompt(session, nth, `Task ${nth}: make the tests pass`),
  chunk(session, "thought", `The fault is most likely in part ${nth % 500}.`),
  ...[0, 1, 2].flatMap((file) => [
    call(session, `r${nth}.${file}`, { kind: "read", title: "Read", locations: [{ path: `src/part_${(nth + file) % 500}.rs` }] }),
    done(session, `r${nth}.${file}`, "completed", "fn main() {}"),
  ]),
  call(session, `e${nth}`, { kind: "edit", title: "Edit", status: "completed", content: [{ type: "diff", path: `src/part_${nth % 500}.rs`, oldText: "a\n", newText: "b\n" }] }),
  call(session, `x${nth}`, { kind: "execute", title: "Run", rawInput: { command: `cargo test part_${nth}` } }),
  done(session, `x${nth}`, nth % 50 === 0 ? "failed" : "completed", nth % 50 === 0 ? "error: a test failed" : "test result: ok"),
  chunk(session, "message", `Task ${nth} is **done**.`),
  answer(nth),
];

export const longTape = (session, turns) => Buffer.from(tapeOf(Array.from({ length: turns }, (_, nth) => longTurn(session, nth + 1)).flat()));
