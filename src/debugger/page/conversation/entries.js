// Which rows the conversation has, and how each is drawn.

import { viewsOf } from "../app/api.js";
import { el, h } from "../app/dom.js";
import { dotted } from "../app/format.js";
import { fieldOf, isEmpty } from "../content/elements.js";
import { rendered, speech } from "../content/speech.js";
import { messageBody } from "../content/values.js";
import { badge, label, sign } from "../steps/label.js";

/** @import { Row, RowWindow, Session } from "../session/types.js" */
/** @typedef {{row: Row, isAnswer: boolean}} Entry An agent has a second entry, for its answer, after all its steps. */

const SPOKEN = new Set(["turn", "prompt", "thought", "reply", "model", "decision"]);
const MENTIONED = new Set(["tool", "wait", "plan", "agent", "error"]);

/** @param {RowWindow} loaded @returns {Entry[]} */
export function entriesOf({ rows, ancestors, has_later }) {
  /** @type {Entry[]} */
  const entries = [];
  const agents = ancestors.filter((row) => row.kind === "agent");
  const endAgentsFrom = (/** @type {number} */ depth) => {
    while ((agents.at(-1)?.depth ?? -1) >= depth) entries.push({ row: /** @type {Row} */ (agents.pop()), isAnswer: true });
  };
  for (const row of rows) {
    endAgentsFrom(row.depth);
    if (row.is_routine) continue;
    if (SPOKEN.has(row.kind) || MENTIONED.has(row.kind) || row.is_failure) entries.push({ row, isAnswer: false });
    if (row.kind === "agent") agents.push(row);
  }
  if (!has_later) endAgentsFrom(0);
  return entries;
}

/** Nothing for an agent that gave no answer. @param {Session} session @param {Entry} entry */
export async function drawEntry(session, { row, isAnswer }) {
  if (isAnswer) return answer(session, row);
  const attributes = { "data-index": row.index, "data-kind": row.kind };
  const hasNoWords = !SPOKEN.has(row.kind) || (row.kind === "model" && row.events.length === 0);
  if (hasNoWords) return h(".mention.line", attributes, label(row), badge(row), el("span.aside", row.lasted));
  const views = await viewsOf(session, row);
  const speaker = row.kind === "turn" ? `You · turn ${row.turn}` : dotted(row.subagent && `Subagent ${row.subagent}`, row.name);
  return h(
    "article.message",
    attributes,
    el(".line", sign(row), el("span.name", speaker), badge(row), el("span.aside", row.usage)),
    views.length > 0 && speech(session, row, views, !!row.repeats_history),
    row.kind !== "turn" && row.problem && el("p.callout.bad", row.problem),
  );
}

/** @param {Session} session @param {Row} agent */
async function answer(session, agent) {
  const ending = (await viewsOf(session, agent)).find(({ event }) => event.event_type === "agent_end");
  const said = fieldOf(ending, "content") ?? fieldOf(ending, "result");
  if (isEmpty(said) && !agent.problem) return null;
  return h(
    "article.message",
    { "data-kind": "answer" },
    el(".line", sign(agent), el("span.name", `${agent.depth > 0 ? "Subagent " : ""}${agent.name} · answer`), badge(agent)),
    ending && (rendered(ending, "content") || messageBody(said)),
    agent.problem && el("p.callout.bad", agent.problem),
  );
}
