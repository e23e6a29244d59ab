// A live session with real snapshots: a command's diff, and a file followed through the steps.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { Debugger, launch, press, sees, visit, waitForText, wrapAgent } from "./support.js";

const [server, browser] = await Promise.all([new Debugger().start(), launch()]);
after(() => Promise.all([browser.close(), server.remove()]));

const tapeText = () => fs.readdirSync(server.tapes).filter((name) => name.endsWith(".jsonl")).map((name) => fs.readFileSync(path.join(server.tapes, name), "utf8"));
const taped = (pattern) => waitForText(async () => tapeText(), pattern);
const update = (fields) => ["agent", { method: "session/update", params: { sessionId: "s", update: { toolCallId: "c", ...fields } } }];

test("a command's change appears as it is made, and a file is shown as of the cursor", async (context) => {
  const project = path.join(server.folder, "project");
  fs.mkdirSync(project);
  fs.writeFileSync(path.join(project, "calc.py"), "return a + b\n");
  const { proxy, send } = wrapAgent(server, ["--snapshots"]);
  context.after(() => proxy.stdin.end());
  send(["client", { id: 1, method: "session/new", params: { cwd: project } }], ["agent", { id: 1, result: { sessionId: "s" } }]);
  await taped(/result/);
  send(["client", { id: 2, method: "session/prompt", params: { sessionId: "s", prompt: [{ type: "text", text: "Go" }] } }]);
  await taped(/turn_start/);
  send(update({ sessionUpdate: "tool_call", kind: "execute", rawInput: { command: "python gen.py" } }));
  await waitForText(async () => [JSON.stringify(await server.call("/api/sessions"))], /"id":"s"/);
  const page = await visit(browser, server, { session: "s" });
  await page.click("#timeline >> text=python gen.py");
  fs.writeFileSync(path.join(project, "calc.py"), "return a - b <b>\n");
  send(update({ sessionUpdate: "tool_call_update", status: "completed" }));
  await sees(page, "#seen-changes", /1 file changed on disk calc\.py.*return a \+ b.*return a - b <b>/i);
  await sees(page, "#state-summary", /calc\.py \+1 [-−]1/);
  send(["agent", { id: 2, result: { stopReason: "end_turn" } }]);
  await taped(/turn_end/);
  proxy.stdin.end();
  await once(proxy, "exit");

  await press(page, "v");
  await page.click("#snapshot-paths >> text=calc.py");
  await sees(page, "#snapshot-file", /return a - b <b>/);
  await sees(page, ".command-line", /^acpscope rewind \S+\.jsonl --before \d+ --into DIR acpscope rerun \S+ --from-turn 1 -- COMMAND$/);
  await press(page, "K");
  await sees(page, "#snapshot-file", /return a \+ b/);
  assert.deepEqual(page.mishaps, []);
});

test("a branch links to its comparison with its parent", async () => {
  const turn = (session, id) => [
    { t: id, from: "client", line: JSON.stringify({ id, method: "session/prompt", params: { sessionId: session, prompt: [{ type: "text", text: "Go" }] } }) },
    { t: id, from: "agent", line: JSON.stringify({ id, result: { stopReason: "end_turn" } }) },
  ];
  const upload = (header, records) => server.call("/api/tapes", Buffer.from([{ tape: 1, ...header }, ...records].map((line) => `${JSON.stringify(line)}\n`).join("")));
  const id = "a".repeat(32);
  await upload({ id }, [...turn("parent", 1), ...turn("parent", 2)]);
  await upload({ id: "b".repeat(32), parent: { tape: id, turn: 2 } }, turn("branch", 1));
  const page = await visit(browser, server, { session: "branch" });
  await page.click("text=Compare with its parent from turn 2");
  await sees(page, "#report", /Comparison from turn 2.*The same behaviour in 1 turn/);
  assert.deepEqual(page.mishaps, []);
});
