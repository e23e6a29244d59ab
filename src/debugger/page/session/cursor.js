// Moves the cursor. Nothing is run again: a moment is only looked at. Run each of these through `inOrder`.

import { askAbout } from "../app/api.js";
import { tell } from "../app/dialogs.js";
import { isLive, state, update } from "../app/state.js";
import { loadRows } from "./load.js";

/** @import { Query } from "../app/api.js" */
/** @import { Row, StepLabel } from "./types.js" */
/** @typedef {1 | -1} Direction */

const BY_HAND = { following: false, playing: false };

/** Puts the cursor on a row of the window. @param {Row | undefined} row */
export const select = (row) => row && update({ cursor: row, ...BY_HAND });

/** Puts the cursor on any step, and shows it even if it is folded away or filtered out. @param {string} id */
export async function jumpTo(id) {
  const row = state.window?.rows.find((it) => it.id === id);
  if (row && !(row.fold?.is_run && row.fold.is_folded)) return select(row);
  update({ pinned: id, ...BY_HAND });
  await loadRows({ step: id });
}

/** The row so many from the cursor, or the furthest that there is. @param {number} count */
export async function rowFromCursor(count) {
  if (!windowReaches(count)) await loadRows();
  const rows = rowsBeyondCursor(count);
  return rows[Math.min(Math.abs(count), rows.length) - 1];
}

/** The nearest comes first. @param {number} count Only its sign matters. @returns {(Row | undefined)[]} */
function rowsBeyondCursor(count) {
  const [rows, index] = [state.window?.rows ?? [], state.cursor?.index ?? 0];
  return count > 0 ? rows.filter((row) => row.index > index) : rows.filter((row) => row.index < index).reverse();
}

/** @param {number} count */
function windowReaches(count) {
  if (!state.window?.rows.some((row) => row.id === state.cursor?.id)) return false;
  return rowsBeyondCursor(count).length >= Math.abs(count) || !(count > 0 ? state.window.has_later : state.window.has_earlier);
}

/** @param {number} count */
export const moveBy = async (count) => select(await rowFromCursor(count));

/** Goes to the next row that is not a routine model call. @param {Direction} direction */
export async function step(direction) {
  const nextStop = () => rowsBeyondCursor(direction).find((row) => !row?.is_routine);
  if (!windowReaches(direction) || !nextStop()) await loadRows();
  select(nextStop() ?? rowsBeyondCursor(direction).at(-1));
}

export async function toFirst() {
  update(BY_HAND);
  if (state.window?.has_earlier) await loadRows({ around: 0 });
  select(state.window?.rows[0]);
}

/** In a live session the cursor then stays on the newest step. */
export async function toLast() {
  update({ following: isLive(), playing: false });
  if (isLive()) return loadRows();
  if (state.window?.has_later) await loadRows({ around: state.window.steps });
  select(state.window?.rows.at(-1));
}

/** @param {Query} query @returns {Promise<StepLabel | null>} */
export const findStep = async (query) => (state.cursor ? (await askAbout(state.sessionId, "seek", query)).step : null);

/** @param {Direction} direction @param {string} what @param {Query} query */
export async function seek(direction, what, query) {
  const found = await findStep({ ...query, from: state.cursor?.id, back: direction < 0 });
  if (found) await jumpTo(found.id);
  else tell(`No ${direction > 0 ? "later" : "earlier"} ${what}.`);
}

/** @param {Direction} direction */
export const seekSameFile = (direction) =>
  state.cursor?.names_files ? seek(direction, "step on this file", { same_file: true }) : tell("This step names no file.");

export const breakpoints = () => ({ mark: state.marks, filter: state.condition });

/** @param {Direction} direction */
export const runToBreakpoint = (direction) => seek(direction, "breakpoint. Mark a step with b, or give a condition with B", breakpoints());

export function toggleMark() {
  const { cursor, marks } = state;
  if (cursor) update({ marks: withMember(marks, cursor.id, !marks.has(cursor.id)) });
}

export function toggleImportant() {
  update({ important: !state.important, pinned: state.important ? pinForCursor() : "" });
  return loadRows();
}

/** What keeps the cursor's row in sight. A folded row needs nothing, and a pin would unfold it. */
export const pinForCursor = () => (state.cursor?.fold?.is_folded ? "" : (state.cursor?.id ?? ""));

/** @param {Row} row */
export function toggleFold(row) {
  const { cursor, folded, unfolded } = state;
  if (!row.fold || !cursor) return;
  const folds = !row.fold.is_folded;
  if (folds && cursor.index > row.index && cursor.index <= row.fold.last) select(row);
  update({ folded: withMember(folded, row.id, folds), unfolded: withMember(unfolded, row.id, !folds), pinned: pinForCursor() });
  return loadRows({ around: row.index });
}

/** Folding what is folded goes up, and unfolding what is open goes in. @param {boolean} folds */
export async function fold(folds) {
  const { cursor } = state;
  if (cursor?.fold && cursor.fold.is_folded !== folds) await toggleFold(cursor);
  else if (folds && cursor?.holder) await jumpTo(cursor.holder);
  else if (!folds && cursor?.fold) await moveBy(1);
}

/** @param {Set<string>} set @param {string} id @param {boolean} isMember */
function withMember(set, id, isMember) {
  const changed = new Set(set);
  if (isMember) changed.add(id);
  else changed.delete(id);
  return changed;
}
