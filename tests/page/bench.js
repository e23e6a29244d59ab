// `make bench-page`: how fast the page is. docs/page.md has the method.

import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { longTape, longTurn, tapeOf } from "./samples.js";
import { Debugger, launch, press, sees, settled, visit } from "./support.js";

const EVENTS_A_TURN = 15;
/** `SCALE=0.1 PROFILE=debug` tries the benchmark itself quickly. */
const scaled = (events) => events * Number(process.env.SCALE ?? 1);
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const row = (name, value, unit = "ms") => console.log(`| ${name} | ${value.toFixed(unit === "ms" ? 1 : 0)} ${unit} |`);

/** Runs in the page. Resolves once the frame after the first row has begun, so that the row has been painted. */
function watchForRows() {
  window.painted = new Promise((resolve) => {
    const look = () => requestAnimationFrame(document.querySelector(".row") ? () => resolve(performance.now()) : look);
    look();
  });
}

/** Runs in the page. The time from choosing a session until its first row has been painted. */
async function timeOpening(session) {
  const frame = () => new Promise(requestAnimationFrame);
  location.hash = "session=none";
  await new Promise((resolve) => setTimeout(resolve, 500));
  const began = performance.now();
  location.hash = `session=${session}`;
  while (document.querySelector("#session").hidden) await frame();
  return (await frame(), performance.now() - began);
}

/** Runs in the page. The time from a key to the end of the layout and paint that it causes, without the wait for a frame. */
async function timeKeys(key) {
  const times = [];
  for (let nth = 0; nth < 100; nth++) {
    await new Promise((resolve) => setTimeout(resolve, 40));
    await new Promise(requestAnimationFrame);
    const began = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    await new Promise((resolve) => setTimeout(resolve));
    times.push(performance.now() - began);
  }
  return times.sort((a, b) => a - b);
}

/** Runs in the page. */
function rowsInSight() {
  const { top, bottom } = document.querySelector("#timeline").getBoundingClientRect();
  return [...document.querySelectorAll(".row")].map((it) => it.getBoundingClientRect()).filter((it) => it.top >= top && it.bottom <= bottom).length;
}

/** Runs in the page. Resolves to the server's time and bytes, from now until the inspector shows the end of that turn. */
async function costOfTurn(number) {
  performance.clearResourceTimings();
  const hasEnded = () => document.querySelector("#timeline").innerText.includes(`Task ${number} is`) && document.querySelector("#inspected h2").innerText.includes("end of turn");
  while (!hasEnded() || document.querySelector("[aria-busy]")) await new Promise(requestAnimationFrame);
  // Polls that found nothing new, and the sidebar's, are no part of a turn's cost.
  const requests = performance.getEntriesByType("resource").filter((it) => /\/(overview|rows|step|view)\b/.test(it.name));
  const caused = requests.filter((it) => !it.name.includes("/overview") || it.decodedBodySize > 2000);
  const sum = (of) => caused.reduce((total, it) => total + of(it), 0);
  return { millis: sum((it) => it.responseEnd - it.requestStart), bytes: sum((it) => it.decodedBodySize) };
}

/** A tape of about that many events gains a turn at a time while the page follows it. */
async function timeNewTurns(events) {
  const session = `live${events}`;
  const file = `${server.tapes}/${session}.jsonl`;
  let turns = Math.ceil(events / EVENTS_A_TURN);
  const header = { tape: 1, id: randomBytes(16).toString("hex"), started: "2026-01-05T10:00:00Z", command: ["agent"] };
  fs.writeFileSync(file, `${JSON.stringify(header)}\n${longTape(session, turns)}`);
  const addTurn = () => {
    const lines = longTurn(session, turns + 1);
    fs.appendFileSync(file, tapeOf(lines, lines.length * turns++));
  };
  const page = await visit(browser, server, { session });
  // A tape that stops growing counts as ended, so it grows while the server reads it.
  do {
    addTurn();
    await press(page, "G");
    await page.waitForTimeout(1500);
  } while (!(await page.innerText("#timeline")).includes(`Task ${turns} is`) || (await page.innerText("#position")) !== "following");
  const costs = [];
  for (let nth = 0; nth < 15; nth++) {
    await page.waitForTimeout(700);
    const cost = page.evaluate(costOfTurn, turns + 1);
    addTurn();
    costs.push(await cost);
  }
  const size = `${(await server.call(`/api/sessions/${session}`)).session.event_count} events`;
  row(`${size}: a new turn, time in requests`, median(costs.map((cost) => cost.millis)));
  row(`${size}: a new turn, fetched`, median(costs.map((cost) => cost.bytes)) / 1024, "KiB");
  await page.context().close();
}

const [server, browser] = await Promise.all([new Debugger({ profile: process.env.PROFILE ?? "release" }).start(), launch()]);
console.log("| Figure | Measured |\n|---|--:|");
for (const events of [10_000, 100_000].map(scaled)) {
  const session = `long${events}`;
  await server.call("/api/tapes", longTape(session, Math.ceil(events / EVENTS_A_TURN)));
  const page = await visit(browser, server, { session });
  await page.addInitScript(watchForRows);
  const loads = [];
  for (let nth = 0; nth < 7; nth++) {
    await settled(page);
    await page.waitForLoadState("networkidle");
    await page.reload();
    loads.push(await page.evaluate(() => window.painted));
  }
  const size = `${(await server.call(`/api/sessions/${session}`)).session.event_count} events`;
  const openings = [];
  for (let nth = 0; nth < 7; nth++) openings.push(await page.evaluate(timeOpening, session));
  const firstOpenings = [];
  for (let nth = 0; nth < 3; nth++) {
    await page.evaluate(() => (location.hash = "session=none"));
    await server.stop();
    await server.start();
    await sees(page, "#offline:visible", /^$/);
    firstOpenings.push(await page.evaluate(timeOpening, session));
  }
  row(`${size}: painted, first time since the server started`, median(firstOpenings));
  row(`${size}: painted, from the list`, median(openings));
  row(`${size}: painted, with the page's own loading`, median(loads));
  row(`${size}: rows in sight`, await page.evaluate(rowsInSight), "rows");
  for (const [view, key] of [["timeline", "1"], ["tree", "2"]]) {
    await press(page, key);
    const times = await page.evaluate(timeKeys, "k");
    row(`${size}: a step in the ${view}, median`, times[50]);
    row(`${size}: a step in the ${view}, 95th percentile`, times[95]);
  }
  const began = performance.now();
  await page.fill("#filter", "test failed");
  await sees(page, "#matched", /found/);
  row(`${size}: filtered by words in bodies`, performance.now() - began);
  await page.context().close();
}
for (const events of [4_800, 48_000].map(scaled)) await timeNewTurns(events);
await Promise.all([browser.close(), server.remove()]);
