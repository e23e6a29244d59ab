// What is stuck right now and what went wrong, each with a link to its evidence and to earlier sessions like it.

import { ask, eventPath } from "../app/api.js";
import { byId, el, fill } from "../app/dom.js";
import { sessionTitle } from "./header.js";
import { nameOf, titleOf } from "../steps/label.js";
import { linkTo } from "../app/url.js";
import { state, watch } from "../app/state.js";
import { nowIn, under } from "./model.js";
import { count, duration, when } from "../app/format.js";

/** @import { Finding, Session, Step, Story } from "./model.js" */
/** @typedef {{id: string, name: string, tool_name?: string, summary: {title: string}}} Head */
/** @typedef {{session: Session, failure: Head, succeeded_next: {call: Head | null, result: Head}[], resolved: boolean}} Precedent */

/** Each costs the server a search. The inspector asks for any other once it is selected. */
const LOOKED_UP = 12;
const LISTED = 100;

/** @type {Map<string, Promise<Precedent[]>>} */
const asked = new Map();

export function startFindings() {
  const [now, list] = [el("div"), el("ul")];
  byId("findings").append(now, list);
  watch(["story", "tick"], () => fill(now, state.story?.session.status === "running" && atWork(state.story)));
  watch(["sessionId"], () => asked.clear());
  watch(["story"], async () => {
    const { story } = state;
    if (!story) return fill(list);
    // The latest first: it is most often the one that the user came for.
    const findings = story.findings.toReversed().slice(0, LISTED);
    const draw = (/** @type {Precedent[][]} */ earlier) => {
      const more = story.findings.length - findings.length;
      fill(list, findings.map((finding, nth) => item(story, finding, earlier[nth] ?? [])), more > 0 && el("li.quiet", `${count(more, "earlier finding")}; E goes to each failure.`));
    };
    if (!list.firstChild) draw([]);
    // The searches wait until the session is on the screen.
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    if (story !== state.story) return;
    const earlier = await Promise.all(findings.slice(0, LOOKED_UP).map((finding) => precedents(story, story.byEvent.get(finding.event_ids[0]))));
    if (story === state.story) draw(earlier);
  });
}

/** Earlier sessions that failed in the same way. @param {Story} story @param {Step | undefined} step */
export function precedents(story, step) {
  const failure = step?.failure ?? (step?.kind === "turn" && under(story, step).findLast((it) => it.kind === "error")?.failure);
  if (!failure) return Promise.resolve([]);
  const path = `${eventPath(story.session.id, failure)}/similar`;
  const found = asked.get(path) ?? ask(path).then((reply) => /** @type {Precedent[]} */ (reply.matches), () => []);
  asked.set(path, found);
  return found;
}

/** @param {Story} story @param {Finding} finding @param {Precedent[]} earlier */
function item(story, finding, [latest, ...others]) {
  const isFailure = /fail|crash|unanswered/.test(finding.kind);
  const before = latest && linkTo(latest.session.id, latest.failure.id, `seen in ${count(others.length + 1, "earlier session")}`);
  before?.setAttribute("title", `${sessionTitle(latest.session)}, ${when(latest.session.started_at)}`);
  const evidence = linkTo(story.session.id, finding.event_ids[0], finding.message);
  evidence.title = finding.message;
  return el("li.line", el(`span.tag.${isFailure ? "bad" : "warn"}`, `${isFailure ? "✗" : "!"} ${finding.kind.replaceAll("_", " ")}`), evidence, before);
}

/** @param {Story} story */
function atWork(story) {
  const open = story.steps.filter((step) => step.outcome === "running");
  const step = open.findLast((it) => it.kind === "wait") ?? open.findLast((it) => ["tool", "model", "request"].includes(it.kind)) ?? open.at(-1);
  if (!step) return null;
  const [what, now] = [`${nameOf(step)} ${titleOf(step)}`.trim(), nowIn(story)];
  let sentence = `The agent is at work, and its last step was ${duration(now - story.latest)} ago.`;
  if (step.kind === "wait") sentence = `Waiting for you for ${duration(now - step.start)}: ${what}`;
  else if (!["turn", "agent"].includes(step.kind)) sentence = `Running for ${duration(now - step.start)}: ${what}`;
  return el("p.line", el("span.tag.live", "● now"), linkTo(story.session.id, step.id, sentence));
}
