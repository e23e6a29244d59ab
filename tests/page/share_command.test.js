// What `acpscope share` puts in its file and leaves out of it, and what it refuses.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { answer, call, chunk, done, longTape, prompt, tapeOf, update } from "./samples.js";
import { acpscope, fixturesIn, folder, home, readShared, saved, scratch, share } from "./shared_files.js";
import { ROOT, binary, fixture, waitForText, wrapAgent } from "./support.js";

const TAPE = fixture("real/codex-reject-fail");

test("secrets are replaced, however they were cut and whenever they became known", async () => {
  const key = ["sk-ant-api03", "Zq7Lm2Xv9Rt4Wb8Nc1Kd6Hf3Js5Pg0YaZq7Lm2Xv9Rt4"].join("-");
  const printed = (data) => update("s", { sessionUpdate: "tool_call_update", toolCallId: "run", _meta: { terminal_output_delta: { data } } });
  const { json, printed: said } = await share(saved(tapeOf([
    prompt("s", 1, `Use ${key}, and then Vb8Kq2Zt7Xm4Rw9Lp3.`),
    ...`Two keys: ${key.replaceAll("Zq7", "Yx8")} there.`.match(/.{1,6}/g).map((text) => chunk("s", "message", text)),
    ...["At postgres://app:", "tig", "erlily", "@db/main"].flatMap((text) => [chunk("s", "thought", text), ["stderr", "busy"]]),
    call("s", "run", { kind: "execute", title: "env" }),
    ...["mysql://root:", "heron", "wing", "@db\n"].map(printed),
    done("s", "run", "completed"),
    ["stderr", "DB_PASSWORD=Vb8Kq2Zt7Xm4Rw9Lp3"],
    answer(1),
  ])));
  assert.deepEqual(json.match(/Zq7|Yx8|Lm2|api03|erlily|\btig|heron|Vb8K/g), null);
  for (const kept of ["Two keys: [redacted] there.", "At postgres://app:[redacted]@db/main", "mysql://root:[redacted]@db"]) assert.ok(json.includes(kept), kept);
  assert.match(said, /secrets 6 replaced/);
});

test("the secrets that are planted in the fixtures are not in the data", async () => {
  for (const name of ["cases/secrets", "cases/secrets-in-text", "real/codex-auth", "real/claude-mcp-traceparent"]) {
    assert.match(fs.readFileSync(fixture(name), "utf8"), /CANARY|FAKE-SECRET/);
    assert.doesNotMatch((await share(fixture(name))).json, /CANARY|FAKE-SECRET/);
  }
});

test("it says what it holds, and holds nothing of the machine", async () => {
  const header = { tape: 1, command: ["/opt/OWN-agent"], host: "OWN-host", resource: { "user.name": "OWN-user" } };
  const lines = [prompt("s", 1, "Hello"), ["stderr", "starting"], chunk("s", "message", "Hello."), answer(1)];
  const { html, json, data, printed } = await share(saved(`${JSON.stringify(header)}\n${tapeOf(lines)}`, "OWN-name.jsonl"));
  assert.doesNotMatch(html + json, /OWN-(agent|host|user|name)|acpscope-share-/);
  assert.match(printed, /1 session with 1 turn .* 1 prompt, 1 reply, .* tool input and output, .* paths, 1 line of stderr and 3 wire lines/);
  for (const { name, text } of data.contents) assert.ok(printed.includes(`${name} ${text}`), text);
  assert.deepEqual([fs.readdirSync(home), fs.readdirSync(scratch)], [[], []]);
});

/** These give a message its meaning, or are the names that `--no-content` keeps. */
const UNMARKED = new Set("jsonrpc method sessionUpdate type kind status outcome stopReason name toolName tool_name tool server model modelId currentModelId modeId currentModeId currentValue value category id currency unitPlural _claude/model".split(" "));

/** Each other string gets a mark that names its field. Equal strings stay equal, so that ids still match. */
function marked(value, field, isData) {
  if (typeof value === "string") return UNMARKED.has(field) && !isData ? value : `${value} QZQ${/id$/i.test(field) ? "id" : field}`;
  if (Array.isArray(value)) return value.map((item) => marked(item, field, isData));
  if (!value || typeof value !== "object") return value;
  const holdsData = (key) => ["rawInput", "rawOutput", "options", "entries"].includes(key);
  const isMeaning = (key) => ["options.kind", "entries.status", "rawInput.tool", "rawInput.server"].includes(`${field}.${key}`);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, marked(inner, key, (isData || holdsData(key)) && !isMeaning(key))]));
}

function markedLine(text) {
  try {
    return JSON.stringify(marked(JSON.parse(text), "", false));
  } catch {
    return `QZQline ${text}`;
  }
}

const markedTape = (text) =>
  text.replace(/^\ufeff/, "").split(/\r?\n/).filter(Boolean).map(JSON.parse).map((record) => `${JSON.stringify({ ...record, line: record.line && markedLine(record.line) })}\n`).join("");

const snapshot = (t, record, changes) => `${JSON.stringify({ t, snapshot: { session: "s QZQid", folder: "/QZQfolder", tree: `${record % 10}`.repeat(40), reason: "tool_call", record, until: record, changes } })}\n`;
const EVERY_KIND = [
  ["client", { id: 0, method: "session/new", params: { cwd: "/work/shop", mcpServers: [] } }],
  ["agent", { id: 0, result: { sessionId: "s" } }],
  ["client", { id: 1, method: "session/prompt", params: { sessionId: "s", prompt: [{ type: "text", text: "Fix it" }, { type: "resource", resource: { uri: "file:///a", text: "attached" } }] } }],
  update("s", { sessionUpdate: "session_info_update", title: "A title" }),
  update("s", { sessionUpdate: "plan", entries: [{ content: "First", status: "QZQstatus" }] }),
  update("s", { sessionUpdate: "notice", severity: "warning", title: "Careful" }),
  chunk("s", "thought", "Round and round it goes. ".repeat(80)),
  call("s", "edit", { kind: "edit", title: "Edit", status: "completed", content: [{ type: "diff", path: "/work/shop/src/cart.py", oldText: "a\n", newText: "b\n" }] }),
  call("s", "run", { kind: "execute", title: "Run", rawInput: { command: "pytest src/cart.py" } }),
  ["agent", { id: 7, method: "session/request_permission", params: { sessionId: "s", toolCall: { toolCallId: "run", title: "May I?" }, options: [{ optionId: "y", name: "Yes", kind: "allow_once" }, { optionId: "n", name: "No", kind: "reject_once" }] } }],
  ["client", { id: 7, result: { outcome: { outcome: "selected", optionId: "y" } } }],
  done("s", "run", "failed", "error in src/cart.py"),
  ["agent", { id: 8, method: "fs/write_text_file", params: { sessionId: "s", path: "/work/shop/notes.md", content: "notes" } }],
  ["client", { id: 8, error: { code: -32603, message: "read-only", data: { why: "locked" } } }],
  chunk("s", "message", "All tests pass."),
  ["agent", { id: 1, result: { stopReason: "QZQreason" } }],
  prompt("s", 2, "Again"),
  ["stderr", "panic: out of memory"],
];

test("--no-content leaves out a mark in every field", async () => {
  const snapshots = snapshot(2, 3) + snapshot(2, 16, [{ path: "QZQseen.py", status: "added", added: 1, removed: 0 }]);
  const tape = saved(`${markedTape(tapeOf(EVERY_KIND))}${snapshots}{"t":3,"from":"agent","line":"QZQnoise"}\n{"t":3,"exit":1}\n`);
  const [whole, bare] = await Promise.all([share(tape), share(tape, "--no-content")]);
  const inRows = JSON.stringify(whole.data.sessions[0].session);
  for (const field of "text title content path command name message reason status line noise seen id".split(" ")) assert.ok(inRows.includes(`QZQ${field}`), field);
  assert.deepEqual(bare.json.match(/.{0,60}QZQ\w*/g), null);
  assert.deepEqual(figuresOf(bare.data), figuresOf(whole.data));
  assert.match(bare.printed, /omits prompts, replies/);
});

/** All that must be the same with and without content. */
const figuresOf = ({ sessions }) =>
  sessions.map(({ session: { overview, steps, parts, positions, opens_at } }) => ({
    whole: [overview.totals, overview.lines, overview.busy, overview.shares, overview.strip, overview.finding_count, positions, opens_at],
    findings: overview.findings.map(({ kind, severity, waste, advice, evidence, causes }) => [kind, severity, waste, advice, evidence, causes.map(({ step }) => step.id)]),
    rows: steps.map(({ row, last_on_file }) => [row.id, row.name, row.outcome, row.badge, row.lasted, row.spend, row.usage, row.lines, row.exit_code, row.bars, last_on_file]),
    states: steps.map(({ state, parts: own }) => [state.figures, state.file_count, state.failures, parts[own.turn]?.tone, parts[own.turn]?.verdict[1]]),
  }));

test("--no-content keeps the figures and findings of real tapes, and none of its text", { concurrency: 2 }, async (context) => {
  const check = (name) =>
    context.test(name, async () => {
      const [whole, bare] = [await share(fixture(name)), await share(fixture(name), "--no-content")];
      assert.deepEqual(figuresOf(bare.data), figuresOf(whole.data));
      assert.ok(whole.html.length < 1_000_000);
      assert.doesNotMatch(bare.json, /This was found in content/);
      const { json } = await share(saved(markedTape(fs.readFileSync(fixture(name), "utf8"))), "--no-content");
      assert.deepEqual(json.match(/.{0,60}QZQ\w*/g), null);
    });
  const names = ["real/codex-reject-fail", "real/fastagent-clientio", "real/qwen-subagent", "planted/claude-false-claim", "cases/agent-dies", "cases/denied-then-shell", "cases/edit-ping-pong", "cases/error-as-last-words"];
  await Promise.all((process.env.ALL_FIXTURES ? fixturesIn("real", "planted", "cases") : names).map(check));
});

test("the agent's own log is joined as in show", async () => {
  const [tape, flags] = [fixture("agent-logs/claude-tools"), ["--agent-home", `${ROOT}/fixtures/agent-logs/home`]];
  const [logged, unlogged, shown] = await Promise.all([share(tape, ...flags), share(tape, "--no-agent-logs"), acpscope("show", tape, ...flags)]);
  const lines = logged.data.sessions[0].session.steps.filter(({ row }) => row.kind === "turn").flatMap(({ notes }) => notes.figures);
  for (const { name, text } of lines) assert.ok(shown.stdout.replace(/\s+/g, " ").includes(`${name} ${text}`), text);
  assert.deepEqual([logged, unlogged].map(({ json }) => json.includes("from the agent's log")), [true, false]);
});

test("what is open on a tape that is being recorded is running, and no failure", async (context) => {
  const tapes = fs.mkdirSync(path.join(folder, "live"), { recursive: true });
  const { proxy, send } = wrapAgent({ tapes });
  context.after(() => once(proxy.stdin.end() && proxy, "exit"));
  send(prompt("s", 1, "Hello"), call("s", "slow", { kind: "execute", title: "sleep" }));
  await waitForText(() => fs.readdirSync(tapes).map((name) => fs.readFileSync(path.join(tapes, name), "utf8")), /"from":"agent".*sleep/);
  const { data, printed } = await share(tapes);
  assert.equal(data.sessions[0].session.steps.find(({ row }) => row.kind === "tool").row.outcome, "running");
  assert.match(printed, /still being recorded/);
});

test("its data grows in step with the tape", async () => {
  const [short, long] = await Promise.all([10, 40].map((turns) => share(saved(longTape("s", turns)))));
  assert.ok(long.json.length < 4.6 * short.json.length, `${short.json.length} and ${long.json.length}`);
});

test("with no tape named it takes the newest, and it replaces an earlier page", async () => {
  const tapes = fs.mkdirSync(path.join(folder, "tapes"), { recursive: true });
  for (const [day, words] of [[1, "older prompt"], [2, "newer prompt"]]) fs.utimesSync(saved(tapeOf([prompt("s", 1, words), answer(1)]), `tapes/${day}.jsonl`), day * 1e5, day * 1e5);
  const { file } = await share(TAPE);
  assert.equal((await acpscope("share", "--tape-dir", tapes, "-o", file)).status, 0);
  assert.match(readShared(file).json, /newer prompt/);
});

test("a refusal names its cause, and changes no file", async () => {
  const [own, other] = [saved(fs.readFileSync(TAPE)), saved(fs.readFileSync(TAPE))];
  const site = saved("<!doctype html>\n<p>My own page", "index.html");
  fs.symlinkSync(own, path.join(folder, "link.html"));
  fs.symlinkSync("nowhere", path.join(folder, "broken-link.html"));
  // Blanks outside the line make a tape large, and take no time to scrub.
  const filler = `{"t":0,"from":"stderr","line":"busy"}${" ".repeat(1_000_000)}\n`;
  const refusals = [
    [[own], /--output FILE\.html/],
    [[own, "--output"], /--output/],
    [[own, other, "-o", "new.html"], /unexpected argument/],
    [[own, "-o", own], /this is the tape itself/],
    [[own, "-o", "link.html"], /this is the tape itself/],
    [[own, "-o", other], /did not write it/],
    [[own, "-o", site], /did not write it/],
    [[own, "-o", "broken-link.html"], /leads to no file/],
    [[own, "-o", "-"], /cannot go to stdout/],
    [[own, "-o", home], /not a file/],
    [[own, "-o", "missing/new.html"], /missing\/new\.html: No such file/],
    [["missing.jsonl", "-o", "new.html"], /missing\.jsonl: No such file/],
    [[saved("Dear diary\n"), "-o", "new.html"], /not a tape/],
    [[home, "-o", "new.html"], /no tapes here/],
    [[saved(filler.repeat(51)), "-o", "new.html"], /up to 50 MB/],
    [[saved(tapeOf(Array.from({ length: 10_001 }, (_, nth) => [prompt("s", nth, "Go"), answer(nth)]).flat())), "-o", "new.html"], /up to 30,000 steps/],
  ];
  const before = fs.readdirSync(folder, { recursive: true });
  for (const [words, cause] of refusals) {
    const { status, stderr } = await acpscope("share", ...words);
    assert.deepEqual([status, cause.test(stderr)], [2, true], stderr);
  }
  assert.deepEqual(fs.readdirSync(folder, { recursive: true }), before);
  for (const tape of [own, other]) assert.deepEqual(fs.readFileSync(tape), fs.readFileSync(TAPE));
  assert.match(fs.readFileSync(site, "utf8"), /My own page/);
});

test("a full disk is named as that of the temporary folder, and nothing is left behind", () => {
  const limited = ["-c", 'ulimit -f 100; exec "$@"', "sh", binary("acpscope"), "share", TAPE, "-o", "new.html"];
  const before = fs.readdirSync(folder, { recursive: true });
  const { status, stderr } = spawnSync("sh", limited, { cwd: folder, env: { HOME: home, TMPDIR: scratch }, encoding: "utf8" });
  assert.deepEqual([status, stderr.includes(`cannot work in ${scratch}`)], [2, true], stderr);
  assert.deepEqual(fs.readdirSync(folder, { recursive: true }), before);
});
