// One row for each step. Only the rows in sight exist.

import { byId, el, h, reveal } from "../app/dom.js";
import { bill, label, lasted, lineCounts, shareOf, sign, verdict } from "./label.js";
import { isFolded, lastBefore, rowOf } from "./outline.js";
import { sheetIn, treeItem, twisty } from "./virtual_list.js";
import { clamp } from "../session/spent.js";
import { ROW_KEYS, rows, spent, state, watchStep } from "../app/state.js";
import { endOf } from "../session/model.js";
import { count, dotted } from "../app/format.js";

/** @import { Step, Story } from "../session/model.js" */

const ROW_HEIGHT = 22;
const SPARE_ROWS = 4;
const MAX_INDENT = 12;
/** A turn's bar shows whose time it was, unless that changes too often to see. */
const MAX_STRETCHES = 60;
const pane = byId("timeline");
const sheet = sheetIn(pane);

export function startTimeline() {
  let shown = "";
  let drawnAt = -1;
  const draw = () => {
    drawnAt = pane.scrollTop;
    drawRows();
  };
  watchStep([...ROW_KEYS, "view", "marks", "tick"], (story, step) => {
    if (state.view !== "timeline") return void (shown = "");
    sheet.element.style.height = `${rows().length * ROW_HEIGHT}px`;
    // News in a live session must not pull back someone who has scrolled away.
    const place = JSON.stringify([story.session.id, step.id, rowOf(rows(), step)]);
    if (place !== shown) reveal(pane, rowOf(rows(), step) * ROW_HEIGHT, ROW_HEIGHT);
    shown = place;
    draw();
  });
  pane.addEventListener("scroll", () => pane.scrollTop !== drawnAt && draw());
  new ResizeObserver(draw).observe(pane);
}

function drawRows() {
  const { story } = state;
  if (!story) return;
  const first = Math.max(0, Math.floor(pane.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
  const inSight = rows().slice(first, first + Math.ceil(pane.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS);
  sheet.show(inSight.map((step, nth) => [step.id, () => row(story, step, first + nth)]));
}

/** @param {Story} story @param {Step} step @param {number} place */
function row(story, step, place) {
  const folded = isFolded(step, state.toggled);
  const isRun = folded && step.run > 0 && !state.matches && !state.important;
  const reads = isRun ? story.steps.slice(step.index, step.last + 1) : [];
  const whole = isRun ? { ...step, end: reads.at(-1)?.end } : step;
  const titles = reads.slice(0, 12).map((read) => read.title).join(", ");
  const attributes = { ...treeItem(step, "row"), "--y": `${place * ROW_HEIGHT}px`, "--depth": Math.min(step.depth, MAX_INDENT) };
  return h(
    `.row.${state.matches?.has(step.id) ? "match" : ""}.${step.failure ? "failure" : ""}`,
    attributes,
    el("span.gutter", state.marks.has(step.id) && h("span", { role: "img", "aria-label": "breakpoint" }, "●")),
    el(
      "span.line",
      twisty(step),
      isRun ? [sign(step), el("span.name", `${step.name} ×${step.run}`), el("span.title", titles)] : label(step),
      lineCounts(step.files ?? []),
      verdict(step),
      el("span.aside", dotted(folded && !step.run && count(step.last - step.index, "step"), step.kind !== "reply" && bill(step))),
    ),
    el("span.time", lasted(story, whole)),
    el("span.track", bar(story, whole)),
  );
}

/** Its place within its turn. @param {Story} story @param {Step} step */
function bar(story, step) {
  // A step that stands alone is placed within the whole session.
  const isAlone = step.depth === 0 && step.last === step.index;
  if (isAlone && story.session.framework === "acp") return null;
  const [start, end] = isAlone ? [0, story.latest] : [step.root.start, endOf(story, step.root)];
  /** @param {{share: string, start: number, end: number}} part */
  const draw = (part) => h(`span.bar.${part.share}`, { "--from": clamp((part.start - start) / (end - start)), "--to": clamp((part.end - start) / (end - start)) });
  if (step === step.root && !isAlone) {
    const { stretches } = spent();
    const [first, last] = [start, end].map((time) => lastBefore(stretches, (it) => it.start > time));
    if (last - first < MAX_STRETCHES) return stretches.slice(first, last + 1).filter((it) => it.start < end).map(draw);
  }
  return draw({ share: shareOf(step), start: step.start, end: endOf(story, step) });
}
