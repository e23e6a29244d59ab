// What changes under the page: a running agent, a server that goes away, a key, tapes that come and go.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { after, test } from "node:test";
import { DECISIONS, answer, call, chunk, done, prompt } from "./samples.js";
import { Debugger, binary, fixture, launch, press, sees, visit } from "./support.js";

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
  // The agent says whatever comes to it after a "say" or a "log", which the proxy passes on as noise.
  const agent = `while read -r how line; do case $how in say) echo "$line";; log) echo "$line" >&2;; esac; done`;
  const proxy = spawn(binary("acpscope"), ["--no-export", "--tape-dir", server.tapes, "--", "sh", "-c", agent], { env: { PATH: process.env.PATH } });
  context.after(() => proxy.kill());
  const send = (...lines) => {
    for (const [from, message] of lines) proxy.stdin.write(`${{ client: "", agent: "say ", stderr: "log " }[from]}${JSON.stringify(message)}\n`);
  };
  send(prompt("s", 1, "Run the tests"), call("s", "t", { kind: "execute", title: "Run", rawInput: { command: "cargo test" } }));
  await sees(page, "#findings", /now Running for 1\.\d s: execute cargo test/);
  await sees(page, '.row[aria-selected="true"]', /cargo test running [2-9]\.\d s/);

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
