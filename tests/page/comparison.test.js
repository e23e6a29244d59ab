// The page's comparison says what `acpscope diff` says of the same tapes.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { after, test } from "node:test";
import { Debugger, binary, fixture, launch, sees, visit } from "./support.js";

const [server, browser] = await Promise.all([new Debugger().start(), launch()]);
after(() => Promise.all([browser.close(), server.remove()]));
const tapes = [fixture("real/claude-tools"), fixture("real/gemini-tools")];
const [claude, gemini] = [await server.tape(tapes[0]), await server.tape(tapes[1])];

const squeezed = (text) => text.replace(/\s+/g, " ").trim();

test("a comparison is reached from a session, has diff's figures, and leads to each step", async () => {
  const page = await visit(browser, server, { session: claude });
  await page.click("[name=compare]");
  await page.click("#report a.entry");
  await sees(page, "#parting", /The runs part/);

  const [verdict, table] = spawnSync(binary("acpscope"), ["diff", ...tapes], { env: {}, encoding: "utf8" }).stdout.split("\n\n");
  assert.equal(squeezed(await page.innerText("#parting")), squeezed(verdict.replace(":\n", ".\n").replace(/^ {2}(before|after)/gm, "")));
  const printed = table.trim().split("\n").slice(1).map(squeezed);
  const drawn = (await page.locator("#compared-figures tbody tr").allInnerTexts()).map(squeezed);
  assert.deepEqual(drawn.slice(0, printed.length), printed);
  assert.match(drawn[printed.length], /^estimate none \$[\d.]+ \(estimated\)$/);
  await sees(page, "#compared-files", /greet\.py \+\d+ -\d+ \+\d+ -\d+/);

  await page.click(".first-difference + .aligned a:last-child");
  await sees(page, "#timeline [aria-selected=true]", /read_file/);
  assert.deepEqual(page.mishaps, []);
});

/** A turn for each list of tools. */
function program(id, turns) {
  let second = 0;
  const event = (fields) => ({ id: `${id}-${++second}`, timestamp: new Date(Date.UTC(2026, 0, 5, 10, 0, second)).toISOString(), ...fields });
  const events = [];
  for (const tools of turns) {
    const start = event({ event_type: "agent_start", name: "agent" });
    events.push(start);
    for (const tool_name of tools) {
      const call = event({ event_type: "tool_call", tool_name, parent_id: start.id });
      events.push(call, event({ event_type: "tool_result", tool_name, parent_id: call.id }));
    }
    events.push(event({ event_type: "agent_end", name: "agent", parent_id: start.id }));
  }
  return server.session(id, events);
}

test("the steps after an added one are aligned again, and a link can begin at a later turn", async () => {
  await program("parent", [["read", "test"], ["read"]]);
  await program("branch", [["read", "<b>lint</b>", "test"], ["read"]]);
  const page = await visit(browser, server, { before: "parent", after: "branch" }, { viewport: { width: 390, height: 800 } });
  await sees(page, "#parting", /part at turn 1, call 2/);
  await sees(page, "#compared-turn-1 .mark", /^= = ≠ = =$/);
  await sees(page, ".aligned.differs", /nothing.*<b>lint<\/b>/);
  assert.ok(await page.$eval("#report", (pane) => pane.scrollWidth <= pane.clientWidth));

  await page.goto(`${server.url}/#before=parent&after=branch&from_turn=2`);
  await sees(page, "#parting", /^The same behaviour in 1 turn\.$/);
  await sees(page, "#compared-figures", /calls 1 1 time/);
  await page.goto(`${server.url}/#before=gone&after=${gemini}`);
  await sees(page, "#report", /Cannot show it: .*gone/);
  assert.deepEqual(page.mishaps, []);
});
