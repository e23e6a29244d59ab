// The strip that shows where the time went, and is dragged to scrub.

import { byId } from "../app/dom.js";
import { nameOf } from "../steps/label.js";
import { along, timeAt } from "./spent.js";
import { rows, spent, state, watch, watchStep } from "../app/state.js";
import { goTo } from "./travel.js";

const WIDTH = 1000;
/** The top and the height of each share. They differ in shape, and not in colour alone. */
const LANES = { idle: [15, 1], agent: [13, 5], tools: [8, 15], you: [8, 15] };
const strip = byId("strip");

export function startStrip() {
  watch(["story", "tick"], () => state.step && draw());
  watchStep(["tick"], (story, step) => {
    byId("needle").style.left = `${100 * along(spent().stretches, step.start)}%`;
    strip.setAttribute("aria-valuemax", `${story.steps.length}`);
    strip.setAttribute("aria-valuenow", `${step.index + 1}`);
    strip.setAttribute("aria-valuetext", `Step ${step.index + 1}, ${nameOf(step)}`);
  });
  strip.addEventListener("pointerdown", (event) => {
    strip.setPointerCapture(event.pointerId);
    scrub(event);
  });
  strip.addEventListener("pointermove", (event) => strip.hasPointerCapture(event.pointerId) && scrub(event));
}

function draw() {
  const { stretches } = spent();
  /** @param {string} name @param {string[]} shapes */
  const paint = (name, shapes) => strip.querySelector(`.${name}`)?.setAttribute("d", [...new Set(shapes)].join(""));
  for (const [share, [top, height]] of Object.entries(LANES)) {
    // Each column goes to whoever has its middle, so a long session draws no more than a short one.
    const columns = stretches.filter((it) => it.share === share).map((it) => [it.from, it.to].map((edge) => Math.round(edge * WIDTH)));
    const shape = (/** @type {number[]} */ [from, to]) =>
      share === "you" ? `M${from} ${top}H${to}v3H${from}zm0 6H${to}v3H${from}zm0 6H${to}v3H${from}z` : `M${from} ${top}H${to}v${height}H${from}z`;
    paint(share, columns.filter(([from, to]) => to > from).map(shape));
  }
  const failures = state.story?.steps.filter((step) => step.failure) ?? [];
  paint("failed", failures.map((step) => `M${Math.round(along(stretches, step.end ?? step.start) * WIDTH) - 4} 0h8l-4 7z`));
}

/** @param {PointerEvent} event */
function scrub(event) {
  const { left, width } = strip.getBoundingClientRect();
  const time = timeAt(spent().stretches, (event.clientX - left) / width);
  let latest = rows()[0];
  for (const step of rows()) if (step.start <= time && step.start >= latest.start) latest = step;
  if (latest !== state.step) goTo(latest);
}
