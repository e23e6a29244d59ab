// A debugger on a free loopback port, and Chromium pointed at it. CHROMIUM names the browser, if it is not on the PATH.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import net from "node:net";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const ROOT = path.resolve(import.meta.dirname, "../..");
/** Only a hang reaches it. */
const DEADLINE_MS = 30_000;

export const fixture = (name) => path.join(ROOT, "fixtures", `${name}.jsonl`);
export const binary = (name, profile = "debug") => path.join(ROOT, "target", profile, name);

export const onPath = (name) => execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();

export function launch() {
  const executablePath = process.env.CHROMIUM ?? onPath("chromium");
  return chromium.launch({ executablePath, args: ["--disable-quic"] });
}

export class Debugger {
  folder = fs.mkdtempSync(path.join(tmpdir(), "acpscope-page-"));
  tapes = path.join(this.folder, "tapes");

  constructor({ key = "", profile = "debug", db = "db" } = {}) {
    Object.assign(this, { key, profile, db });
    fs.mkdirSync(this.tapes);
  }

  /** After a stop, it takes the port that it had. */
  async start() {
    const options = ["--listen", this.url ? new URL(this.url).port : "0", "--db", this.db, "--tape-dir", this.tapes];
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

/** A PostgreSQL of our own on a free loopback port. Resolves to its URL and a function that removes it. */
export async function startPostgres() {
  const folder = fs.mkdtempSync(path.join(tmpdir(), "acpscope-postgres-"));
  const programs = execFileSync("pg_config", ["--bindir"], { encoding: "utf8" }).trim();
  // PostgreSQL refuses to run as root.
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  if (user.uid) fs.chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: {} };
  execFileSync(`${programs}/initdb`, "-D data -U team -A trust -E UTF8 --no-locale --no-sync".split(" "), options);
  const probe = net.createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const server = spawn(`${programs}/postgres`, ["-D", "data", "-h", "127.0.0.1", "-p", port, "-k", folder, "-c", "fsync=off"], options);
  for await (const line of createInterface(server.stderr)) if (line.includes("ready to accept")) break;
  server.stderr.resume();
  const remove = async () => {
    server.kill("SIGQUIT");
    await once(server, "exit");
    fs.rmSync(folder, { recursive: true });
  };
  return { url: `postgres://team@127.0.0.1:${port}/postgres`, remove };
}

/** Wraps an agent that says whatever it is told to. `send` takes pairs of a side and its message. */
export function wrapAgent(server, flags = []) {
  // The agent repeats what comes after a "say" or a "log", which the proxy passes on as noise.
  const agent = `while read -r how line; do case $how in say) printf '%s\\n' "$line";; log) printf '%s\\n' "$line" >&2;; esac; done`;
  const options = { env: { PATH: process.env.PATH }, stdio: ["pipe", "pipe", "ignore"] };
  const proxy = spawn(binary("acpscope", server.profile), ["--no-export", ...flags, "--tape-dir", server.tapes, "--", "sh", "-c", agent], options);
  const send = (...lines) => {
    for (const [from, message] of lines) proxy.stdin.write(`${{ client: "", agent: "say ", stderr: "log " }[from]}${JSON.stringify(message)}\n`);
  };
  return { proxy, send };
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
export const sees = (page, selector, pattern) => waitForText(() => page.locator(selector).allInnerTexts(), pattern);

export async function waitForText(readTexts, pattern) {
  const read = async () => (await readTexts()).join("\n").replace(/\s+/g, " ");
  const until = Date.now() + DEADLINE_MS;
  let text = await read();
  while (!pattern.test(text) && Date.now() < until) text = await sleep(20).then(read);
  assert.match(text, pattern);
}

/** Waits until the inspector shows the step at the cursor. */
export const settled = (page) => page.waitForSelector("#inspected .body:not([aria-busy]) > *", { state: "attached" });

export async function press(page, keys) {
  for (const key of keys.split(" ").filter(Boolean)) await page.keyboard.press(key);
}
