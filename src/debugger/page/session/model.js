// A session as `/steps` gives it, with what the views need to find their way among its steps.

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {string} source
 * @property {string} agent_name
 * @property {string} framework
 * @property {string | null} title
 * @property {string} status
 * @property {string} started_at
 * @property {string} updated_at
 * @property {number} event_count
 * @property {number} total_tokens
 * @property {number} total_cost_usd
 * @property {number} errors
 * @property {{host?: unknown}} config
 */
/**
 * @typedef {object} Step
 * @property {string[]} events
 * @property {number} depth
 * @property {string} kind
 * @property {string} name
 * @property {string} title
 * @property {number} at The place, among the session's events, of the moment that it stands for.
 * @property {number} start Milliseconds into the session.
 * @property {number} [end]
 * @property {string} outcome
 * @property {number} importance
 * @property {string} [failure] The id of its event that failed.
 * @property {string} [problem]
 * @property {string[]} [paths]
 * @property {FileChange[]} [files]
 * @property {string} [acp_kind] A tool's kind, a permission's answer, or a turn's stop reason.
 * @property {number} [exit_code]
 * @property {number} [record]
 * @property {number} [end_record]
 * @property {number[]} [split] Agent, tools and user.
 * @property {string} [model]
 * @property {Usage} [usage]
 * @property {number} [cost_usd]
 * @property {boolean} [traced] An ACP agent's own span, whose figures the wire may have too.
 * @property {string[]} [sources]
 * @property {string} [checkpoint] The id of one that was sent; empty for one that is worked out.
 * @property {Decision} [decision]
 * The rest is added here.
 * @property {string} id
 * @property {number} index
 * @property {Step} [parent]
 * @property {Step} root
 * @property {Step} [holder] What hides it when folded: its parent, or the first of its run of reads.
 * @property {number} last The index of the last step that it holds.
 * @property {number} run How many reads it stands for while folded, or 0.
 * @property {number} turn Its number if it is a turn, or 0.
 * @property {number} tokens With all under it, as is `cost`.
 * @property {number} cost
 */
/** @typedef {{reasoning?: string, confidence?: number, chosen?: string, alternatives: string[], evidence: string[]}} Decision */
/** @typedef {{path: string, added?: number, removed?: number}} FileChange */
/** @typedef {Record<string, number>} Usage */
/** @typedef {{kind: string, message: string, event_ids: string[], causes: {message: string, event_id: string}[]}} Finding */
/**
 * @typedef {object} Story
 * @property {Session} session
 * @property {number} revision
 * @property {number} now The server's clock.
 * @property {Step[]} steps
 * @property {import("./moment.js").Change[]} changes
 * @property {Finding[]} findings
 * The rest is added here.
 * @property {Map<string, Step>} byEvent
 * @property {number} origin Our own clock's time for the session's start.
 * @property {number} latest When the last thing happened.
 */

const SHORTEST_RUN = 3;

/** @param {Story} story @returns {Story} */
export function link(story) {
  const { steps } = story;
  Object.assign(story, { byEvent: new Map(), origin: Date.now() - story.now + Date.parse(story.session.started_at), latest: 0 });
  /** @type {Step[]} */
  const above = [];
  let turns = 0;
  for (const [index, step] of steps.entries()) {
    above[step.depth] = step;
    step.id = step.events[0];
    step.index = step.last = index;
    step.holder = step.parent = above[step.depth - 1];
    step.root = above[0];
    step.run = 0;
    step.turn = step.kind === "turn" ? ++turns : 0;
    if (step.files) step.files = filesOf(step.files);
    for (const id of step.events) story.byEvent.set(id, step);
    story.latest = Math.max(story.latest, step.end ?? step.start);
  }
  for (const step of steps.toReversed()) if (step.parent) step.parent.last = Math.max(step.parent.last, step.last);
  sumUp(steps, "tokens", tokensOf);
  sumUp(steps, "cost", (step) => figure(step.cost_usd));
  findRuns(steps);
  return story;
}

/** @param {Step} step */
export const tokensOf = ({ usage }) => figure(usage?.input_tokens) + figure(usage?.output_tokens);

/**
 * The wire and an agent's own spans tell of the same calls, so the larger of their sums stands.
 * @param {Step[]} steps @param {"tokens" | "cost"} key @param {(step: Step) => number} own
 */
function sumUp(steps, key, own) {
  const sums = [new Float64Array(steps.length), new Float64Array(steps.length)];
  for (const step of steps.toReversed()) {
    sums[step.traced ? 1 : 0][step.index] += own(step);
    step[key] = Math.max(sums[0][step.index], sums[1][step.index]);
    if (step.parent) for (const sum of sums) sum[step.parent.index] += sum[step.index];
  }
}

/** Senders put what they like in these fields. @param {unknown} value */
export const figure = (value) => (typeof value === "number" ? value : 0);

/** A file may be given as its path alone. @param {unknown} files @returns {FileChange[]} */
export const filesOf = (files) =>
  (Array.isArray(files) ? files : []).map((file) => (file?.path ? file : { path: file })).filter((file) => typeof file.path === "string");

/** @param {Step[]} steps */
function findRuns(steps) {
  const isRead = (/** @type {Step} */ step) => step?.acp_kind === "read" && step.outcome === "ok" && step.last === step.index;
  for (let index = 0; index < steps.length; ) {
    const first = steps[index++];
    while (isRead(first) && isRead(steps[index]) && steps[index].parent === first.parent) index++;
    if (index - first.index < SHORTEST_RUN) continue;
    for (const step of steps.slice(first.index + 1, index)) step.holder = first;
    [first.run, first.last] = [index - first.index, index - 1];
  }
}

/** What is open has lasted until now. @param {Story} story @param {Step} step */
export const endOf = (story, step) => step.end ?? Math.max(step.start, nowIn(story));

/** @param {Story} story */
export const nowIn = (story) => Math.max(story.latest, story.session.status === "running" ? Date.now() - story.origin : 0);

/** @param {Story} story @param {Step} step */
export const under = (story, step) => (step.run ? [] : story.steps.slice(step.index + 1, step.last + 1));

/** A path may be given from the session's folder in one step, and whole in another. @param {string} a @param {string} b */
const isSameFile = (a, b) => a === b || a.endsWith(`/${b}`) || b.endsWith(`/${a}`);

/** @param {Step} a @param {Step} b */
export const shareFile = (a, b) => !!a.paths?.some((path) => b.paths?.some((other) => isSameFile(path, other)));
