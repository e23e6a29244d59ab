// Loads the open session's overview, its window of rows and the cursor's detail, and keeps them up to date.

import { askAbout, isRefusal, oneAtATime, sleep } from "../app/api.js";
import { isLive, state, update, watch } from "../app/state.js";

/** @import { Overview, RowWindow } from "./types.js" */

/** A session that has ended is still looked at, since it may be resumed or deleted. */
const [LIVE_POLL_MS, ENDED_POLL_MS] = [300, 1500];

/** What the URL named, until its session has loaded. */
let wantedStep = "";
/** The index of the step that the window is centred on. */
let centre = 0;
/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/**
 * Runs an action once those before it have ended. All that moves the cursor or the window goes through here, so that
 * keys pressed faster than the server answers still act in order.
 * @param {() => unknown} action
 */
export function inOrder(action) {
  const done = queue.then(action);
  queue = done.catch(() => {});
  // A promise of its own, so that an error which the caller ignores is still reported.
  return done.then(() => {});
}

export function startLoading() {
  watch(["cursor"], loadDetail);
  if (state.shared) return;
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  poll();
}

async function poll() {
  for (;;) {
    await sleep(isLive() ? LIVE_POLL_MS : ENDED_POLL_MS);
    if (!document.hidden) await refresh();
  }
}

/** @param {string} sessionId @param {string} stepId @param {Partial<typeof state>} settings */
export function openSession(sessionId, stepId, settings) {
  wantedStep = stepId;
  const nothingLoaded = { overview: null, window: null, cursor: null, detail: null, problem: "", filterProblem: "" };
  update({ ...nothingLoaded, ...settings, sessionId, pinned: stepId, playing: false, folded: new Set(), unfolded: new Set() });
  refresh();
}

const refresh = oneAtATime(async () => {
  const { sessionId, overview: known } = state;
  if (!sessionId) return;
  try {
    /** @type {Overview} */
    const changes = await askAbout(sessionId, "overview", { since: known?.revision, findings_version: known?.findings_version });
    if (sessionId !== state.sessionId || known !== state.overview) return;
    const isSame = known?.revision === changes.revision && JSON.stringify(known.session) === JSON.stringify(changes.session);
    if (isSame && !changes.at_work && state.window) return;
    const following = state.cursor ? state.following : !wantedStep && !state.shared && changes.session.status === "running";
    // Once its agent names the session, a connection that was listed under its own id answers with the new one.
    update({ sessionId: changes.session.id, overview: { ...known, ...changes }, following, problem: "" });
    await inOrder(() => loadRows({ around: state.cursor && !state.following ? centre : undefined })).catch(unlessGone);
  } catch (error) {
    if (sessionId === state.sessionId) update({ overview: null, window: null, cursor: null, detail: null, problem: /** @type {Error} */ (error).message });
  }
});

/** A session or a step that has just gone is no error, since the next overview says what became of it. @param {unknown} error */
function unlessGone(error) {
  if (!isRefusal(error, 404)) throw error;
}

/** Enough to fill the screen from either side of the centre. */
const rowsEachSide = () => Math.max(100, Math.ceil(innerHeight / 16));

/**
 * Replaces the window. Call it from an action that `inOrder` runs.
 * @param {{step?: string, around?: number}} place By default the cursor stays, and the window is centred on it.
 */
export async function loadRows({ step, around } = {}) {
  const { sessionId, overview, filter, important, pinned, folded, unfolded, following } = state;
  if (!overview) return;
  const query = { step: step || state.cursor?.id || wantedStep, follow: following, around, limit: rowsEachSide(), important, pinned, fold: folded, unfold: unfolded };
  let filterProblem = "";
  /** @type {RowWindow} */
  const loaded = await askAbout(sessionId, "rows", { ...query, filter }).catch((error) => {
    if (!isRefusal(error, 422)) throw error;
    filterProblem = error.message.replace("filter: ", "");
    return askAbout(sessionId, "rows", query);
  });
  if (sessionId !== state.sessionId || !state.overview) return;
  const cursor = loaded.rows.find((row) => row.id === loaded.cursor?.id) ?? loaded.cursor;
  centre = around ?? cursor?.index ?? 0;
  update({ window: loaded, cursor, filterProblem, pinned: following && cursor ? cursor.id : state.pinned });
}

/** Moves the window and leaves the cursor, for one who scrolls to the window's edge. @param {number} index */
export function showRowsAround(index) {
  const { window: scrolled } = state;
  inOrder(() => {
    if (state.window !== scrolled || index === centre) return;
    update({ following: false });
    return loadRows({ around: index });
  });
}

const loadDetail = oneAtATime(async () => {
  const { sessionId, cursor } = state;
  if (!cursor) return;
  const detail = await askAbout(sessionId, "step", { id: cursor.id }).catch(unlessGone);
  if (detail && sessionId === state.sessionId && state.cursor) update({ detail });
});
