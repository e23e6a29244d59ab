// The top line: which session this is, where its time went, and its totals as of the cursor.

import { byId, el, fill } from "../app/dom.js";
import { moment, spent, state, watch } from "../app/state.js";
import { compact, dollars, dotted, duration, percent } from "../app/format.js";

/** @import { Session } from "./model.js" */

export function startHeader() {
  watch(["story"], () => {
    const session = state.story?.session;
    document.title = dotted(session && sessionTitle(session), "acpscope");
    fill(
      byId("headline"),
      session && [
        el("h2", sessionTitle(session)),
        el("span.quiet.clipped", dotted(agentName(session), typeof session.config.host === "string" && session.config.host)),
        session.status === "running" && el("span.tag.live", "● live"),
        session.status === "error" && el("span.tag.bad", "✗ ended badly"),
      ],
    );
  });
  watch(["story", "step", "tick"], () => fill(byId("totals"), state.step && totals()));
}

/** @param {Session} session */
export const sessionTitle = (session) => session.title || agentName(session) || session.id;

/** Without the scope that an npm package's name has. @param {Session} session */
export const agentName = (session) => session.agent_name.replace(/^@.*\//, "");

/** @param {Record<string, number>} shares @param {(time: number) => string} words */
export const legend = (shares, words) =>
  ["agent", "tools", "you"].map((share) => shares[share] >= 1 && el("span.share", el(`span.swatch.${share}`), `${share} ${words(shares[share])}`));

function totals() {
  const { totals: shares, busy } = spent();
  const { input_tokens, output_tokens, cost_usd, context, errors } = moment();
  const soFar = [
    input_tokens + output_tokens > 0 && el("span", `${compact(input_tokens + output_tokens)} tokens`),
    cost_usd > 0 && el("span", dollars(cost_usd)),
    !!context?.size && el("span", `context ${percent(context.used, context.size)}`),
    errors > 0 && el("span.removed", `✗ ${errors} failed`),
  ].filter(Boolean);
  return [
    el("span.group", el("b", duration(busy)), legend(shares, (time) => percent(time, busy))),
    soFar.length > 0 && el("span.group", el("span.quiet", "so far"), soFar),
  ];
}
