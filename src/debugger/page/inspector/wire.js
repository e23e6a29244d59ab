// The lines that crossed the pipe during a step, with the agent's stderr between them.

import { ask, eventPath } from "../app/api.js";
import { output } from "../content/elements.js";
import { el, h } from "../app/dom.js";
import { dotted } from "../app/format.js";

/** @import { Session, StepDetail } from "../session/types.js" */
/** @typedef {{record: number, t: number | null, from: string, text: string, is_cut: boolean}} WireLine */

/** Stderr often explains a step just before it or just after. */
const AROUND = 2;
/** @type {Record<string, string>} */
const SOURCES = { client: "client → agent", agent: "agent → client" };

/** @param {Session} session @param {StepDetail} detail */
export async function wire(session, { row, records }) {
  const first = records?.first ?? 1;
  const last = records?.last ?? (row.outcome === "running" ? Infinity : first);
  const list = el("div");
  /** @param {number} from */
  const load = async (from) => {
    const until = Number.isFinite(last) ? `&last=${last + AROUND}` : "";
    const { lines, has_more, tape } = await ask(`${eventPath(session.id, row.events[0] ?? row.id)}/wire?first=${from}${until}`);
    list.append(...lines.map((/** @type {WireLine} */ it) => line(it, it.record < first || it.record > last)));
    if (!has_more) return list.append(el("p.quiet", `From ${tape}, with secrets replaced.`));
    const more = list.appendChild(el("button", "Show more"));
    more.addEventListener("click", () => load(lines.at(-1).record + 1).then(() => more.remove()), { once: true });
  };
  await load(Math.max(1, first - AROUND));
  return list;
}

/** @param {WireLine} it @param {boolean} isOutside */
function line({ record, t, from, text, is_cut }, isOutside) {
  const head = el(".line", el("span.name", SOURCES[from] ?? from), isOutside && el("span.quiet", "outside this step"), el("span.aside", dotted(`#${record}`, t !== null && `${t.toFixed(3)} s`)));
  return h(`.record.${isOutside ? "outside" : ""}`, { "data-from": from }, head, output(text), is_cut && el("p.quiet", "Cut here; acpscope show --wire has it all."));
}
