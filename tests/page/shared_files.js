// Runs `acpscope share` in a folder of its own, and reads what it wrote.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after } from "node:test";
import { gunzipSync } from "node:zlib";
import { ROOT, binary } from "./support.js";

export const folder = fs.mkdtempSync(path.join(tmpdir(), "acpscope-share-test-"));
/** The command's home and its folder for temporary files. It must leave both empty. */
export const [home, scratch] = ["home", "scratch"].map((name) => fs.mkdirSync(path.join(folder, name), { recursive: true }));
after(() => fs.rmSync(folder, { recursive: true }));

/** The names of the tapes in these folders of `fixtures/`. */
export const fixturesIn = (...folders) =>
  folders.flatMap((name) => fs.readdirSync(`${ROOT}/fixtures/${name}`).filter((file) => file.endsWith(".jsonl")).map((file) => `${name}/${file.replace(".jsonl", "")}`));

export const acpscope = (...words) =>
  new Promise((resolve) => {
    const options = { cwd: folder, env: { HOME: home, TMPDIR: scratch }, maxBuffer: 1 << 28 };
    execFile(binary("acpscope"), words, options, (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr }));
  });

let files = 0;

export function saved(text, name = `tape-${++files}.jsonl`) {
  fs.writeFileSync(path.join(folder, name), text);
  return path.join(folder, name);
}

export function readShared(file) {
  const html = fs.readFileSync(file, "utf8");
  const json = gunzipSync(Buffer.from(/id="shared-data">([^<]*)</.exec(html)[1], "base64")).toString();
  return { file, html, json, data: JSON.parse(json) };
}

export async function share(tape, ...flags) {
  const file = path.join(folder, `shared-${++files}.html`);
  const { status, stdout, stderr } = await acpscope("share", tape, "--output", file, ...flags);
  assert.equal(status, 0, stderr);
  return { ...readShared(file), printed: stdout.replace(/\s+/g, " ") };
}
