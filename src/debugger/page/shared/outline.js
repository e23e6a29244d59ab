// Chooses the rows for what is filtered and folded, from the folds and runs that `page_views/outline.rs` worked out.

/** @import { Row } from "../session/types.js" */
/** @import { StepTest } from "./filter.js" */
/** @import { OfflineStep } from "./types.js" */

/**
 * Steps are named by their indexes.
 * @typedef {object} Outline
 * @property {StepTest | null} filter
 * @property {boolean} onlyImportant
 * @property {Set<number>} folded
 * @property {Set<number>} unfolded
 * @property {number | undefined} pinned It has a row whatever is filtered or folded.
 */

/** All the rows of a session. @param {OfflineStep[]} steps @param {Outline} outline @returns {Row[]} */
export function rowsOf(steps, outline) {
  const kept = keptSteps(steps, outline);
  const rows = [];
  for (let index = 0; index < steps.length; index++) {
    if (!kept[index]) continue;
    const row = rowAt(steps, index, outline);
    rows.push(row);
    if (row.fold?.is_folded) index = row.fold.last;
  }
  return rows;
}

/** For each step, whether it is wanted or holds one that is. @param {OfflineStep[]} steps @param {Outline} outline */
function keptSteps(steps, { filter, onlyImportant, pinned }) {
  const kept = steps.map((step, index) => index === pinned || ((filter?.(step) ?? true) && (!onlyImportant || step.is_important)));
  for (const { row } of steps.toReversed()) if (kept[row.index] && row.parent !== null) kept[row.parent] = true;
  return kept;
}

/** @param {OfflineStep[]} steps @param {number} index @param {Outline} outline @returns {Row} */
function rowAt(steps, index, { filter, onlyImportant, folded, unfolded, pinned = -1 }) {
  const { folded_run: run, run_start: runStart } = steps[index];
  const row = { ...steps[index].row };
  const hidesPinned = (/** @type {number} */ last) => pinned > index && pinned <= last;
  if (row.fold) row.fold = { ...row.fold, is_folded: folded.has(index) && !hidesPinned(row.fold.last) };
  if (filter?.(steps[index])) return { ...row, is_match: true, is_routine: undefined };
  if (filter || onlyImportant) return row;
  if (runStart !== undefined) return { ...row, holder: steps[runStart].row.id };
  if (!run?.fold) return row;
  const isFolded = (folded.has(index) || (!unfolded.has(index) && pinned !== index)) && !hidesPinned(run.fold.last);
  return isFolded ? run : { ...row, fold: { ...run.fold, is_folded: false } };
}
