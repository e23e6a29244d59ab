// Plays the rows at their recorded pace, and stops at a breakpoint.

import { byId, field } from "../app/dom.js";
import { state, update } from "../app/state.js";
import { breakpoints, findStep, jumpTo, rowFromCursor, toFirst, toLast } from "./cursor.js";
import { inOrder } from "./load.js";

/** At 1×, play keeps to the recorded pace within these bounds. */
const [QUICKEST_MS, SLOWEST_MS] = [200, 3000];

let timer = 0;

export async function togglePlay() {
  if (state.playing) return update({ playing: false });
  update({ following: false });
  const isAtEnd = !(await rowFromCursor(1)) && !(await nextBreakpoint());
  if (isAtEnd) await toFirst();
  update({ playing: true });
  await waitForNext();
}

async function waitForNext() {
  const gap = ((await rowFromCursor(1))?.start_ms ?? 0) - (state.cursor?.start_ms ?? 0);
  clearTimeout(timer);
  timer = setTimeout(() => inOrder(advance), Math.min(SLOWEST_MS, Math.max(QUICKEST_MS, gap)) / Number(field("speed").value));
}

/** The server looks for it, since it may be folded away or filtered out. */
const nextBreakpoint = async () => (state.marks.size > 0 || state.condition ? findStep({ ...breakpoints(), from: state.cursor?.id }) : null);

async function advance() {
  if (!state.playing) return;
  const stop = await nextBreakpoint().catch((error) => {
    update({ playing: false });
    throw error;
  });
  const next = await rowFromCursor(1);
  if (stop && (!next || stop.index <= next.index)) return jumpTo(stop.id);
  if (!next) return toLast();
  update({ cursor: next });
  await waitForNext();
}

/** @param {1 | -1} direction */
export function changeSpeed(direction) {
  const speed = /** @type {HTMLSelectElement} */ (byId("speed"));
  speed.selectedIndex = Math.max(0, Math.min(speed.length - 1, speed.selectedIndex + direction));
}
