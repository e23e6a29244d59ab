// The same steps as a tree, with each decision's grounds, and the way from a failure to its likely cause.

import { causesOf, pathBetween } from "../session/blame.js";
import { byId, el, h, reveal } from "../app/dom.js";
import { bill, lasted, nameOf, sign, titleOf, verdict } from "./label.js";
import { isFolded, lastBefore, rowOf } from "./outline.js";
import { sheetIn, treeItem, twisty } from "./virtual_list.js";
import { ROW_KEYS, derived, rows, state, watchStep } from "../app/state.js";
import { count, dotted, percent } from "../app/format.js";

/** @import { Piece } from "./virtual_list.js" */
/** @import { Step, Story } from "../session/model.js" */
/** @typedef {{step: Step, x: number, y: number, height: number, lastChild?: Box}} Box */

const [WIDTH, COLUMN, MARGIN, GAP] = [224, 252, 28, 8];
const [LINE, PADDING] = [17, 10];
/** Where an edge meets a box, from its top, and how far before the box it turns. */
const [JOINT, ELBOW] = [14, 14];
const pane = byId("tree");
const sheet = sheetIn(pane);

export function startTree() {
  let shown = "";
  watchStep([...ROW_KEYS, "view", "tick"], (story, step) => {
    if (state.view !== "tree") return void (shown = "");
    const { boxes, width, height } = layout();
    Object.assign(sheet.element.style, { width: `${width}px`, height: `${height}px` });
    const box = boxes[rowOf(rows(), step)];
    const place = JSON.stringify([story.session.id, step.id, box?.y]);
    if (box && place !== shown) {
      reveal(pane, box.y, box.height);
      pane.scrollLeft = Math.min(box.x - MARGIN, Math.max(pane.scrollLeft, box.x + COLUMN - pane.clientWidth));
    }
    shown = place;
    draw();
  });
  pane.addEventListener("scroll", draw);
  new ResizeObserver(draw).observe(pane);
  pane.addEventListener("pointerdown", (event) => {
    if (event.pointerType === "mouse" && event.target === sheet.element) pane.setPointerCapture(event.pointerId);
  });
  pane.addEventListener("pointermove", (event) => pane.hasPointerCapture(event.pointerId) && pane.scrollBy(-event.movementX, -event.movementY));
}

/** A parent stands level with its first child. */
const layout = derived(ROW_KEYS, () => {
  /** @type {Map<Step | undefined, Box>} */
  const of = new Map();
  let [y, bottom, width] = [GAP, GAP, 0];
  const boxes = rows().map((step, nth, all) => {
    if (step.parent !== all[nth - 1]) y = bottom + GAP;
    /** @type {Box} */
    const box = { step, x: MARGIN + step.depth * COLUMN, y, height: PADDING + LINE * lineCount(step) };
    [bottom, width] = [Math.max(bottom, y + box.height), Math.max(width, box.x + COLUMN - ELBOW)];
    const parent = of.get(step.parent);
    if (parent) parent.lastChild = box;
    of.set(step, box);
    return box;
  });
  return { boxes, of, width, height: bottom + MARGIN };
});

/** @param {Step} step */
const hasReasoning = (step) => step.kind === "thought" || (step.kind === "decision" && !!step.decision?.reasoning);

/** @param {Step} step */
function lineCount(step) {
  const { chosen, confidence, alternatives = [], evidence = [] } = step.decision ?? {};
  const grounds = Number(!!chosen) + Number(confidence !== undefined) + alternatives.length + evidence.length;
  return 1 + (hasReasoning(step) ? 3 : Number(!!gist(step))) + grounds + Number(!!step.problem);
}

/** @param {Step} step */
const gist = (step) => (step.kind === "decision" || step.kind === "error" ? "" : titleOf(step) || bill(step));

/** The failure at the cursor, or else the next, or else the last. */
const trail = derived(["story", "step"], () => {
  const { story, step: cursor } = state;
  const failure = story?.steps.find((step) => step.failure && step.index >= (cursor?.index ?? 0)) ?? story?.steps.findLast((step) => step.failure);
  const cause = story && failure && causesOf(story, failure)[0]?.step;
  return { cause, path: failure && cause ? pathBetween(failure, cause) : new Set() };
});

function draw() {
  const { story, view } = state;
  if (!story || view !== "tree") return;
  const { boxes, of } = layout();
  const [first, last] = [-pane.clientHeight, 1.2 * pane.clientHeight].map((offset) => lastBefore(boxes, (box) => box.y > pane.scrollTop + offset));
  const inSight = boxes.slice(first, last + 1);
  const parents = new Set(inSight);
  for (let box = of.get(inSight[0]?.step.parent); box; box = of.get(box.step.parent)) parents.add(box);
  const lastRoot = boxes.findLast((box) => box.step.depth === 0);
  const trunks = [...parents].flatMap((box) => (box.lastChild ? [edge(box.y, box.lastChild, "")] : []));
  const twigs = inSight.map((box) => edge(box.y, box, ""));
  const lit = [...trail().path].flatMap((step) => of.get(step) ?? []);
  /** @type {Piece[]} */
  const nodes = inSight.map((box) => [`${box.step.index} ${trail().path.has(box.step)} ${trail().cause === box.step}`, () => node(story, box)]);
  sheet.show([...(lastRoot ? [edge(boxes[0].y, lastRoot, "")] : []), ...trunks, ...twigs, ...litEdges(lit), ...nodes]);
}

/** The path turns at the first of the two branches, and does not go up to what both hang from. @param {Box[]} lit */
function litEdges(lit) {
  return lit.flatMap((box) => {
    const siblings = lit.filter((other) => other.step.parent === box.step.parent);
    const parent = lit.find((other) => other.step === box.step.parent);
    if (siblings.length > 1) return [edge(Math.min(...siblings.map((it) => it.y)), box, "lit")];
    return parent ? [edge(parent.y, box, "lit")] : [];
  });
}

/** Down from a height, and across to a box. @param {number} from @param {Box} box @param {string} kind @returns {Piece} */
function edge(from, box, kind) {
  const isFirstChild = layout().of.get(box.step.parent)?.y === box.y;
  const width = isFirstChild && from === box.y ? COLUMN - WIDTH : ELBOW;
  const shape = { "--x": `${box.x - width}px`, "--y": `${from + JOINT}px`, "--width": `${width}px`, "--height": `${box.y - from}px` };
  return [`edge ${kind} ${from} ${box.step.index}`, () => h(`.edge.${kind}`, shape)];
}

/** @param {Story} story @param {Box} box */
function node(story, { step, x, y, height }) {
  const { chosen, confidence, reasoning, alternatives = [], evidence = [] } = step.decision ?? {};
  const { cause, path } = trail();
  const hidden = isFolded(step, state.toggled) && `+${count(step.last - step.index, "step")}`;
  return h(
    `.node.${step.failure ? "failure" : ""}.${path.has(step) ? "lit" : ""}`,
    { ...treeItem(step, "node"), "--x": `${x}px`, "--y": `${y}px`, "--width": `${WIDTH}px`, "--height": `${height}px` },
    el(
      ".line",
      sign(step),
      el("span.name", nameOf(step)),
      step === cause ? el("span.tag.warn", "likely cause") : verdict(step),
      el("span.aside", dotted(hidden || lasted(story, step))),
      step.last > step.index && twisty(step),
    ),
    hasReasoning(step) ? el(".reasoning", reasoning ?? step.title) : gist(step) && el(".clipped.quiet", gist(step)),
    confidence !== undefined && el(".line", h("span.gauge", { "--full": confidence }), `${percent(confidence, 1)} sure`),
    chosen && el(".clipped.chosen", `✓ ${chosen}`),
    alternatives.map((alternative) => el(".clipped.quiet", `○ ${alternative}`)),
    evidence.map((fact) => el(".clipped.quiet", `∵ ${fact}`)),
    step.problem && el(".clipped.removed", step.problem),
  );
}
