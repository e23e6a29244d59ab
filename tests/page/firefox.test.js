// One pass through the page in the system's Firefox. Puppeteer drives it, since Playwright needs a build of its own.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { share } from "./shared_files.js";
import { Debugger, fixture, onPath, press, waitForText } from "./support.js";

test("each view, tab and kind of move works in Firefox, from the server and in a shared file", async (context) => {
  const server = await new Debugger().start();
  context.after(() => server.remove());
  const executablePath = process.env.FIREFOX ?? onPath("firefox-esr");
  const browser = await puppeteer.launch({ browser: "firefox", executablePath, defaultViewport: { width: 1440, height: 900 }, timeout: 90_000 });
  context.after(() => browser.close());
  const tape = fixture("real/codex-reject-fail");
  await goThrough(await browser.newPage(), `${server.url}/#session=${await server.tape(tape)}`);

  const [page, url, mishaps] = [await browser.newPage(), pathToFileURL((await share(tape)).file).href, []];
  // Firefox reports the font of its own list bullets as a request.
  const isExpected = (asked) => asked.split("#")[0] === url || asked.startsWith("data:font/");
  page.on("request", (request) => isExpected(request.url()) || mishaps.push(request.url()));
  page.on("console", (message) => mishaps.push(message.text()));
  await goThrough(page, url);
  assert.deepEqual(mishaps, []);
});

async function goThrough(page, url) {
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  await page.goto(url);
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
    await waitForText(() => page.$$eval(where, (all) => all.map((it) => it.innerText)), pattern);
  }
  assert.deepEqual(errors, []);
}
