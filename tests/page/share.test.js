// A shared file, opened from the disk: it is the server's page, it asks for nothing, and recorded text stays text.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { answer, call, chunk, done, longTape, prompt, tapeOf, update } from "./samples.js";
import { acpscope, fixturesIn, folder, saved, share } from "./shared_files.js";
import { Debugger, fixture, launch, press, sees, settled, visit } from "./support.js";

const [server, browser] = await Promise.all([new Debugger().start(), launch()]);
after(() => Promise.all([browser.close(), server.remove()]));

/** Once the test is over, the page must have asked for nothing but itself, and have logged nothing. */
async function open(context, file, hash = "", options = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, permissions: ["clipboard-read", "clipboard-write"], ...options });
  const [url, mishaps] = [pathToFileURL(file).href, []];
  page.on("pageerror", (error) => mishaps.push(error.stack));
  page.on("console", (message) => mishaps.push(message.text()));
  page.on("dialog", (dialog) => mishaps.push(dialog.message()));
  page.on("request", (request) => request.url().split("#")[0] === url || mishaps.push(request.url()));
  context.after(() => page.close().then(() => assert.deepEqual(mishaps, [])));
  await page.goto(url + hash);
  return page;
}

test("each view, tab and kind of move works, and what needs a server is not offered", async (context) => {
  const { file } = await share(fixture("real/codex-reject-fail"));
  const page = await open(context, file);
  const moves = [
    ["", "#inspected", /python3 check\.py.*check failed/],
    ["y", "#notice", /Copied \d steps? as Markdown/],
    ["E", '.row[aria-selected="true"]', /missing\.txt/],
    ["2", '.node[aria-selected="true"]', /missing\.txt/],
    ["3", "#messages", /You · turn 1/],
    ["t", "#inspected", /Tool calls \d/],
    ["w v", "#inspected", /agent → client.*From the tape/],
    ["1 / c h e c k", "#matched", /\d found/],
    ["Escape / i s : x", "#matched", /is: takes failed/],
    ["Escape g", "#position", /^1 \//],
    ["", "#shared-contents", /1 session with 2 turns.*Secrets 0 replaced/],
    ["?", "#keys", /^(?!.*(Search all|Delete|Open a tape|The files at)).*The wire lines/],
    ["Escape J d", "#inspected", /^❯ Turn 1/],
  ];
  for (const [keys, where, pattern] of moves) {
    await press(page, keys);
    await sees(page, where, pattern);
  }
  assert.deepEqual(await page.locator("#tabs button").allInnerTexts(), ["Detail", "State", "Wire"]);
  await page.waitForURL(/tab=detail/);
  await sees(await open(context, file, new URL(page.url()).hash), "#inspected", /^❯ Turn 1/);
  await page.locator("#strip").click({ position: { x: 500, y: 15 } });
  await sees(page, "#inspected", /^(?!❯ Turn 1)./);
});

test("the policy forbids a request, and the file speaks up with no script or when it is cut", async (context) => {
  const { file, html } = await share(fixture("real/codex-reject-fail"));
  const page = await browser.newPage();
  await page.goto(pathToFileURL(file).href);
  const breach = (url) => new Promise((resolve) => {
    addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
    new Image().src = url;
  });
  assert.equal(await page.evaluate(breach, `${server.url}/page/icon.svg`), "img-src");
  await sees(await open(context, file, "", { javaScriptEnabled: false }), "noscript p", /needs JavaScript/);
  await sees(await open(context, saved(html.slice(0, -2000), "cut.html")), "#blank", /cannot be read/);
});

test("it works where a site serves it in a sandbox, which has no storage", async (context) => {
  const { html } = await share(fixture("real/codex-reject-fail"));
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  context.after(() => page.close());
  await page.route("**", (route) => route.fulfill({ body: html, contentType: "text/html", headers: { "Content-Security-Policy": "sandbox allow-scripts" } }));
  await page.goto(`${server.url}/attachment.html`);
  await assert.rejects(page.evaluate(() => localStorage), /SecurityError/);
  await sees(page, "#inspected", /check failed/);
  await press(page, "T J K t");
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
  await page.waitForURL(/tab=state/);
});

test("the figures, the verdict and the findings are those of show, with or without content", async (context) => {
  const tape = fixture("planted/claude-bloat");
  const { turns, findings } = JSON.parse((await acpscope("show", "--json", tape)).stdout);
  const sum = (read) => turns.reduce((total, turn) => total + read(turn), 0);
  const [input, output] = ["input_tokens", "output_tokens"].map((side) => sum((turn) => turn.usage[side]).toLocaleString("en"));
  for (const flags of [[], ["--no-content"]]) {
    const page = await open(context, (await share(tape, ...flags)).file);
    await settled(page);
    await press(page, "G t");
    await sees(page, "#inspected .body > .facts", new RegExp(`Tokens ${input} in .* ${output} out.* Cost \\$${sum((turn) => turn.cost.amount).toFixed(4)} `));
    const drawn = await page.locator("#findings li > a:first-of-type").allInnerTexts();
    const unquoted = (message) => (flags.length > 0 ? message.replace(/“.*”/, "") : message);
    assert.deepEqual(drawn.map(unquoted).sort(), findings.map(({ message }) => unquoted(message)).sort());
    await sees(page, "#verdict .causes", flags.length > 0 ? /“Read file-\d” put 17,\d+ tokens/ : /server\.log” put 17,\d+ tokens/);
    assert.equal(await page.locator("[data-does=wire]").count(), 1 - flags.length);
  }
});

test("every session of a tape is there", async (context) => {
  const lines = ["first", "second"].flatMap((id, nth) => [prompt(id, nth, `The ${id} task`), chunk(id, "message", `The ${id} reply`), answer(nth)]);
  const page = await open(context, (await share(saved(tapeOf(lines)))).file);
  await sees(page, "#timeline", /The first reply/);
  await page.getByRole("link", { name: "The second task" }).click();
  await sees(page, "#timeline", /^(?!.*first).*The second reply/);
});

test("recorded text stays text", async (context) => {
  const image = `${server.url}/page/icon.svg`;
  const text = `</script><!--<script>\u2028<img id=planted src=${image} onerror=alert(1)> [link](javascript:alert(1)) ![image](${image})`;
  const tape = saved(tapeOf([
    ["client", { id: 0, method: "initialize", params: {} }],
    ["agent", { id: 0, result: { agentInfo: { name: text } } }],
    prompt(text, 1, text),
    chunk(text, "thought", text),
    update(text, { sessionUpdate: "plan", entries: [{ content: text, status: text }] }),
    call(text, "edit", { kind: "edit", name: text, title: text, status: "completed", content: [{ type: "diff", path: text, oldText: "", newText: text }] }),
    call(text, text, { kind: "execute", title: text, rawInput: { command: text, [text]: text } }),
    ["stderr", text],
    done(text, text, "failed", text),
    chunk(text, "message", `Look: ${text}`),
    answer(1),
  ]), "<img src=x onerror=alert(1)>\x1b[31m.jsonl");
  const { file, printed, data } = await share(tape);
  assert.ok(!printed.includes("\x1b"));
  const renamed = path.join(folder, "<b id=planted> #1 100%.html");
  fs.renameSync(file, renamed);
  const page = await open(context, renamed);
  await sees(page, "#headline", /<\/script><!--<script>/);
  for (const tab of ["d", "t", "w"]) {
    await press(page, `g ${tab}`);
    for (let step = 1; step <= data.sessions[0].session.steps.length; step++) {
      await sees(page, "#position", new RegExp(`^${step} /`));
      await settled(page);
      assert.equal(await page.locator("#planted, img, a[href^=javascript i]").count(), 0);
      await press(page, "ArrowDown");
    }
  }
  await press(page, "2 3");
  await sees(page, "#messages", /Look: <\/script><!--<script>.*javascript:alert/);
  assert.equal(await page.locator("#planted, img, a[href^=javascript i]").count(), 0);
});

/** Runs in the server's page. Asks the server and a file's data the same questions, and returns both answers to each. */
async function askBoth([json, isThorough]) {
  const data = JSON.parse(json);
  const answer = (await import("/page/shared/answers.js")).answersIn(data);
  const filters = ["is:failed", "is:checkpoint", "is:OK kind:tool,wait", "kind:read", "kind:message,model,subagent,decision", "tool:e", "file:part_2", "slower:150ms", "slower:.5", "below:1", "likely", "cargo is:ok", "is:x", "slower:1y", "below:"];
  const paths = [];
  for (const { session } of data.sessions) {
    const { steps } = session;
    const ask = (route, query) => paths.push(`api/sessions/${encodeURIComponent(session.overview.session.id)}/${route}?${new URLSearchParams(query)}`);
    ask("rows", { limit: 100 });
    ask("rows", { limit: 3, important: true, around: 9 });
    for (const { row } of steps) ask("step", { id: row.id, inner: true });
    if (!isThorough) continue;
    for (const { row: { id } } of steps) {
      for (const name of ["fold", "unfold", "pinned"]) ask("rows", { step: id, limit: 4, [name]: id });
      ask("rows", { step: id, limit: 4, pinned: id, fold: steps[1].row.id, filter: "kind:edit" });
      for (const way of [{}, { back: true }]) ask("seek", { from: id, same_file: true, mark: steps[2].row.id, ...way });
    }
    for (const filter of filters) [ask("rows", { limit: 100, filter }), ask("seek", { filter }), ask("seek", { filter, back: true })];
    for (const position of [0, 0.137, 0.5, 0.912, 1]) ask("seek", { position });
  }
  const own = (path) => Promise.resolve(path).then(answer).catch((refusal) => ({ detail: refusal.message }));
  const both = (path) => Promise.all([path, own(path), fetch(path).then((response) => response.json())]);
  return JSON.stringify(await Promise.all(paths.map(both)));
}

test("it answers as the server does", async (context) => {
  const page = await visit(browser, server, { session: "none" });
  const thorough = [saved(longTape("long", 2)), fixture("real/claude-subagent-sessions")];
  const some = ["real/opencode-overlap", "real/codex-reject-fail", "real/fastagent-clientio", "cases/overlapping-prompts", "cases/outside-turn", "cases/agent-dies"];
  const others = process.env.ALL_FIXTURES ? fixturesIn("real", "planted") : some;
  for (const tape of [...thorough, ...others.map(fixture)]) {
    await context.test(path.basename(tape), async () => {
      // With a header, the server's copy has the same ids and times.
      const text = fs.readFileSync(tape, "utf8");
      const own = text.startsWith('{"tape"') ? tape : saved(`${JSON.stringify({ tape: 1, id: crypto.randomUUID().replaceAll("-", ""), started: "2026-01-05T10:00:00Z" })}\n${text}`);
      const [{ json }, { sessions }] = await Promise.all([share(own), server.call("/api/tapes", fs.readFileSync(own))]);
      const answers = JSON.parse(await page.evaluate(askBoth, [json, thorough.includes(tape)]));
      assert.ok(answers.length > 4);
      for (const [asked, ours, servers] of answers) {
        if (asked.includes("/seek")) assert.deepEqual([asked, ours.step?.id, ours.detail], [asked, servers.step?.id, servers.detail]);
        else assert.deepEqual([asked, ours.detail ?? ours], [asked, servers.detail ?? servers]);
      }
      for (const { id } of sessions) await fetch(`${server.url}/api/sessions/${encodeURIComponent(id)}`, { method: "DELETE" });
    });
  }
});
