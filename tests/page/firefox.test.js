// One pass through the page in Firefox.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Debugger, fixture, launchFirefox, press, sees, visit } from "./support.js";

test("each view, tab and kind of move works in Firefox", async (context) => {
  const [server, browser] = await Promise.all([new Debugger().start(), launchFirefox()]);
  context.after(() => Promise.all([browser.close(), server.remove()]));
  const page = await visit(browser, server, { session: await server.tape(fixture("real/codex-reject-fail")) }, { permissions: [] });
  const moves = [
    ["", "#inspected", /python3 check\.py.*check failed/],
    ["E", '.row[aria-selected="true"]', /missing\.txt/],
    ["2", '.node[aria-selected="true"]', /missing\.txt/],
    ["3", "#messages", /You · turn 1/],
    ["t", "#inspected", /Tool calls \d/],
    ["w", "#inspected", /agent → client/],
    ["1 / c h e c k", "#matched", /found/],
    ["Escape", "#matched", /^$/],
    ["g", "#position", /^1 \//],
  ];
  for (const [keys, where, pattern] of moves) {
    await press(page, keys);
    await sees(page, where, pattern);
  }
  assert.deepEqual(page.mishaps, []);
});
