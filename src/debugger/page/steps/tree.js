// The same steps as a tree, with each decision's grounds, and the way from a failure to its likely cause.

import { el, h } from "../app/dom.js";
import { count, percent } from "../app/format.js";
import { state, watch } from "../app/state.js";
import { badge, sign } from "./label.js";
import { VirtualList, hiddenSteps, treeItem, twisty } from "./virtual_list.js";

/** @import { Box, Piece } from "./virtual_list.js" */
/** @import { Row } from "../session/types.js" */

const [WIDTH, COLUMN, MARGIN, GAP] = [224, 252, 28, 8];
const [LINE, PADDING] = [17, 10];
/** Where an edge meets a box, from its top, and how far before the box it turns. */
const [JOINT, ELBOW] = [14, 14];

export function startTree() {
  const list = new VirtualList({ name: "tree", layOut, pieces });
  const { pane, sheet } = list;
  watch(["detail"], () => list.draw());
  pane.addEventListener("pointerdown", (event) => {
    if (event.pointerType === "mouse" && event.target === sheet) pane.setPointerCapture(event.pointerId);
  });
  pane.addEventListener("pointermove", (event) => pane.hasPointerCapture(event.pointerId) && pane.scrollBy(-event.movementX, -event.movementY));
}

/** A parent stands level with its first child. @param {Row[]} rows @returns {Box[]} */
function layOut(rows) {
  let [y, bottom] = [GAP, GAP];
  return rows.map((row, nth) => {
    if (row.parent !== rows[nth - 1]?.index) y = bottom + GAP;
    const height = PADDING + LINE * lineCount(row);
    bottom = Math.max(bottom, y + height);
    return { row, x: MARGIN + row.depth * COLUMN, y, width: WIDTH + ELBOW, height };
  });
}

/** @param {Row} row */
const hasReasoning = (row) => row.kind === "thought" || (row.kind === "decision" && !!row.decision?.reasoning);

/** @param {Row} row */
const subtitle = (row) => (row.kind === "decision" || row.title === row.problem ? "" : row.title || row.spend);

/** @param {Row} row */
function lineCount(row) {
  const { chosen, confidence, alternatives = [], evidence = [] } = row.decision ?? {};
  const grounds = Number(!!chosen) + Number(confidence !== undefined) + alternatives.length + evidence.length;
  return 1 + (hasReasoning(row) ? 3 : Number(!!subtitle(row))) + grounds + Number(!!row.problem);
}

/** @param {Box[]} inSight @param {Box[]} all @returns {Piece[]} */
function pieces(inSight, all) {
  const { cause, steps = [] } = state.detail?.trail ?? {};
  const lit = all.filter(({ row }) => steps.includes(row.index));
  const nodes = inSight.map((box) => {
    const [isLit, isCause] = [lit.includes(box), box.row.index === cause];
    return { key: JSON.stringify([box, isLit, isCause]), make: () => node(box, isLit, isCause) };
  });
  return [...edges(all, inSight), ...litEdges(lit), ...nodes];
}

/** Each box hangs from the sibling before it, or else from its parent. @param {Box[]} all @param {Box[]} inSight */
function edges(all, inSight) {
  const [top, bottom] = [inSight[0]?.y ?? 0, inSight.at(-1)?.y ?? 0];
  /** For each parent's index, the height that its edge has come down to. @type {Map<number | null, number>} */
  const reached = new Map([[null, all[0]?.y]]);
  const drawn = [];
  for (const box of all) {
    const from = reached.get(box.row.parent) ?? -JOINT;
    if (box.y >= top && from <= bottom) drawn.push(edge(from, box, ""));
    reached.set(box.row.parent, box.y).set(box.row.index, box.y);
  }
  return drawn;
}

/** The way turns at the first of the two branches, and does not go up to what both hang from. @param {Box[]} lit */
function litEdges(lit) {
  return lit.flatMap((box) => {
    const siblings = lit.filter((other) => other.row.parent === box.row.parent);
    const parent = lit.find((other) => other.row.index === box.row.parent);
    if (parent) return [edge(parent.y, box, "lit")];
    return siblings.length > 1 ? [edge(siblings[0].y, box, "lit", ELBOW)] : [];
  });
}

/**
 * Down from a height, and across to a box. One that is level with its parent reaches all the way to it.
 * @param {number} from @param {Box} box @param {string} kind @returns {Piece}
 */
function edge(from, box, kind, width = from === box.y && box.row.depth > 0 ? COLUMN - WIDTH : ELBOW) {
  const shape = { "--x": `${box.x - width}px`, "--y": `${from + JOINT}px`, "--width": `${width}px`, "--height": `${box.y - from}px` };
  return { key: JSON.stringify([kind, shape]), make: () => h(`.edge.${kind}`, shape) };
}

/** @param {Box} box @param {boolean} isLit @param {boolean} isCause */
function node({ row, x, y, height }, isLit, isCause) {
  const { chosen, confidence, reasoning, alternatives = [], evidence = [] } = row.decision ?? {};
  const hidden = hiddenSteps(row);
  return h(
    `.node.${row.is_failure ? "failure" : ""}.${isLit ? "lit" : ""}`,
    { ...treeItem(row, "node"), "--x": `${x}px`, "--y": `${y}px`, "--width": `${WIDTH}px`, "--height": `${height}px` },
    el(
      ".line",
      sign(row),
      el("span.name", row.name),
      isCause ? el("span.tag.warn", "likely cause") : badge(row),
      el("span.aside", hidden > 0 ? `+${count(hidden, "step")}` : row.lasted),
      row.fold && twisty(row),
    ),
    hasReasoning(row) ? el(".reasoning", reasoning ?? row.title) : subtitle(row) && el(".clipped.quiet", subtitle(row)),
    confidence !== undefined && el(".line", h("span.gauge", { "--full": confidence }), `${percent(confidence, 1)} sure`),
    chosen && el(".clipped.chosen", `✓ ${chosen}`),
    alternatives.map((alternative) => el(".clipped.quiet", `○ ${alternative}`)),
    evidence.map((fact) => el(".clipped.quiet", `∵ ${fact}`)),
    row.problem && el(".clipped.removed", row.problem),
  );
}
