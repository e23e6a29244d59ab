// The model's side: prompts, thoughts and replies in full, with the calls between them.

import { oneAtATime, viewsOf } from "./api.js";
import { facts, fieldOf, isEmpty, notRecorded, prose, value } from "./content.js";
import { contextChart, figures, remedy, tokens } from "./context.js";
import { byId, closest, el, fill, h, reveal } from "./dom.js";
import { label, lasted, nameOf, sign, verdict } from "./label.js";
import { rowOf } from "./outline.js";
import { linkTo } from "./place.js";
import { ROW_KEYS, derived, moment, rows, state, watchStep } from "./state.js";
import { goTo } from "./travel.js";
import { asText, dollars, dotted } from "./words.js";

/** @import { View } from "./api.js" */
/** @import { Step, Story } from "./story.js" */

const SPOKEN = new Set(["turn", "prompt", "thought", "reply", "model", "decision"]);
const MENTIONED = new Set(["tool", "wait", "plan", "agent", "error"]);
/** Only this many entries around the cursor are loaded. */
const PAGE = 60;
const pane = byId("messages");

const entries = derived(ROW_KEYS, () => rows().filter((step) => SPOKEN.has(step.kind) || MENTIONED.has(step.kind)));

export function startConversation() {
  watchStep([...ROW_KEYS, "view"], (story, step) => {
    if (state.view !== "conversation") return;
    fill(byId("context"), el("div", facts(figures(story, moment())), remedy(story)), contextChart(story, step));
    draw();
  });
  pane.addEventListener("click", (event) => goTo(state.story?.steps[Number(closest(event, "[data-index]")?.dataset.index)]));
}

/** @type {{of?: Step[], first?: number, revealed?: string}} */
const drawn = {};

const draw = oneAtATime(async () => {
  const { story, step } = state;
  if (!story || !step) return;
  const [all, place] = [entries(), rowOf(entries(), step)];
  const first = place - (place % PAGE);
  if (drawn.of !== all || drawn.first !== first) {
    const page = await Promise.all(all.slice(first, first + PAGE).map((it) => entry(story, it)));
    const turnPage = (/** @type {Step | undefined} */ to, /** @type {string} */ words) => to && el("p.more", linkTo(story.session.id, to.id, words));
    fill(pane, turnPage(all[first - 1], "Earlier"), page, turnPage(all[first + PAGE], "Later"), all.length === 0 && notRecorded(story.session, "conversation"));
    Object.assign(drawn, { of: all, first });
  }
  pane.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const current = /** @type {HTMLElement | null} */ (pane.querySelector(`[data-index="${all[place]?.index}"]`));
  current?.setAttribute("aria-current", "true");
  if (current && (drawn.revealed !== step.id || state.following)) reveal(pane, current.offsetTop, current.offsetHeight);
  drawn.revealed = step.id;
});

/** @param {Story} story @param {Step} step */
async function entry(story, step) {
  const attributes = { "data-index": step.index, "data-kind": step.kind };
  if (!SPOKEN.has(step.kind)) return h(".mention.line", attributes, label(step), verdict(step), el("span.aside", lasted(story, step)));
  const views = await viewsOf(story.session.id, step).catch(() => []);
  const billed = step.kind !== "turn" && dotted(step.kind === "reply" && step.model, step.usage && tokens(step.usage), step.cost > 0 && dollars(step.cost));
  const speaker = step.kind === "turn" ? `You · turn ${step.turn}` : nameOf(step);
  const head = el(".line", sign(step), el("span.name", speaker), verdict(step), el("span.aside", billed));
  return h("article.message", attributes, head, speech(story, step, views, true));
}

/**
 * What was said in a step.
 * @param {Story} story @param {Step} step @param {View[]} views
 * @param {boolean} onlyNew Leaves out the history that each call of a model repeats.
 */
export function speech(story, step, views, onlyNew) {
  const [first, last] = [views[0], step.kind === "turn" ? undefined : views.at(-1)];
  const given = fieldOf(first, "messages");
  /** @type {any[]} */
  const messages = Array.isArray(given) ? given : [];
  const from = onlyNew ? messages.findLastIndex((it) => it?.role === "assistant") + 1 : 0;
  const asked = messages.map((message, nth) => {
    if (nth < from || (onlyNew && message?.role === "tool")) return null;
    const body = [prose(first.markdown.messages[nth], message?.role ? message.content : message), calls(message?.tool_calls)];
    return step.kind === "model" ? el(".said", el("span.role", asText(message?.role ?? "input")), body) : body;
  });
  const answer = [
    prose(last?.markdown.reasoning, fieldOf(last, "reasoning")),
    prose(last?.markdown.content, fieldOf(last, "content")),
    calls(fieldOf(last, "tool_calls")),
  ].filter(Boolean);
  if (messages.length + answer.length === 0) return value(given) ?? (step.outcome !== "running" && notRecorded(story.session, "text"));
  return [asked, step.kind === "model" && answer.length > 0 ? el(".said", el("span.role", "reply"), answer) : answer];
}

/** @param {any} asked */
function calls(asked) {
  if (isEmpty(asked) || !Array.isArray(asked)) return null;
  return asked.map((call) => el("p.call", "calls ", el("code", call?.name ? `${asText(call.name)} ${JSON.stringify(call.arguments ?? {})}` : JSON.stringify(call))));
}
