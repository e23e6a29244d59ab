// One line for each step, with a bar for its place in its turn.

import { el, h } from "../app/dom.js";
import { count, dotted } from "../app/format.js";
import { state } from "../app/state.js";
import { activityName, badge, label, lineCounts } from "./label.js";
import { VirtualList, hiddenSteps, treeItem, twisty } from "./virtual_list.js";

/** @import { Box } from "./virtual_list.js" */

const ROW_HEIGHT = 22;
const MAX_INDENT = 12;

export function startTimeline() {
  new VirtualList({
    name: "timeline",
    layOut: (rows) => rows.map((row, nth) => ({ row, x: 0, y: nth * ROW_HEIGHT, width: 0, height: ROW_HEIGHT })),
    pieces: (inSight) => inSight.map((box) => ({ key: JSON.stringify([box, state.marks.has(box.row.id)]), make: () => line(box) })),
  });
}

/** @param {Box} box */
function line({ row, y }) {
  const hidden = hiddenSteps(row);
  return h(
    `.row.${row.is_match ? "match" : ""}.${row.is_failure ? "failure" : ""}.${row.is_routine ? "routine" : ""}`,
    { ...treeItem(row, "row"), "--y": `${y}px`, "--depth": Math.min(row.depth, MAX_INDENT) },
    el("span.gutter", state.marks.has(row.id) && h("span", { role: "img", "aria-label": "breakpoint" }, "●")),
    el("span.line", twisty(row), label(row), lineCounts(row.lines), badge(row), el("span.aside", dotted(hidden && count(hidden, "step"), row.spend))),
    el("span.time", row.lasted),
    el("span.track", row.bars.map(({ activity, from, to }) => h(`span.bar.${activityName(activity)}`, { "--from": from, "--to": to }))),
  );
}
