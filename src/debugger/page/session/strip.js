// The strip that shows where the time went, and is dragged to scrub.

import { oneAtATime } from "../app/api.js";
import { byId } from "../app/dom.js";
import { state, watch } from "../app/state.js";
import { activityName } from "../steps/label.js";
import { findStep, jumpTo } from "./cursor.js";
import { inOrder } from "./load.js";

/** The top and the height of each activity's bars. They differ in shape, and not in colour alone. */
const LANES = { idle: [[15, 1]], agent: [[13, 5]], tools: [[8, 15]], you: [[8, 3], [14, 3], [20, 3]] };
const strip = byId("strip");

export function startStrip() {
  watch(["overview"], draw);
  watch(["cursor"], () => {
    const { cursor } = state;
    if (!cursor) return;
    byId("needle").style.left = `${100 * cursor.position}%`;
    strip.setAttribute("aria-valuemax", `${state.window?.steps}`);
    strip.setAttribute("aria-valuenow", `${cursor.index + 1}`);
    strip.setAttribute("aria-valuetext", `Step ${cursor.index + 1}, ${cursor.name}`);
  });
  strip.addEventListener("pointerdown", (event) => {
    strip.setPointerCapture(event.pointerId);
    scrub(event);
  });
  strip.addEventListener("pointermove", (event) => strip.hasPointerCapture(event.pointerId) && scrub(event));
}

function draw() {
  if (!state.overview) return;
  const { columns, runs, failures } = state.overview.strip;
  /** @param {string} name @param {string[]} shapes */
  const paint = (name, shapes) => strip.querySelector(`.${name}`)?.setAttribute("d", shapes.join(""));
  strip.querySelector("svg")?.setAttribute("viewBox", `0 0 ${columns} 24`);
  for (const [name, bars] of Object.entries(LANES)) {
    const own = runs.filter((run) => activityName(run.activity) === name);
    paint(name, own.flatMap(({ from, to }) => bars.map(([top, height]) => `M${from} ${top}H${to}v${height}H${from}z`)));
  }
  paint("failed", failures.map((column) => `M${column - 4} 0h8l-4 7z`));
}

/** Where the pointer last was, from 0 to 1. */
let position = 0;

/** @param {PointerEvent} event */
function scrub(event) {
  const { left, width } = strip.getBoundingClientRect();
  position = Math.min(1, Math.max(0, (event.clientX - left) / width));
  followPointer();
}

const followPointer = oneAtATime(() =>
  inOrder(async () => {
    const found = await findStep({ position });
    if (found) await jumpTo(found.id);
  }),
);
