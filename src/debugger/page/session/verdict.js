// Leads the cursor's turn with its verdict and advice, beside a chart of what each model call was sent.

import { byId, el, fill, h } from "../app/dom.js";
import { state, watch } from "../app/state.js";
import { linkTo } from "../app/url.js";

/** @import { CallChart, TurnSummary } from "./types.js" */

export function startVerdict() {
  // It takes its room before the rows are laid out, or it would push the cursor's row out of sight.
  watch(["overview"], () => (byId("verdict").hidden = !state.overview?.totals.turns));
  watch(["detail"], () => {
    const turn = state.detail?.turn;
    fill(byId("verdict"), turn && [verdict(turn), turn.chart && callChart(turn.chart, state.detail?.row.id)]);
  });
}

/** @param {TurnSummary} turn */
export function verdict({ step, name, tone, verdict: lines }) {
  const [causes, advice] = ["verdict", "advice"].map((wanted) => lines.find((line) => line.name === wanted)?.text);
  return el(
    `.verdict.${causes ? tone : "quiet"}`,
    el("p", linkTo(state.sessionId, step, el("b", name)), " ", causes ? el("span.causes", causes) : "has no verdict yet."),
    advice && el("p", el("b", "Advice"), " ", el("span.advice", advice)),
  );
}

/** Each column leads to its call. @param {CallChart} chart @param {string | undefined} cursor */
export function callChart({ caption, has_split, peak, columns, jump }, cursor) {
  const links = columns.map(({ step, input, cached, is_jump, text }) => {
    const bar = h(`span.${cached === null ? "unsplit" : "split"}`, { "--full": input / peak, "--cached": (cached ?? 0) / (input || 1) });
    const link = linkTo(state.sessionId, step, bar);
    link.title = text;
    link.setAttribute("aria-label", text);
    // There may be sixty of them, and the keyboard has `m` for the next call.
    link.tabIndex = -1;
    link.classList.toggle("jump", is_jump);
    link.classList.toggle("current", step === cursor);
    return link;
  });
  const key = (/** @type {string} */ kind, /** @type {string} */ words) => el("span", el(`span.key.${kind}`), words);
  const legend = [has_split && [key("cached", "cached"), key("new", "new")], columns.some(({ cached }) => cached === null) && key("unsplit", "cached share unknown")];
  return el(
    "figure.calls",
    el("figcaption.line.quiet", el("span.clipped", caption), el("span.legend", legend)),
    el(".bars", links),
    jump && el("p.line", el("span.jump", "▲"), linkTo(state.sessionId, jump.step, jump.text)),
  );
}
