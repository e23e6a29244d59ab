// A debugger on a free loopback port, and Chromium pointed at it. CHROMIUM names the browser, if it is not on the PATH.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const ROOT = path.resolve(import.meta.dirname, "../..");
/** Only a hang reaches it. */
const DEADLINE_MS = 30_000;

export const fixture = (name) => path.join(ROOT, "fixtures", `${name}.jsonl`);
export const binary = (name, profile = "debug") => path.join(ROOT, "target", profile, name);

export function launch() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-quic"] });
}

export class Debugger {
  folder = fs.mkdtempSync(path.join(tmpdir(), "acpscope-page-"));
  tapes = path.join(this.folder, "tapes");

  constructor({ key = "", profile = "debug" } = {}) {
    Object.assign(this, { key, profile });
    fs.mkdirSync(this.tapes);
  }

  /** After a stop, it takes the port that it had. */
  async start() {
    const options = ["--listen", this.url ? new URL(this.url).port : "0", "--db", "db", "--tape-dir", this.tapes];
    const env = { ACPSCOPE_API_KEY: this.key };
    this.process = spawn(binary("acpscope-debugger", this.profile), options, { cwd: this.folder, env, stdio: ["ignore", "pipe", "inherit"] });
    const [line] = await once(createInterface(this.process.stdout), "line");
    this.url = line.replace("Listening on ", "");
    return this;
  }

  async stop() {
    this.process.kill("SIGKILL");
    await once(this.process, "exit");
  }

  async remove() {
    await this.stop();
    fs.rmSync(this.folder, { recursive: true });
  }

  async call(route, body) {
    const sent = body && { method: "POST", body: body instanceof Buffer ? body : JSON.stringify(body) };
    const response = await fetch(this.url + route, { ...sent, headers: { Authorization: `Bearer ${this.key}`, Connection: "close" } });
    assert.ok(response.ok, `${route}: ${response.ok || (await response.text())}`);
    return response.json();
  }

  /** Resolves to the id of the tape's first session. */
  async tape(file) {
    return (await this.call("/api/tapes", fs.readFileSync(file))).sessions[0].id;
  }

  async session(id, events, fields = {}) {
    await this.call("/api/sessions", { id, ...fields });
    await this.call("/api/traces", events.map((event) => ({ session_id: id, ...event })));
  }
}

/** A page that keeps a list of what must never happen: an uncaught error, a breach of the policy, a request elsewhere. */
export async function visit(browser, server, place = {}, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, permissions: ["clipboard-read", "clipboard-write"], ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(DEADLINE_MS);
  page.mishaps = [];
  page.on("pageerror", (error) => page.mishaps.push(error.stack));
  page.on("console", (message) => /Content Security|Trusted/i.test(message.text()) && page.mishaps.push(message.text()));
  page.on("request", (request) => /^\/(page\/|api\/|$)/.test(request.url().replace(server.url, "").split("#")[0]) || page.mishaps.push(request.url()));
  await page.goto(`${server.url}/#${new URLSearchParams(place)}`);
  return page;
}

/** Waits until the text of what the selector finds fits. */
export async function sees(page, selector, pattern) {
  const read = async () => (await page.locator(selector).allInnerTexts()).join("\n").replace(/\s+/g, " ");
  const until = Date.now() + DEADLINE_MS;
  while (!pattern.test(await read()) && Date.now() < until) await sleep(20);
  assert.match(await read(), pattern);
}

/** Waits until the inspector shows the step at the cursor. */
export const settled = (page) => page.waitForSelector("#inspected .body:not([aria-busy]) > *", { state: "attached" });

export async function press(page, keys) {
  for (const key of keys.split(" ").filter(Boolean)) await page.keyboard.press(key);
}
