// Moves the cursor. Nothing is run again: a moment is only looked at.

import { tell } from "../app/dialogs.js";
import { field } from "../app/dom.js";
import { isFolded, rowOf } from "../steps/outline.js";
import { matching, newest } from "./load.js";
import { rows, state, update } from "../app/state.js";
import { shareFile } from "./model.js";

/** @import { Step } from "./model.js" */
/** @typedef {1 | -1} Way */

/** At 1×, play keeps to the recorded pace within these bounds. */
const [QUICKEST_MS, SLOWEST_MS] = [200, 3000];

/** Unfolds what hides the step. @param {Step | null | undefined} step @param {Partial<typeof state>} patch */
export function goTo(step, patch = {}) {
  if (!step) return;
  const isShown = rows()[rowOf(rows(), step)] === step;
  const toggled = isShown ? state.toggled : new Set(state.toggled);
  for (let holder = step.holder; holder && !isShown; holder = holder.holder) {
    if (isFolded(holder, toggled)) flip(toggled, holder.id);
  }
  update({ step, toggled, pinned: isShown ? state.pinned : step.id, following: false, playing: false, ...patch });
}

/** @param {Set<string>} set @param {string} id */
function flip(set, id) {
  if (!set.delete(id)) set.add(id);
  return set;
}

/** @param {number} count */
export function move(count) {
  const shown = rows();
  if (state.step) goTo(shown[Math.max(0, Math.min(shown.length - 1, rowOf(shown, state.step) + count))]);
}

export function follow() {
  const { story } = state;
  if (story?.session.status === "running") goTo(newest(story), { following: true });
  else move(Infinity);
}

/** @param {Way} way @param {string} what @param {(step: Step) => unknown} wanted */
export function seek(way, what, wanted) {
  const steps = state.story?.steps ?? [];
  let index = (state.step?.index ?? 0) + way;
  while (steps[index] && !wanted(steps[index])) index += way;
  if (steps[index]) goTo(steps[index]);
  else tell(`No ${way > 0 ? "later" : "earlier"} ${what}.`);
}

/** @param {Way} way */
export function seekFile(way) {
  const from = state.step;
  if (from?.paths) seek(way, "step on this file", (step) => shareFile(step, from));
  else tell("This step names no file.");
}

/** @param {Step} step */
export function toggleFold(step) {
  const hidesCursor = !!state.step && state.step.index > step.index && state.step.index <= step.last;
  update({ toggled: flip(new Set(state.toggled), step.id), ...(hidesCursor && { step, following: false }) });
}

/** Folding what is folded goes up, and unfolding what is open goes in. @param {boolean} folded */
export function fold(folded) {
  const { step, toggled } = state;
  if (step && step.last > step.index && isFolded(step, toggled) !== folded) toggleFold(step);
  else if (folded) goTo(step?.holder);
  else if (step && step.last > step.index) move(1);
}

export const toggleMark = () => state.step && update({ marks: flip(new Set(state.marks), state.step.id) });

/** The steps that are marked, and those that meet the condition. */
async function breakpoints() {
  return new Set([...state.marks, ...((state.story && (await matching(state.story, field("condition").value))) ?? [])]);
}

/** @param {Way} way */
export async function run(way) {
  const stops = await breakpoints();
  seek(way, "breakpoint. Mark a step with b, or give a condition with B", (step) => stops.has(step.id));
}

let timer = 0;

export async function togglePlay() {
  clearTimeout(timer);
  if (state.playing) return update({ playing: false });
  const stops = await breakpoints();
  const next = () => (state.step ? rows()[rowOf(rows(), state.step) + 1] : undefined);
  const wait = () => {
    const gap = (next()?.start ?? 0) - (state.step?.start ?? 0);
    clearTimeout(timer);
    timer = setTimeout(advance, Math.min(SLOWEST_MS, Math.max(QUICKEST_MS, gap)) / Number(field("speed").value));
  };
  const advance = () => {
    const step = next();
    if (!state.playing) return;
    if (!step) return follow();
    goTo(step, { playing: !stops.has(step.id) });
    wait();
  };
  goTo(next() ? state.step : rows()[0], { playing: true });
  wait();
}

/** @param {Way} way */
export function changeSpeed(way) {
  const speed = /** @type {HTMLSelectElement} */ (document.getElementById("speed"));
  speed.selectedIndex = Math.max(0, Math.min(speed.length - 1, speed.selectedIndex + way));
}
