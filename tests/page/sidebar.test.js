// The sidebar: search, filters, tags, notes, files in and out, and the suggested command.

import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { answer, call, done, prompt, tapeOf, update } from "./samples.js";
import { Debugger, fixture, launch, press, sees, visit } from "./support.js";

const browser = await launch();
after(() => browser.close());

/** `fill` stores sessions before the page opens. */
function check(name, { fill, key, viewport }, body) {
  test(name, async (context) => {
    const server = await new Debugger({ key }).start();
    context.after(() => server.remove());
    await fill?.(server);
    const page = await visit(browser, server, {}, viewport && { viewport });
    try {
      await body(page, server);
      assert.deepEqual(page.mishaps, []);
    } finally {
      await page.context().close();
    }
  });
}

const CURRENT = "#sessions [aria-current]";

const opens = (page, place) =>
  page.waitForFunction((place) => {
    const given = new URLSearchParams(location.hash.slice(1));
    return Object.entries(place).every(([name, value]) => given.get(name) === value);
  }, place);

const choose = (page, files) =>
  page.setInputFiles(
    "#tape",
    Object.entries(files).map(([name, text]) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) })),
  );

const tapeWithCost = (session, amount, currency) =>
  tapeOf([
    // A running total is a turn's cost only in a session that is known to start at nothing.
    ["client", { id: 0, method: "session/new", params: { cwd: "/project" } }],
    ["agent", { id: 0, result: { sessionId: session } }],
    prompt(session, 1, `Pay in ${currency}`),
    call(session, "t", { kind: "execute", title: "Run", rawInput: { command: "make" } }),
    done(session, "t", "completed"),
    update(session, { sessionUpdate: "usage_update", used: 1, size: 9, cost: { amount, currency } }),
    answer(1),
  ]);

/** The oldest has an agent of its own, and its tests fail. */
async function eightySessions(server) {
  const [sessions, events] = [[], []];
  for (let nth = 0; nth < 80; nth++) {
    const timestamp = new Date(Date.UTC(2026, 0, 5, 12, nth)).toISOString();
    sessions.push({ id: `s${nth}`, agent_name: nth === 0 ? "rare" : "usual", started_at: timestamp, status: "completed" });
    const tool = { session_id: `s${nth}`, tool_name: "shell", timestamp };
    const result = nth === 0 ? { error: "cargo test: exit 101" } : { result: "cargo test: ok" };
    events.push(
      { ...tool, id: "run", event_type: "tool_call", arguments: { command: "cargo test" } },
      { ...tool, id: "ran", event_type: "tool_result", parent_id: "run", ...result },
    );
  }
  await server.call("/api/traces", { sessions, events });
}

check("a search gives each step once, and leads to the one that failed", { fill: eightySessions }, async (page) => {
  await opens(page, { session: "s79" });
  await press(page, "s");
  await page.keyboard.type("cargo test");
  await sees(page, "#sessions", /^80 found 1 failed shell .*cargo test.* s79 usual Jan \d, /);
  await page.click("#sessions [name=only-failed]");
  await sees(page, "#sessions", /^1 found shell \S+ test\S* ✗ failed s0 rare [^✗]*$/);
  assert.equal(await page.inputValue("#search"), "cargo test is:failed");

  await page.fill("#search", "cargo test");
  await page.selectOption("#agent", "rare");
  await sees(page, "#sessions", /^1 found .* s0 rare/);
  await page.selectOption("#status", "Live");
  await sees(page, "#sessions", /^0 found/);
});

async function threeHits(server) {
  const note = (id, content) => ({ id, event_type: "decision", chosen_action: content });
  await server.session("older", [note("a", "café one"), note("b", "tea"), note("c", "cafe two")]);
  await server.session("newer", [note("d", "cafeteria"), note("e", "cafe two")]);
}

check("Enter opens the first hit of all that was typed, and ] and [ go on", { fill: threeHits }, async (page) => {
  await opens(page, { session: "newer" });
  await page.fill("#search", "cafe");
  await sees(page, "#sessions", /^4 found/);
  // The rows of "cafe" are still on show when Enter is pressed.
  await page.route("**/search?*", (route) => setTimeout(() => route.continue().catch(() => {}), 300));
  await page.fill("#search", "cafe two");
  await press(page, "Enter");
  await opens(page, { session: "newer", step: "e" });

  await page.fill("#search", "café");
  await press(page, "Enter");
  await opens(page, { session: "newer", step: "d" });
  await press(page, "] ] ]");
  await opens(page, { session: "older", step: "c" });
  await press(page, "[");
  await opens(page, { session: "older", step: "a" });
  await sees(page, CURRENT, /^decision café one older[^é]*$/);
});

check("a session is tagged, noted, found, exported, deleted and imported", {}, async (page, server) => {
  const id = await server.tape(fixture("real/codex-tools"));
  await opens(page, { session: id });
  await page.click("text=Tag or note…");
  await page.fill("dialog [name=tags]", "flaky, <b>ci</b>");
  await page.fill("dialog [name=note]", "x".repeat(70_000));
  await page.click("dialog [value=save]");
  await sees(page, "dialog .refusal", /not saved.*64 KiB/);
  await page.fill("dialog [name=note]", "Déjà vu\nin the lexer");
  await page.click("dialog [value=save]");
  await sees(page, "#open-session", /^flaky <b>ci<\/b> Déjà vu in the lexer/);
  await sees(page, "#tag", /Any tag <b>ci<\/b> flaky/);
  await page.fill("#search", "deja flaky");
  await sees(page, "#sessions", /^1 found In tags and notes Fix the typo.* flaky/);

  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#open-session >> text=Export")]);
  const exported = fs.readFileSync(await download.path(), "utf8");
  const fromServer = await (await fetch(`${server.url}/api/sessions/${id}/export`)).text();
  const undated = (text) => text.replace(/"exported_at":"[^"]*"/, "");
  assert.equal(undated(exported), undated(fromServer));

  await page.click("text=Delete…");
  await page.click("dialog [value=delete]");
  await sees(page, "#sessions", /^0 found/);
  await choose(page, { [download.suggestedFilename()]: exported });
  await sees(page, "#sessions", /^1 found/);
  await page.click("text=Tag or note…");
  await page.getByLabel("flaky").uncheck();
  await page.click("dialog [value=save]");
  await sees(page, "#open-session", /^<b>ci<\/b> Déjà vu/);
});

check("each refused file of several is named, on a phone too", { viewport: { width: 390, height: 800 } }, async (page) => {
  await choose(page, {
    "notes.txt": "my notes\n",
    "cut.json": '{"export_version":"1.0","session":{',
    "run.jsonl": tapeWithCost("s", 1, "USD"),
  });
  await sees(page, "dialog:visible", /2 files could not be opened notes\.txt: not a tape.* cut\.json: .* Opened 1 other file/);
  await opens(page, { session: "s" });
});

check("a cost keeps its first digit and its currency", {}, async (page) => {
  await choose(page, { "a.jsonl": tapeWithCost("a", 0.000008, "USD"), "b.jsonl": tapeWithCost("b", 0.42, "EUR") });
  await sees(page, "#sessions a:has-text('in USD')", /\$0\.000008 /);
  await sees(page, "#sessions a:has-text('in EUR')", /^[^$]* 0\.4200 EUR /);
});

check("the suggested command names the tape folder", {}, async (page, server) => {
  await sees(page, ".suggested-command", /--tape-dir/);
  const command = `acpscope --otlp-endpoint ${server.url} --tape-dir ${server.tapes} -- gemini --acp`;
  assert.deepEqual(await page.locator(".suggested-command pre").allInnerTexts(), [command]);
});

check("the suggested command says where the key goes, and never shows it", { key: "sesame" }, async (page) => {
  await page.fill("#key", "sesame");
  await press(page, "Enter");
  await sees(page, ".suggested-command", /--tape-dir .* OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer YOUR_KEY"/);
  assert.doesNotMatch(await page.innerText("body"), /sesame/);
});
