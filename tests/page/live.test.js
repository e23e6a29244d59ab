// What changes under the page: a running agent, a server that goes away, a key, tapes that come and go.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { after, test } from "node:test";
import { DECISIONS, answer, call, chunk, done, prompt } from "./samples.js";
import { Debugger, fixture, launch, press, sees, startPostgres, visit, wrapAgent } from "./support.js";

const browser = await launch();
after(() => browser.close());

function check(name, options, body) {
  test(name, async (context) => {
    const server = await new Debugger(options).start();
    const page = await visit(browser, server);
    context.after(() => page.context().close().then(() => server.remove()));
    await body(page, server, context);
    assert.deepEqual(page.mishaps, []);
  });
}

check("it follows a wrapped agent, counts up what is open, and outlasts a restart", {}, async (page, server, context) => {
  await sees(page, "#blank", new RegExp(`acpscope --otlp-endpoint ${server.url} --tape-dir ${server.tapes} -- `));
  const { proxy, send } = wrapAgent(server);
  context.after(() => proxy.kill());
  send(prompt("s", 1, "Run the tests"), call("s", "t", { kind: "execute", title: "Run", rawInput: { command: "cargo test" } }));
  await sees(page, "#findings", /now Running for \d+\.\d s: execute cargo test/);
  const time = '.row[aria-selected="true"]:has-text("cargo test") .time';
  const first = await page.innerText(time);
  await sees(page, time, new RegExp(`^(?!${first})\\d`));

  send(["stderr", "linker is slow"]);
  await press(page, "k");
  await server.stop();
  await sees(page, "#offline:visible", /not answering/);
  send(done("s", "t", "failed", "error: it broke"), chunk("s", "message", "It failed."));
  await server.start();
  await sees(page, "#timeline", /cargo test ✗ failed .* It failed/);
  await sees(page, "#offline:visible", /^$/);
  assert.doesNotMatch(await page.innerText("#position"), /following/);
  await press(page, "End");
  send(answer(1));
  await sees(page, '.row[aria-selected="true"]', /end of turn/);
  await press(page, "E w");
  await sees(page, "#inspected", /tool_call.* stderr .*linker is slow/);
  proxy.stdin.end();
  await once(proxy, "exit");
  await sees(page, "#headline", /^(?!.*live)/);
});

check("it shows the turn of an agent that is slow to open its session", {}, async (page, server, context) => {
  const { proxy, send } = wrapAgent(server);
  context.after(() => proxy.kill());
  send(["client", { id: 0, method: "initialize", params: { protocolVersion: 1 } }], ["agent", { id: 0, result: { protocolVersion: 1 } }]);
  send(["client", { id: 1, method: "session/new", params: { cwd: "/work", mcpServers: [] } }]);
  await sees(page, "#findings", /Running for .*session\/new/);
  send(["agent", { id: 1, result: { sessionId: "slow" } }], prompt("slow", 2, "At last"), chunk("slow", "message", "Here I am."), answer(2));
  await sees(page, "#timeline", /Turn 1 At last.*Here I am/);
  await page.waitForURL(/session=slow/);
});

check("after a long outage it asks again within two seconds", {}, async (page, server) => {
  await page.clock.install();
  await server.session("trip", DECISIONS.slice(0, 3));
  await page.reload();
  await sees(page, "#headline", /live/);
  await server.stop();
  await sees(page, "#offline:visible", /not answering/);
  await sees(page, "#headline", /^(?!.*live)/);
  await page.clock.pauseAt(Date.now() + 600_000);
  await server.start();
  await server.session("trip", DECISIONS);
  // From here the page's clock moves only two seconds, so a page that rested for longer would never catch up.
  for (let nth = 0; nth < 4; nth++) await page.clock.runFor(500);
  await sees(page, "#timeline", /book .*✗ failed/);
});

test("it works on PostgreSQL with a key", async (context) => {
  const postgres = await startPostgres();
  const server = await new Debugger({ key: "sesame", db: postgres.url }).start();
  const page = await visit(browser, server, { session: await server.tape(fixture("real/codex-reject-fail")) });
  context.after(() => page.context().close().then(() => server.remove()).then(postgres.remove));
  await page.fill("#key", "sesame");
  await press(page, "Enter");
  await sees(page, "#inspected", /python3 check\.py.*check failed/);
  await page.fill("#filter", "check failed");
  await sees(page, "#matched", /^[1-9] found/);
  await press(page, "Escape E");
  await sees(page, '.row[aria-selected="true"]', /missing\.txt/);
  assert.deepEqual(page.mishaps, []);
});

check("it asks for the key once", { key: "sesame" }, async (page, server) => {
  await server.session("trip", DECISIONS);
  await page.fill("#key", "wrong");
  await press(page, "Enter");
  await sees(page, "#refused", /refused/);
  await page.fill("#key", "sesame");
  await press(page, "Enter");
  await sees(page, "#timeline", /trip planner/);
  await page.reload();
  await sees(page, "#timeline", /trip planner/);
  assert.equal(await page.locator("dialog[open]").count(), 0);
});

check("another tool's log opens, and shows no time that it does not have", {}, async (page) => {
  await page.setInputFiles("#tape", fixture("real/codex-tools").replace(/real.*/, "other-logs/zed-copy-all.json"));
  await sees(page, "#timeline", /Turn 1 Run the tests/);
  await sees(page, "#warnings", /this log has no times/);
  await sees(page, "body", /no date/);
  assert.doesNotMatch(await page.innerText("body"), /\d m?s\b|\d%|null|1970/);
  await page.setInputFiles("#tape", fixture("real/codex-tools").replace(/real.*/, "other-logs/acp-devtools-export.json"));
  await sees(page, "#totals", /3\.0 s/);
});

check("a dropped tape opens, and can be deleted", {}, async (page, server) => {
  const drop = (name, text) =>
    page.evaluate(([name, text]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], name));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }, [name, text]);
  await sees(page, "#blank", /Nothing has been recorded/);
  await drop("notes.txt", "my notes\n");
  await sees(page, "#notice", /notes\.txt: not a tape/);
  await drop("run.jsonl", fs.readFileSync(fixture("real/codex-tools"), "utf8"));
  await sees(page, "#timeline", /Turn 1 Fix the typo/);
  await press(page, "x Tab Enter");
  await sees(page, "#blank", /Nothing has been recorded/);
  assert.equal((await server.call("/api/sessions")).total, 0);
});
