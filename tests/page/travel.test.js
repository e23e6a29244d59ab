// Real tapes, walked through from the keyboard.

import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { DECISIONS, STARTED, TEAM, answer, call, chunk, done, longTape, prompt, tapeOf } from "./samples.js";
import { Debugger, ROOT, fixture, launch, press, sees, settled, visit } from "./support.js";

const [server, browser] = await Promise.all([new Debugger().start(), launch()]);
after(() => Promise.all([browser.close(), server.remove()]));

const sessions = { trip: "trip", long: "long", team: "team", wordy: "wordy", parallel: "parallel" };
for (const file of fs.readdirSync(`${ROOT}/fixtures/real`)) sessions[file.replace(".jsonl", "")] = await server.tape(`${ROOT}/fixtures/real/${file}`);
await server.session("trip", DECISIONS, STARTED);
await server.call("/api/tapes", longTape("long", 60));
await server.session("team", TEAM, { ...STARTED, status: "completed" });
sessions.wreck = await server.tape(fixture("planted/codex-wreck"));
sessions.bloat = await server.tape(fixture("planted/claude-bloat"));
const paragraphs = (count) => Array.from({ length: count }, (_, nth) => `Paragraph ${nth} says little.`).join("\n\n");
const invented = {
  wordy: [prompt("wordy", 1, "Go on"), chunk("wordy", "message", paragraphs(200)), answer(1), prompt("wordy", 2, "More"), chunk("wordy", "message", "x".repeat(380_000)), answer(2)],
  // The edit ends while the command, which began first, still runs.
  parallel: [
    prompt("parallel", 1, "Both"),
    call("parallel", "slow", { kind: "execute", title: "Run", rawInput: { command: "make" } }),
    call("parallel", "edit", { kind: "edit", title: "Edit", status: "completed", content: [{ type: "diff", path: "a.rs", oldText: "a\n", newText: "b\n" }] }),
    done("parallel", "slow", "completed", "built"),
    answer(1),
  ],
};
for (const lines of Object.values(invented)) await server.call("/api/tapes", Buffer.from(tapeOf(lines)));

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
  ["t", /Tokens 15,000 in .*· 265 out Cost \$0\.0596 .* 1 FILE CHANGED greet\.py \+1 −1/, "#inspected"],
  ["C", /Tokens none yet .* 1 FILE CHANGED/, "#inspected"],
  ["d", /- print\("Helo, world"\) \+ print\("Hello, world"\)/, "#inspected"],
  ["F", /Read greet\.py/],
  ["", /^$/, "#state-summary"],
  ["w", /agent → client .*"sessionUpdate":"tool_call"/, "#inspected"],
);
check("a healthy session opens on its slowest and costliest turns", "claude-subagent",
  ["", /SLOWEST TURNS SO FAR .*Turn 1 .*9\.7 s .*Turn 2 .*1\.8 s COSTLIEST TURNS SO FAR .*Turn 1 .*\$0\.0596 .*Turn 2/, "#inspected"],
  [(page) => page.click("#inspected a:has-text('Turn 1')"), /265 out · input is 3\.0× the context/, "#inspected"],
);
check("the plan is as of the cursor", "claude-v2-tools",
  ["", /1 OF 1 DONE/, "#state-summary"],
  [type("/", "kind:plan\n"), /0 OF 1 DONE ○ Read the code/, "#state-summary"],
);
check("a finding links to an earlier session with the same failure", "claude-v2-tools",
  [(page) => page.click("#findings a:has-text('earlier session')"), /Trigger a model error/, "#headline"],
  ["", /end of turn .*400 mock failure/],
);
check("the conversation has the model, tokens and cost", "claude-v2-tools",
  ["3", /You · turn 1 Fix the typo.* thought Raw Both steps are done.* claude-opus-5-5 · 30,000 in \(3,000 cached\) · 230 out · \$0\.1132/, "#messages"],
  ["", /Context 1% full .* Context over time/, "#context"],
);
check("what an agent does not report says so", "gemini-tools", ["3", /Cost not reported .*This agent reports no cost/, "#context"]);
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
  ["K", /Turn 2/],
  ["+ + Space", /Turn 3/],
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
  async (page) => assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^## Edit greet\.py\n\nok · 1\.1 s\n\n```diff\n--- .*\n.*\n-print.*\n\+print/),
  /Edit/,
]);
check("the manual's walk-through", "wreck",
  ["", /python3 test_calc\.py/],
  ["", /AssertionError: add is wrong/, "#inspected"],
  ["", /Likely cause: “sed -i/, "#verdict"],
  ["", /likely cause/, "#findings"],
  [type("/", "test_calc"), /^(\$[^$]*test_calc[^$]*){2}$/, '.row:not([data-kind="turn"])'],
  ["Escape", /greet\.py/, "#timeline"],
  ["", /^$/, "#matched"],
  [type("/", "sed kind:execute\n"), /sed -i/],
  ["Escape j", /allowed/],
  ["w", /request_permission/, "#inspected"],
  ["t y", /Copied/, "#notice"],
);
check("play stops at a read that is folded away", "long",
  [type("g B", "file:part_3.rs"), /Run to/, "#jumps"],
  ["Escape + + Space", /read src\/part_3\.rs/],
  ["", /^Play$/, "#play"],
);
check("play stops at a read that is filtered out", "long",
  [type("/", "kind:edit\n"), /edit src\/part_1\.rs/],
  [type("B", "file:part_4.rs"), /Run to/, "#jumps"],
  ["Escape + + Space", /read src\/part_4\.rs/],
);
check("a link into folded reads selects its step, and keeps the filter", "long",
  [type("/", "kind:edit\n"), /edit src\/part_1\.rs/],
  ["J j", /edit src\/part_2\.rs/],
  [(page) => page.click("#inspected a:has-text('read')"), /read src\/part_2\.rs/],
  ["", /^60 found$/, "#matched"],
  ["3", /Later/, "#messages"],
  [(page) => page.click("#messages a:has-text('Later')"), /Earlier/, "#messages"],
  ["", /^60 found$/, "#matched"],
);
check("the cost is as of the cursor within a turn", "vibe-tools", ["t g j j j j j j j j j", /Cost \$0\.00[1-7]/, "#inspected"]);
check("an edit that a later step made is not listed yet", "parallel",
  [type("t /", "make\n"), /None has changed so far/, "#inspected"],
  ["Escape j", /1 FILE CHANGED a\.rs/, "#inspected"],
);
check("it opens on the failed command, and counts it once", "fastagent-clientio",
  ["", /^(?!.*wait_for_exit).*✗/],
  ["G", /✗ 2 failed/, "#totals"],
);
check("tokens of the last model call alone carry a warning", "opencode-tools", ["", /tokens of the last model call only/, "#warnings"]);
check("the filter takes units and permissions, and says what it cannot read", "codex-reject-fail",
  [type("/", "kind:permission\n"), /rejected|allowed/],
  [type("/", "slower:1m"), /^0 found$/, "#matched"],
  [type("Escape /", "slower:1ms"), /^[1-9]\d* found$/, "#matched"],
  [type("Escape /", "slower:soon"), /takes a time such as 500ms/, "#matched"],
);
check("breakpoints and the tab outlast a reload", "long",
  ["g J b t J", /Turn 2/],
  [(page) => page.waitForURL(/tab=state&mark=/).then(() => page.reload()).then(() => settled(page)), /Tool calls/, "#inspected"],
  ["G R", /Turn 1/],
);
check("scrolling brings the rest of the session", "long", ["g", /connection/], [
  async (page) => {
    while (!(await page.innerText("#timeline")).includes("Turn 60")) await page.locator("#timeline").evaluate((pane) => pane.scrollBy(0, 600));
  },
  /Turn 60/, "#timeline",
], ["j", /Turn 1/]);
check("a program's conversation has its system prompt, errors, subagents and answer", "team",
  ["3", /SYSTEM Be brief\..* rate limited .*Subagent scout · small-model .*Found it\..*boss · answer Take the 08:54\./, "#messages"],
);
check("selecting text in a long reply leaves it in place", "wordy", ["3 g J", /Paragraph 150/, "#messages"], [
  async (page) => {
    const paragraph = page.locator("#messages p", { hasText: "Paragraph 150 " });
    await paragraph.scrollIntoViewIfNeeded();
    const before = await paragraph.boundingBox();
    await paragraph.dblclick({ position: { x: 10, y: 8 } });
    await sees(page, "#inspected", /reply .*Paragraph 0/);
    assert.deepEqual([await paragraph.boundingBox(), await page.evaluate(() => `${getSelection()}`.trim())], [before, "Paragraph"]);
  },
  /Paragraph 150/, "#messages [aria-current]",
]);
check("Copy says when a text was too long to keep", "wordy", ["", /reply x/], ["y", /Copied 1 step .*cut at 256 KiB/, "#notice"]);
check("on a phone the buttons stay put, the conversation has room, and Escape closes the drawer", "claude-tools", [
  async (page) => {
    await page.setViewportSize({ width: 390, height: 700 });
    const button = page.locator('[data-does="back"]');
    const before = await button.boundingBox();
    for (let nth = 0; nth < 12; nth++) {
      await button.click();
      await settled(page);
      assert.deepEqual(await button.boundingBox(), before);
    }
    await press(page, "3");
    assert.ok((await page.locator("#messages").boundingBox()).height > 250);
    await page.click("#drawer");
    await sees(page, "#side:visible", /./);
    await press(page, "Escape");
  },
  /^$/, "#side:visible",
]);
check("the verdict leads, and the chart names the jump and leads to each call", "bloat",
  ["", /^\W*Read server\.log/],
  ["", /^Turn 1 Most time .*server\.log.* Advice Have the agent .*Context of each model call.*cached share unknown .*\+17,500 tokens after “Read server\.log”/, "#verdict"],
  ["", /^warning · context bloat .* wasted 157,500 tokens and \$0\.1155 \(estimated\)/, "#findings"],
  [(page) => page.click("#verdict .bars .jump"), /model call .*Growth \+17,500 tokens .*Source inferred .*GREW AFTER .*server\.log/, "#inspected"],
  [(page) => page.click("#verdict figure p a"), /Read server\.log/],
);
check("a call with its own tokens is split into cached and new", "qwen-tools", ["", /Input of each model call.* cached new/, "#verdict"], ["g m", /[\d,]+ in .*out/]);
check("stepping passes over routine model calls, and the arrows and m do not", "long",
  ["g J j j", /read ×3/],
  ["j", /edit/],
  ["ArrowUp", /model call/],
  ["k m", /model call/],
);
check("? lists the keys", "trip", ["?", /Next failure.* Copy as Markdown/, "#help"]);

test("every step of the odd tapes can be shown", async () => {
  for (const name of ["agent-dies", "stdout-noise", "spec-subagent-session", "lone-surrogate", "huge-line"]) {
    const session = await server.tape(fixture(`cases/${name}`));
    const page = await visit(browser, server, { session });
    await settled(page);
    await press(page, "3 g");
    // In the conversation the arrows would scroll.
    await page.locator("#messages").blur();
    const { steps } = await server.call(`/api/sessions/${session}/rows`);
    for (let nth = 0; nth < steps; nth++) {
      await settled(page);
      await sees(page, "#inspected", new RegExp(`step ${nth + 1} .*( as JSON|Source inferred)`));
      await press(page, "ArrowDown");
    }
    assert.deepEqual(page.mishaps, []);
    await page.context().close();
    await fetch(`${server.url}/api/sessions/${session}`, { method: "DELETE" });
  }
});
