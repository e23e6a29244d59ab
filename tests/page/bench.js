// `make bench-page`: how fast the page is. docs/page.md has the method.

import { longTape } from "./samples.js";
import { Debugger, launch, press, sees, settled, visit } from "./support.js";

const EVENTS_A_TURN = 15;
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

const [server, browser] = await Promise.all([new Debugger({ profile: "release" }).start(), launch()]);
console.log("| Figure | Measured |\n|---|--:|");
for (const events of [10_000, 100_000]) {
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
await Promise.all([browser.close(), server.remove()]);
