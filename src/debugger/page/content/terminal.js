// Text that was written for a terminal: its colours are drawn, and its other control characters made visible.

import { el } from "../app/dom.js";

/** @import { Child } from "../app/dom.js" */
/** @typedef {{colour: string, isBold: boolean}} Pen */

/* eslint-disable no-control-regex */
/** A control sequence, with its parameters and its final letter; a command, such as a link; or a choice of character set. */
const SEQUENCE = /\x1b(?:\[(?<parameters>[0-?]*)[ -/]*(?<final>[@-~])|\]\d*;*(?<command>[^\x07\x1b;][^\x07\x1b]*)?(?:\x07|\x1b\\)|\([0B])/g;
const CONTROL = /[\0-\x08\x0b-\x1f\x7f]/g;
/* eslint-enable no-control-regex */
/** Black and white are left to the theme, in which one of them would be invisible. */
const COLOURS = ["", "red", "green", "yellow", "blue", "magenta", "cyan", ""];
/** Each is an element, so past this many the text is drawn in one colour. */
const MAX_RUNS = 5000;
const CONTROL_PICTURES = 0x2400;

/** Every character, with a symbol such as ␛ for each that has no shape. @param {string} text */
export const exact = (text) => text.replace(CONTROL, (it) => (it === "\x7f" ? "␡" : String.fromCharCode(CONTROL_PICTURES + it.charCodeAt(0))));

/** What a terminal would have erased or overwritten stays. @param {string} text @returns {Child[]} */
export function terminal(text) {
  /** @type {Child[]} */
  const runs = [];
  const pen = { colour: "", isBold: false };
  const write = (/** @type {string} */ written) => {
    const shown = exact(written.replace(/\r\n?/g, "\n"));
    const isStyled = shown && (pen.colour || pen.isBold) && runs.length < MAX_RUNS;
    runs.push(isStyled ? el(`span.ansi.${pen.colour}.${pen.isBold ? "bold" : ""}`, shown) : shown);
  };
  let done = 0;
  for (const match of text.matchAll(SEQUENCE)) {
    write(text.slice(done, match.index));
    done = match.index + match[0].length;
    const { parameters, final, command } = match.groups ?? {};
    if (final === "m") restyle(pen, parameters.split(";").map(Number));
    if (command) write(`(${command}) `);
  }
  write(text.slice(done));
  return runs;
}

/** @param {Pen} pen @param {number[]} codes */
function restyle(pen, codes) {
  for (let nth = 0; nth < codes.length; nth++) {
    const code = codes[nth];
    if (code === 0 || code === 1 || code === 22) pen.isBold = code === 1;
    if (code === 0 || code === 38 || code === 39) pen.colour = "";
    if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) pen.colour = COLOURS[code % 10];
    // The numbers after these name a colour of a larger palette, and are no codes.
    if (code === 38 || code === 48) nth += codes[nth + 1] === 5 ? 2 : 4;
  }
}
