// For every fixture tape, the page shows the figures, verdicts, estimates, findings and waste that `show` gives.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { Debugger, ROOT, binary, fixture, launch, visit } from "./support.js";

const [server, browser] = await Promise.all([new Debugger().start(), launch()]);
after(() => Promise.all([browser.close(), server.remove()]));
const page = await visit(browser, server, { session: "none" });

const show = async (...options) => (await promisify(execFile)(binary("acpscope"), ["show", ...options], { env: {}, maxBuffer: 1 << 28 })).stdout;
const sum = (numbers) => numbers.reduce((total, number) => total + (number ?? 0), 0);
const squeezed = (text) => text.replace(/\s+/g, " ").trim();

/** Runs in the page. Opens the State tab at a step, and reads what is drawn. */
async function readPage([session, step]) {
  location.hash = new URLSearchParams({ session, step: step.id, tab: "state" });
  const text = (selector) => document.querySelector(selector)?.textContent ?? "";
  const isDrawn = () => location.hash.includes("view=") && text("#position").startsWith(`${step.index + 1} /`) && !document.querySelector("[aria-busy]");
  while (!isDrawn()) await new Promise((resolve) => setTimeout(resolve, 10));
  const figures = [...document.querySelectorAll("#inspected .body > .facts > dt")].map((name) => [name.textContent, name.nextSibling.textContent]);
  const findings = [...document.querySelectorAll("#findings li > a:first-of-type")].map(({ title, parentNode }) => ({
    message: title,
    severity: parentNode.querySelector(".tag").firstChild.textContent,
    waste: parentNode.querySelector(".waste")?.textContent ?? "",
  }));
  const [verdict, advice] = [text("#verdict .causes"), text("#verdict .advice")];
  return { ...Object.fromEntries(figures), findings, verdict, advice, totals: text("#totals"), warnings: text("#warnings") };
}

function checkTotals(drawn, turns) {
  const tokens = (pattern) => Number(pattern.exec(drawn.Tokens)?.[1].replaceAll(",", "") ?? 0);
  assert.equal(tokens(/([\d,]+) in\b/), sum(turns.map((turn) => turn.usage?.input_tokens)));
  assert.equal(tokens(/([\d,]+) out\b/), sum(turns.map((turn) => turn.usage?.output_tokens)));
  assert.equal(drawn.warnings.includes("last model call only"), turns.some((turn) => turn.usage?.basis === "last_call"));
  const costs = turns.flatMap((turn) => turn.cost ?? []);
  const amounts = [...drawn.Cost.matchAll(/[\d.]+/g)].map(([amount]) => Number(amount));
  const expected = sum(costs.map((cost) => cost.amount));
  assert.ok(Math.abs(sum(amounts) - expected) <= (expected < 1 ? 0.00005 : 0.005) && sum(amounts) > 0 === expected > 0, `${drawn.Cost} for ${expected}`);
  for (const { currency = "" } of costs.filter((cost) => cost.amount > 0)) assert.ok(drawn.Cost.includes(currency === "USD" ? "$" : currency), drawn.Cost);
}

/** The text has the marked estimate, rounded, or none if none is expected. */
function checkEstimate(text, dollars) {
  const drawn = /\$([\d.]+) \(estimated\)/.exec(text)?.[1];
  assert.equal(drawn === undefined, dollars === undefined, `"${text}" for ${dollars}`);
  if (drawn) assert.ok(Math.abs(drawn - dollars) <= (dollars < 1 ? 0.00006 : 0.006), `"${text}" for ${dollars}`);
}

function checkEstimates(drawn, turns) {
  const estimates = turns.filter((turn) => !turn.cost).flatMap((turn) => turn.estimated_cost?.amount ?? []);
  for (const text of [drawn.Estimate ?? "", drawn.totals]) checkEstimate(text, estimates.length > 0 ? sum(estimates) : undefined);
}

function checkFindings(drawn, findings) {
  const ranks = drawn.map(({ severity }) => ["error", "warning", "note"].indexOf(severity));
  assert.deepEqual(ranks, ranks.toSorted());
  for (const { message, severity, waste } of drawn) {
    const tokens = /([\d,]+) tokens/.exec(waste)?.[1].replaceAll(",", "");
    const hasTime = /\d ?(ms|s|m|h)\b/.test(waste);
    const isSame = (it) => it.message === message && it.severity === severity && it.waste?.tokens?.toString() === tokens && (it.waste?.ms !== undefined) === hasTime;
    const own = findings.find(isSame);
    assert.ok(own, `${severity}: ${message} ${waste}`);
    checkEstimate(waste, own.waste?.cost_usd);
  }
}

/** Each turn has the very lines that `show` prints, and the last turn's verdict is the one drawn. */
async function checkTurns(route, printed, drawn) {
  let last = {};
  const { rows } = await server.call(`${route}/rows?filter=kind:turn&around=0&limit=1000`);
  for (const turn of rows.filter((row) => row.kind === "turn")) {
    const { figures, turn: { verdict } } = await server.call(`${route}/step?id=${turn.id}`);
    for (const { name, text } of [...verdict, ...figures]) assert.ok(printed.includes(squeezed(`${name} ${text}`)), `${turn.name}: ${name} ${text}`);
    last = Object.fromEntries(verdict.map(({ name, text }) => [name, text]));
    assert.ok(last.verdict || !figures.some(({ name }) => name === "time"), `${turn.name} has no verdict`);
  }
  assert.deepEqual([drawn.verdict, drawn.advice], [last.verdict ?? "", last.advice ?? ""]);
}

for (const folder of ["real", "cases", "planted"]) {
  for (const file of fs.readdirSync(`${ROOT}/fixtures/${folder}`).filter((name) => name.endsWith(".jsonl"))) {
    test(`${folder}/${file}`, { timeout: 60_000 }, async (context) => {
      const tape = fixture(`${folder}/${file.replace(".jsonl", "")}`);
      const [shown, printed, { sessions }] = await Promise.all([show("--json", tape).then(JSON.parse), show(tape).then(squeezed), server.call("/api/tapes", fs.readFileSync(tape))]);
      const findings = new Set();
      for (const { id } of sessions) {
        const route = `/api/sessions/${encodeURIComponent(id)}`;
        context.after(() => fetch(server.url + route, { method: "DELETE" }));
        const drawn = await page.evaluate(readPage, [id, (await server.call(`${route}/rows?follow=true&limit=1`)).cursor]);
        const turns = shown.turns.filter((turn) => sessions.length === 1 || turn.session_id === id);
        checkTotals(drawn, turns);
        checkEstimates(drawn, turns);
        checkFindings(drawn.findings, shown.findings);
        await checkTurns(route, printed, drawn);
        drawn.findings.forEach(({ message }) => findings.add(message));
      }
      assert.deepEqual(findings, new Set(shown.findings.map((finding) => finding.message)));
      assert.deepEqual(page.mishaps, []);
      await page.evaluate(() => (location.hash = "session=none"));
    });
  }
}
