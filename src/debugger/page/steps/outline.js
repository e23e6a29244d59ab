// Which steps are on show, given what is folded and filtered.

/** @import { Step } from "../session/model.js" */

/** A run of reads begins folded, and all else open. @param {Step} step @param {Set<string>} toggled */
export const isFolded = (step, toggled) => step.last > step.index && step.run > 0 !== toggled.has(step.id);

/**
 * With a test, the steps that pass it and those that hold them.
 * @param {Step[]} steps @param {Set<string>} toggled @param {((step: Step) => boolean) | null} wanted
 */
export function outline(steps, toggled, wanted) {
  const kept = new Uint8Array(steps.length).fill(wanted ? 0 : 1);
  for (const match of wanted ? steps.filter(wanted) : []) {
    for (let step = /** @type {Step | undefined} */ (match); step && !kept[step.index]; step = step.parent) kept[step.index] = 1;
  }
  const rows = [];
  for (let index = 0; index < steps.length; index++) {
    const step = steps[index];
    if (!kept[index]) continue;
    rows.push(step);
    if (isFolded(step, toggled) && !(wanted && step.run)) index = step.last;
  }
  return rows;
}

/**
 * The place of the last item that has not passed a point, or 0.
 * @template T @param {T[]} items @param {(item: T) => boolean} hasPassed
 */
export function lastBefore(items, hasPassed) {
  let [low, high] = [0, items.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (hasPassed(items[middle])) high = middle;
    else low = middle;
  }
  return low;
}

/** Its place among the rows, or that of the row before it. @param {Step[]} rows @param {Step} step */
export const rowOf = (rows, step) => lastBefore(rows, (row) => row.index > step.index);
