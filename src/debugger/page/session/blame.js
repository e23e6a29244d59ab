// From a step to what likely led to it.

/** @import { Step, Story } from "./model.js" */

/** @param {Story} story @param {Step} step */
export function findingsOf(story, step) {
  // A turn's error has a row of its own, and the finding names the turn.
  const subjects = step.kind === "error" && step.parent?.kind === "turn" ? [step, step.parent] : [step];
  return story.findings.filter((finding) => subjects.some((subject) => story.byEvent.get(finding.event_ids[0]) === subject));
}

/** The likeliest first. @param {Story} story @param {Step} step @returns {{step: Step, message: string}[]} */
export function causesOf(story, step) {
  const found = findingsOf(story, step).flatMap((finding) => finding.causes);
  const stated = (step.sources ?? []).map((id) => ({ event_id: id, message: "The agent named this step as a source." }));
  const causes = [...stated, ...found].flatMap(({ event_id, message }) => {
    const cause = story.byEvent.get(event_id);
    return cause && cause !== step ? [{ step: cause, message }] : [];
  });
  if (causes.length > 0 || !step.failure) return causes;
  const decision = story.steps.slice(step.root.index, step.index).findLast((it) => it.kind === "decision" || it.kind === "thought");
  return decision ? [{ step: decision, message: `This was the last ${decision.kind} before it.` }] : [];
}

/** The steps from each of two up to where they meet. @param {Step} from @param {Step} to */
export function pathBetween(from, to) {
  const path = new Set([from, to]);
  /** @type {(Step | undefined)[]} */
  let [a, b] = [from, to];
  while (a !== b) {
    const isDeeper = (a?.depth ?? -1) >= (b?.depth ?? -1);
    path.add(/** @type {Step} */ (isDeeper ? a : b));
    if (isDeeper) a = a?.parent;
    else b = b?.parent;
  }
  return path;
}
