// The overview has the figures of `acpscope stats`, and all in it leads to its sessions.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { Debugger, binary, fixture, launch, sees, visit } from "./support.js";

const [server, browser] = await Promise.all([new Debugger().start(), launch()]);
after(() => Promise.all([browser.close(), server.remove()]));
const ALL_TIME = "all";
const page = await visit(browser, server, { overview: ALL_TIME });

function stats(by) {
  const options = ["--json", "--by", by, "--since", ALL_TIME, "--db", path.join(server.folder, server.db), "--tape-dir", server.tapes];
  return JSON.parse(execFileSync(binary("acpscope"), ["stats", ...options], { env: {}, encoding: "utf8" }));
}

test("an empty database says so", () => sees(page, "#report", /No turn was recorded in this period/));

test("the totals and the tools are those of stats", async () => {
  for (const name of ["claude-tools", "gemini-tools", "codex-reject-fail"]) {
    const tape = fs.readFileSync(fixture(`real/${name}`), "utf8");
    await server.call("/api/tapes", Buffer.from(name === "claude-tools" ? tape.replaceAll("/home/user/project", "/home/user/shop") : tape));
  }
  const { total, rows } = stats("tool");
  await sees(page, "#overall", new RegExp(`^Sessions ${total.sessions} Turns ${total.turns} `));
  const spend = await page.innerText("#overall div:nth-child(3) dd");
  assert.ok(spend.includes(`$${total.cost_usd.toFixed(4)}`), spend);
  assert.ok(spend.includes(`$${total.estimated_cost_usd.toFixed(4)} (estimated)`), spend);
  assert.deepEqual((await page.locator("#tools .subject-line").allInnerTexts()).sort(), rows.map((row) => row.key).sort());
});

test("a bar, a tool and a turn lead to their sessions", async () => {
  await page.click("text=By project");
  await page.click("#spend-by-day a[title*=shop]");
  await sees(page, "#report", /^1 session .*claude.* in shop$/);
  await page.goBack();
  const tool = await page.innerText("#tools .subject-line");
  await page.click("#tools a");
  await sees(page, "#report h2", new RegExp(`^${stats("tool").rows.find((row) => row.key === tool).sessions} session`));
  await page.goBack();
  await sees(page, "#costliest a:first-of-type", /\(estimated\).*codex/);
  await page.click("#costliest a");
  await sees(page, "#headline", /codex/);
});

test("the list shows and filters by project", async () => {
  await sees(page, "#project option", /shop/);
  await page.selectOption("#project", "shop");
  await page.waitForFunction(() => document.querySelectorAll("#sessions a").length === 1);
  await sees(page, "#sessions a", /claude.* in shop$/);
  assert.deepEqual(page.mishaps, []);
});
