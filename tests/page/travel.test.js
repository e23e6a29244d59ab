// Real tapes, walked through from the keyboard.

import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { momentAt } from "../../src/debugger/page/session/moment.js";
import { spend } from "../../src/debugger/page/session/spent.js";
import { link } from "../../src/debugger/page/session/model.js";
import { DECISIONS, STARTED, longTape } from "./samples.js";
import { Debugger, ROOT, fixture, launch, press, sees, settled, visit } from "./support.js";

const [server, browser] = await Promise.all([new Debugger().start(), launch()]);
after(() => Promise.all([browser.close(), server.remove()]));

const sessions = { trip: "trip", long: "long" };
for (const file of fs.readdirSync(`${ROOT}/fixtures/real`)) sessions[file.replace(".jsonl", "")] = await server.tape(`${ROOT}/fixtures/real/${file}`);
await server.session("trip", DECISIONS, STARTED);
await server.call("/api/tapes", longTape("long", 60));

const CURSOR = '[role="tree"]:visible [aria-selected="true"]';

/** Each move is keys to press or a function, then what should be seen and where. */
function check(name, session, ...moves) {
  test(name, async () => {
    const page = await visit(browser, server, { session: sessions[session] });
    await settled(page);
    for (const [keys, pattern, where = CURSOR] of moves) {
      await (typeof keys === "string" ? press(page, keys) : keys(page));
      await sees(page, where, pattern);
    }
    assert.deepEqual(page.mishaps, []);
    await page.context().close();
  });
}
const type = (key, text) => (page) => press(page, key).then(() => page.keyboard.type(text));

check("it opens at the last failure, and goes back through the others", "codex-reject-fail",
  ["", /check\.py.*exit 3/],
  ["", /COMMAND .*python3 check\.py.* OUTPUT, EXIT CODE 3 .*check failed/, "#inspected"],
  ["E", /missing\.txt.*✗/],
  ["E", /No earlier failure/, "#notice"],
  [(page) => page.click("#findings a:has-text('rm -r')"), /rm -r build.*rejected/],
  ["", /You rejected it after .* OPTIONS ✓ No.* ○ Yes/, "#inspected"],
);
check("files and totals are as of the cursor", "claude-tools",
  ["t", /Tokens 15,000 in · 265 out Cost \$0\.0596 .* 1 FILE CHANGED greet\.py \+1 −1/, "#inspected"],
  ["C", /Tokens none yet .* 1 FILE CHANGED/, "#inspected"],
  ["d", /- print\("Helo, world"\) 1 \+ print\("Hello, world"\)/, "#inspected"],
  ["F", /Read greet\.py/],
  ["", /^$/, "#glance"],
  ["w", /agent → client .*"sessionUpdate":"tool_call"/, "#inspected"],
);
check("a healthy session opens on its slowest and costliest turns", "claude-subagent",
  ["", /SLOWEST TURNS SO FAR .*Turn 1 .*9\.7 s .*Turn 2 .*1\.8 s COSTLIEST TURNS SO FAR .*Turn 1 .*\$0\.0596 .*Turn 2/, "#inspected"],
  [(page) => page.click("#inspected a:has-text('Turn 1')"), /265 out · input is 3\.0× the context/, "#inspected"],
);
check("the plan is as of the cursor", "claude-v2-tools",
  ["", /1 OF 1 DONE/, "#glance"],
  [type("/", "kind:plan\n"), /0 OF 1 DONE ○ Read the code/, "#glance"],
);
check("a finding links to an earlier session with the same failure", "claude-v2-tools",
  [(page) => page.click("#findings a:has-text('earlier session')"), /Trigger a model error/, "#headline"],
  ["", /error .*400 mock failure/],
);
check("the conversation has the model, tokens and cost", "claude-v2-tools",
  ["3", /You · turn 1 Fix the typo.* thought Both steps are done.* claude-opus-5-5 · 30,000 in \(3,000 cached\) · 230 out · \$0\.1132/, "#messages"],
  ["", /Context 1% of 1M .* Context over time/, "#context"],
);
check("what an agent does not report says so", "gemini-tools", ["3", /Cost not reported .*This agent reports no cost\. Export/, "#context"]);
check("the tree shows a decision's grounds, lights the way to it, and folds", "trip",
  ["2", /likely cause .*The cache answers at once.* 40% sure ✓ use the cached timetable ○ ask the rail API ○ ask the user ∵ written 9 days ago .*book ✗ failed/, ".node.lit"],
  ["g h", /^\W*trip planner .*\+5 steps[^◆]*$/, ".node"],
  ["l l 1", /small-model/],
  ["w", /came from no tape/, "#inspected"],
);
check("the tree pans", "long", [
  async (page) => {
    await press(page, "2 g");
    await page.mouse.move(380, 850);
    await page.mouse.down();
    await page.mouse.move(380, 450, { steps: 4 });
    assert.equal(await page.locator("#tree").evaluate((tree) => tree.scrollTop), 400);
  },
  /Turn 2/, "#tree",
]);
check("reads fold, and the filter finds words in bodies", "long",
  ["g J j j", /read ×3 src\/part_1\.rs, src\/part_2\.rs, src\/part_3\.rs/],
  ["l j", /read src\/part_2\.rs/],
  [type("/", "test failed"), /^\W*Turn 50 [^❯]* cargo test part_50 ✗ failed[^❯$]*$/, ".row"],
  [type("Escape /", "file:part_7.rs kind:edit\n"), /edit src\/part_7\.rs/],
  ["", /^1 found$/, "#matched"],
);
check("it runs to a mark or a condition, and play stops at one", "long",
  ["g J J J b g r", /Turn 3/],
  [type("B", "is:failed\n"), /part_50/],
  ["R", /Turn 3/],
  ["K + + Space", /Turn 3/],
  ["", /^Play$/, "#play"],
  ["i g j", /thought/],
  ["j", /edit/],
);
check("the strip scrubs", "long", [(page) => page.click("#strip", { position: { x: 3, y: 15 } }), /part(_| )1\b/], ["ArrowRight ArrowLeft G", /closed/]);
check("the URL holds the session, the cursor and the filter", "long",
  [type("/", "tool:edit\n"), /part_1\.rs/],
  ["", /^60 found$/, "#matched"],
  ["J j 2", /part_2\.rs/],
  [(page) => page.waitForURL(/view=tree/).then(() => page.reload()), /edit.*part_2\.rs/, '.node[aria-selected="true"]'],
  ["", /^60 found$/, "#matched"],
);
check("a step copies as Markdown", "claude-tools", ["C y", /Copied 2 steps/, "#notice"], [
  async (page) => assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^## Edit greet\.py\n\nok · 1\.3 s\n\n```diff\n--- .*\n.*\n-print.*\n\+print/),
  /Edit/,
]);
check("search reaches every session, and the list filters", "claude-tools",
  [type("s", "timetables seldom"), /^1 found .* use the cached timetable$/, "#sessions"],
  ["Enter", /source use the cached/],
  [(page) => page.fill("#search", "").then(() => page.selectOption("#agent", "gemini-cli")).then(() => page.selectOption("#status", "Failures")), /^[^@]*✗ \d gemini-cli[^@]*$/, "#sessions"],
);
check("? lists the keys", "trip", ["?", /Next failure.* Copy as Markdown/, "#help"]);

test("the page's sums agree with the server's, on every real tape", async () => {
  for (const id of Object.values(sessions)) {
    const story = link(await server.call(`/api/sessions/${id}/steps`));
    const { traces } = await server.call(`/api/sessions/${id}/traces?limit=10000`);
    for (const { at } of story.steps.slice(0, 40)) {
      const { state } = await server.call(`/api/sessions/${id}/traces/${traces[at].id}/state`);
      const own = momentAt(story.changes, at);
      const shown = (it, files) => [it.plan, it.mode, it.model, it.context, it.input_tokens, it.cost_usd.toFixed(6), it.tool_calls, it.errors, files].map((part) => part ?? null);
      assert.deepEqual(shown(own, own.files.size), shown(state, state.file_count));
    }
    const splits = story.steps.filter((step) => step.kind === "turn").map((turn) => turn.split);
    if (splits.length !== 1) continue;
    const { agent, tools, you } = spend(story).totals;
    assert.ok([agent, tools, you].every((time, nth) => Math.abs(time - splits[0][nth]) < 2), `${id}: ${[agent, tools, you]} and ${splits}`);
  }
});

test("every step of the odd tapes can be shown", async () => {
  for (const name of ["agent-dies", "stdout-noise", "spec-subagent-session", "lone-surrogate", "huge-line"]) {
    const session = await server.tape(fixture(`cases/${name}`));
    const page = await visit(browser, server, { session });
    await settled(page);
    await press(page, "3 g");
    for (const nth of (await server.call(`/api/sessions/${session}/steps`)).steps.keys()) {
      await settled(page);
      await sees(page, "#inspected", new RegExp(`step ${nth + 1} .* as JSON`));
      await press(page, "j");
    }
    assert.deepEqual(page.mishaps, []);
    await page.context().close();
    await fetch(`${server.url}/api/sessions/${session}`, { method: "DELETE" });
  }
});
