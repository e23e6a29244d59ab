// The selected step, in the form that suits it.

import { ask, viewsOf, viewsOfEvents } from "../app/api.js";
import { el } from "../app/dom.js";
import { asText, count, when } from "../app/format.js";
import { state } from "../app/state.js";
import { linkTo } from "../app/url.js";
import { given, grounds, options, result } from "../content/bodies.js";
import { isEmpty, notRecorded, output, part, value } from "../content/elements.js";
import { speech } from "../content/speech.js";
import { findingTag, similarFailures } from "../session/findings.js";
import { sessionTitle } from "../session/header.js";
import { callChart, verdict } from "../session/verdict.js";
import { stepLink } from "../steps/label.js";
import { figures } from "./figures.js";
import { seenChanges } from "./snapshots.js";
import { plan } from "./state_tab.js";

/** @import { Child } from "../app/dom.js" */
/** @import { View } from "../content/types.js" */
/** @import { SimilarFailure } from "../session/findings.js" */
/** @import { Finding, Session, StepDetail } from "../session/types.js" */

/** The fields that every event has, and that the heading shows. */
const COMMON = new Set("id session_id sequence parent_id event_type timestamp name title importance summary acp otel data metadata duration_ms error".split(" "));

/** @param {Session} session @param {StepDetail} detail @returns {Promise<Child>} */
export async function detailTab(session, detail) {
  const [views, callViews, similar, checkpoint] = await Promise.all([
    viewsOf(session, detail.row),
    viewsOfEvents(session, detail.call_events),
    similarFailures(session, detail.failure_event),
    detail.checkpoint ? ask(`api/checkpoints/${encodeURIComponent(detail.checkpoint)}`) : null,
  ]);
  const changes = await seenChanges(session, detail, views.some((view) => view.diffs.length > 0));
  const attributes = views.filter(({ event }) => !isEmpty(event.data)).map(({ event }) => value(event.data));
  return [
    findingsAndCauses(session, detail),
    turnSummary(detail),
    detail.answers.map((sentence) => el("p", sentence)),
    figures(detail.figures),
    views.length > 0 && content(session, detail, views),
    state.shared?.hasContent === false && detail.row.events.length > 0 && el("p.missing", "Its content is left out of this file."),
    changes,
    callViews.length > 0 && given(session, callViews),
    checkpoint && [part("State", value(checkpoint.state)), part("Memory", value(checkpoint.memory))],
    detail.lists.map(({ title, figure, steps }) => part(title, steps.map((step) => el(".line", stepLink(session, step), figure && el("span.aside", step[figure]))))),
    part("The same failure before", similar.length > 0 && similar.map(similarFailure)),
    attributes.length > 0 && (detail.row.kind === "span" ? part("Attributes", attributes) : el("details", el("summary", "Attributes"), attributes)),
    views.length > 0 && el("details", el("summary", `${count(views.length, "event")} as JSON`), views.map(({ event }) => output(asText(event)))),
  ];
}

/** @param {Session} session @param {StepDetail} detail */
function findingsAndCauses(session, { row, findings }) {
  if (findings.length === 0) return row.problem && el(`.callout.${row.is_failure ? "bad" : "warn"}`, el("p", row.problem));
  const causes = findings.flatMap((finding) => finding.causes);
  return [
    findings.map(callout),
    part("Likely cause", causes.length > 0 && causes.map(({ message, step }) => el(".cause", el("p", message), stepLink(session, step)))),
  ];
}

/** @param {Finding} finding */
function callout(finding) {
  const { tone, message, waste, advice } = finding;
  return el(`.callout.${tone}`, el("p", findingTag(finding), " ", message), waste && el("p", el("b", "Wasted"), ` ${waste}`), el("p", el("b", "Advice"), ` ${advice}`));
}

/** Only a narrow screen shows it. @param {StepDetail} detail */
function turnSummary({ row, turn }) {
  const isOfTurn = row.id === turn?.step || row.kind === "end";
  if (!turn || !(isOfTurn || row.kind === "model")) return null;
  return el(".turn-summary", isOfTurn && verdict(turn), turn.chart && callChart(turn.chart, row.id));
}

/** What was recorded of the step. @param {Session} session @param {StepDetail} detail @param {View[]} views @returns {Child} */
function content(session, { row, state: now }, views) {
  switch (row.kind) {
    case "tool":
      return [given(session, views), result(session, row, views)];
    case "wait":
      return part("Options", options(views[0]));
    case "decision":
      return grounds(views[0]);
    case "plan":
      return plan(now) || notRecorded(session, "plan");
    case "turn":
      return part("Prompt", speech(session, row, views, false));
    case "end":
      return null;
    case "model":
    case "prompt":
    case "reply":
    case "thought":
      return speech(session, row, views, false);
    default: {
      const fields = views.flatMap(ownFields).filter(([, said]) => said !== row.problem);
      return fields.length > 0 && value(Object.fromEntries(fields));
    }
  }
}

/** @param {View} view */
const ownFields = ({ event }) => Object.entries(event).filter(([key, inner]) => !COMMON.has(key) && !isEmpty(inner));

/** @param {SimilarFailure} similar */
function similarFailure({ session, failure, succeeded_next, resolved }) {
  const next = succeeded_next.map(({ call, result: done }) => `${done.tool_name ?? done.name} ${call?.summary.title ?? ""}`.trim()).join("; ");
  const sequel = next ? `${resolved ? "It worked in the end, after" : "Next came"}: ${next}` : "Nothing worked after it.";
  return el(".cause", el("p", linkTo(session.id, failure.id, `${sessionTitle(session)} · ${when(session.started_at)}`)), el("p.quiet", sequel));
}
