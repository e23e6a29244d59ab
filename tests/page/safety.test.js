// Recorded text stays text, odd values break nothing, and the page can be used without sight or a mouse.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import axe from "axe-core";
import { DECISIONS, STARTED, answer, call, chunk, done, prompt, tapeOf, update } from "./samples.js";
import { Debugger, fixture, launch, press, sees, settled, visit } from "./support.js";

const [server, browser] = await Promise.all([new Debugger().start(), launch()]);
after(() => Promise.all([browser.close(), server.remove()]));

/** Whatever loaded from it would come from the test's own server, and be noticed. */
const MARKUP = `"'><img src=/ran onerror=window.ran=1><script>window.ran=1</script> ![x](/ran) [y](javascript:window.ran=1) <style>@import "/ran"</style>`;

/** Shows each step in each view and tab, and checks the whole page every time. */
async function walk(session, inspect) {
  const page = await visit(browser, server, { session });
  await settled(page);
  await press(page, "g");
  const { steps } = await server.call(`/api/sessions/${encodeURIComponent(session)}/rows`);
  for (let nth = 0; nth < steps; nth++) {
    for (const keys of ["2 t", "1 w", "3 d"]) {
      await press(page, keys);
      await settled(page);
      await inspect(page);
    }
    await sees(page, "#inspected", new RegExp(`step ${nth + 1} .*( as JSON|Source inferred)`));
    await press(page, "y");
    await sees(page, "#notice", /^Copied/);
    await press(page, "1 ArrowDown");
  }
  assert.deepEqual(page.mishaps, []);
  return page;
}

async function hasNoMarkup(page) {
  const found = await page.evaluate(() => [window.ran, document.querySelectorAll("body :is(script, style, [onerror], img:not(h1 *), a:not([href^='#']))").length]);
  assert.deepEqual(found, [undefined, 0]);
}

test("markup in every field of a tape stays text", async () => {
  const x = MARKUP;
  const options = [{ optionId: "a", name: x, kind: x }, { optionId: "b", name: x, kind: "reject_once" }];
  const lines = [
    ["client", { id: 0, method: "initialize", params: { protocolVersion: 1 } }],
    ["agent", { id: 0, result: { protocolVersion: 1, agentInfo: { name: x } } }],
    prompt(x, 1, x),
    chunk(x, "thought", x),
    update(x, { sessionUpdate: "plan", entries: [{ content: x, status: x }] }),
    update(x, { sessionUpdate: "current_mode_update", currentModeId: x }),
    call(x, x, { kind: "edit", title: x, rawInput: { [x]: x }, content: [{ type: "diff", path: x, oldText: x, newText: `${x}!` }] }),
    ["agent", { id: 2, method: "session/request_permission", params: { sessionId: x, toolCall: { toolCallId: x, title: x }, options } }],
    ["client", { id: 2, result: { outcome: { outcome: "selected", optionId: "a" } } }],
    done(x, x, "completed"),
    call(x, "run", { kind: "execute", title: x, rawInput: { command: x } }),
    ["stderr", x],
    done(x, "run", "failed", x),
    chunk(x, "message", x),
    answer(1),
  ];
  const { sessions } = await server.call("/api/tapes", Buffer.from(tapeOf(lines)));
  const page = await walk(sessions[0].id, hasNoMarkup);
  for (const where of ["#headline", "#findings", "#sessions", "#state-summary", "#messages"]) await sees(page, where, /<img src=\/ran onerror/);
  await page.fill("#search", "onerror");
  await sees(page, "#sessions", /found .*<script>/);
  await hasNoMarkup(page);
});

test("any value in any field of an event is shown, and as text", async () => {
  const types = ["agent_start", "llm_request", "llm_response", "tool_call", "tool_result", "decision", "error", MARKUP];
  const fields = "title model messages content tool_calls usage tool_name arguments result error files diffs locations plan reasoning chosen_action alternatives evidence error_type error_message stack_trace upstream_event_ids".split(" ");
  for (const [nth, value] of [MARKUP, [MARKUP, null, { path: MARKUP, role: MARKUP, content: [7], name: 7 }], { input_tokens: MARKUP, toString: 7 }].entries()) {
    const all = Object.fromEntries(fields.map((field) => [field, value]));
    const events = types.map((event_type, place) => ({ id: `${place}${MARKUP}`, event_type, name: event_type === "decision" ? "plan" : MARKUP, data: { [MARKUP]: value }, ...all }));
    await server.session(`${nth}${MARKUP}`, events, { agent_name: MARKUP, config: { host: value }, status: "completed" });
    await (await walk(`${nth}${MARKUP}`, hasNoMarkup)).context().close();
  }
});

test("the policy stops markup even if the page's own code were to try", async () => {
  const page = await visit(browser, server);
  await assert.rejects(page.evaluate((markup) => document.createRange().createContextualFragment(markup), MARKUP), /TrustedHTML/);
});

for (const [colorScheme, width] of [["light", 1440], ["dark", 1440], ["light", 420]]) {
  test(`axe finds nothing in any view, ${colorScheme} at ${width}`, async () => {
    await server.session("trip", DECISIONS, STARTED);
    const tape = await server.tape(fixture("real/claude-v2-tools"));
    const tours = { [tape]: ["", "2 t", "3 w", "1 d g c", "?", "Escape B", "Escape s"], trip: ["2 k k k"] };
    for (const [session, tour] of Object.entries(tours)) {
      const page = await visit(browser, server, { session }, { colorScheme, viewport: { width, height: 900 } });
      await settled(page);
      await page.evaluate(axe.source);
      for (const keys of tour) {
        await press(page, keys);
        await settled(page);
        const { violations } = await page.evaluate(() => window.axe.run());
        assert.deepEqual(violations.map(({ id, nodes }) => `${keys}: ${id} ${nodes[0].target} ${nodes[0].failureSummary}`), []);
        assert.deepEqual(await page.evaluate(() => [document.documentElement.scrollWidth, document.documentElement.scrollHeight]), [width, 900]);
      }
      await page.context().close();
    }
  });
}
