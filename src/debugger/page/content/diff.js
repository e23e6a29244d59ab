// One file's change, from the lines that the server worked out.

import { exact } from "./terminal.js";
import { MAX_CHARS, folded } from "./text.js";
import { el } from "../app/dom.js";

/** @import { Diff, DiffLine } from "./types.js" */

/** Of an unchanged stretch of a line, so that a change far along the line is in sight. */
const MAX_UNCHANGED_CHARS = 400;
/** @type {Record<string, string>} */
const CLASSES = { "+": "plus", "-": "minus", "@": "hunk" };

/** @param {Diff} file */
export function diff({ path, operation, lines, is_cut, only_line_endings }) {
  const isNumbered = lines.some(([, before, after]) => before !== null || after !== null);
  return el(
    "figure.diff",
    el("figcaption", path, operation && ` (${operation})`),
    only_line_endings && el("p.quiet", "Only line endings changed."),
    lines.map((line) => row(line, isNumbered)),
    is_cut ? el("p.quiet", "This is only the start of the change. The event's JSON has all that was recorded.") : lines.length === 0 && el("p.quiet", "No line changed."),
  );
}

/** @param {DiffLine} line @param {boolean} isNumbered */
function row([sign, before, after, pieces, ending], isNumbered) {
  const isChangedWhole = sign !== " " && pieces.length === 1;
  const code = pieces.map((piece, nth) => {
    if (nth % 2 === 1) return piece && el("mark", folded(piece, exact));
    return folded(piece, exact, isChangedWhole ? MAX_CHARS : MAX_UNCHANGED_CHARS);
  });
  return el(
    `.change.${CLASSES[sign] ?? ""}`,
    isNumbered && [el("span.number", before), el("span.number", after)],
    el("span.mark", sign === "@" ? "" : sign),
    el("span.code", code, ending && el("mark.ending", ending)),
  );
}
