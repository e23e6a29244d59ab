// All that the page knows and shows. Views watch it, and nothing else tells them to draw.

import { momentAt } from "../session/moment.js";
import { outline } from "../steps/outline.js";
import { spend } from "../session/spent.js";

/** @import { Step, Story } from "../session/model.js" */

/** An event of this importance or more is a decision, a failure, or slow or costly work. */
const IMPORTANT = 0.6;

export const state = {
  sessionId: "",
  story: /** @type {Story | null} */ (null),
  /** Why the session cannot be shown. */
  problem: "",
  /** The cursor. */
  step: /** @type {Step | null} */ (null),
  following: false,
  playing: false,
  filter: "",
  matches: /** @type {Set<string> | null} */ (null),
  important: false,
  /** A step that was jumped to, and is shown whatever the filter says. */
  pinned: "",
  toggled: /** @type {Set<string>} */ (new Set()),
  marks: /** @type {Set<string>} */ (new Set()),
  view: "timeline",
  tab: "detail",
  /** Rises while the session is live. */
  tick: 0,
};

/** @typedef {keyof typeof state} Key */
/** @type {(() => void)[]} */
const watchers = [];

/** @param {Partial<typeof state>} patch */
export function update(patch) {
  Object.assign(state, patch);
  for (const watcher of watchers) watcher();
}

/**
 * Works its value out again only when one of these has changed.
 * @template T @param {Key[]} keys @param {() => T} compute @returns {() => T}
 */
export function derived(keys, compute) {
  /** @type {{seen: unknown[], value: T} | null} */
  let known = null;
  return () => {
    const seen = keys.map((key) => state[key]);
    if (!known || known.seen.some((value, nth) => value !== seen[nth])) known = { seen, value: compute() };
    return known.value;
  };
}

/** @param {Key[]} keys @param {() => unknown} draw */
export const watch = (keys, draw) => watchers.push(derived(keys, draw));

/** Draws only while there is a step to stand on. @param {Key[]} keys @param {(story: Story, step: Step) => unknown} draw */
export const watchStep = (keys, draw) => watch(["story", "step", ...keys], () => state.story && state.step && draw(state.story, state.step));

/** @type {Key[]} */
export const ROW_KEYS = ["story", "matches", "important", "pinned", "toggled"];

export const rows = derived(ROW_KEYS, () => {
  const { story, matches, important, pinned, toggled } = state;
  const matters = (/** @type {Step} */ step) => step.kind === "turn" || step.outcome !== "ok" || step.importance >= IMPORTANT;
  const wanted = (/** @type {Step} */ step) => step.id === pinned || ((matches?.has(step.id) ?? true) && (!important || matters(step)));
  return outline(story?.steps ?? [], toggled, matches || important ? wanted : null);
});

export const moment = derived(["story", "step"], () => momentAt(state.story?.changes ?? [], state.step?.at ?? -1));

export const spent = derived(["story", "tick"], () => spend(/** @type {Story} */ (state.story)));
