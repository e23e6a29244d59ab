// All that the page knows and shows. Views watch it, and nothing else tells them to draw.

/** @import { Overview, Row, RowWindow, StepDetail } from "../session/types.js" */

export const state = {
  /** Set before the page starts, if it is a shared file and so has no server. */
  shared: /** @type {{hasContent: boolean} | null} */ (null),
  /** The names of the actions and tabs that such a file goes without. */
  lacking: /** @type {string[]} */ ([]),
  sessionId: "",
  /** The URL's parameters, if they name a page that is about more than one session. */
  report: "",
  /** Why the session cannot be shown. */
  problem: "",
  overview: /** @type {Overview | null} */ (null),
  /** The only rows that the page holds. */
  window: /** @type {RowWindow | null} */ (null),
  cursor: /** @type {Row | null} */ (null),
  /** Of the cursor's step, or of its last one until the server has answered. */
  detail: /** @type {StepDetail | null} */ (null),
  following: false,
  playing: false,
  filter: "",
  /** Why the server refused the filter. */
  filterProblem: "",
  important: false,
  /** A step that was jumped to, and is shown whatever is filtered or folded. */
  pinned: "",
  folded: /** @type {Set<string>} */ (new Set()),
  unfolded: /** @type {Set<string>} */ (new Set()),
  /** The steps that are breakpoints. */
  marks: /** @type {Set<string>} */ (new Set()),
  /** A filter whose steps are breakpoints too. */
  condition: "",
  view: "timeline",
  tab: "detail",
};

/** @typedef {keyof typeof state} Key */
/** @type {(() => void)[]} */
const watchers = [];

/** @param {Partial<typeof state>} patch */
export function update(patch) {
  Object.assign(state, patch);
  for (const watcher of watchers) watcher();
}

/** Draws when one of these has changed. @param {Key[]} keys @param {() => unknown} draw */
export function watch(keys, draw) {
  /** @type {unknown[] | null} */
  let seen = null;
  watchers.push(() => {
    if (seen?.every((value, nth) => value === state[keys[nth]])) return;
    seen = keys.map((key) => state[key]);
    draw();
  });
}

export const isLive = () => !state.shared && state.overview?.session.status === "running";
