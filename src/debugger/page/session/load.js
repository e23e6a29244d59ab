// Loads the session that is on show, and follows it while it is live.

import { ask, oneAtATime, request, sessionPath, sleep } from "../app/api.js";
import { parse } from "./filter.js";
import { state, update } from "../app/state.js";
import { link } from "./model.js";

/** @import { Session, Step, Story } from "./model.js" */

const SEARCH_PAGE = 1000;
/** A live session rests this many times as long as it took to load, so that a huge one leaves the page usable. */
const REST = 4;

/** What the URL named, until its session has loaded. */
let wantedStep = "";
let streaming = new AbortController();
let restUntil = 0;

/** @param {string} sessionId @param {string} stepId */
export function openSession(sessionId, stepId) {
  [wantedStep, restUntil] = [stepId, 0];
  streaming.abort();
  const fresh = { story: null, step: null, problem: "", playing: false, matches: null, pinned: "" };
  update({ ...fresh, sessionId, toggled: new Set(), marks: new Set() });
  load();
}

/** Reloads it if the list shows that it has gone on, as one does that is resumed. @param {Session} listed */
export function compare(listed) {
  const shown = state.story?.session;
  const isStale = shown?.id === listed.id && (shown.status !== listed.status || shown.event_count !== listed.event_count);
  if (isStale || (state.problem && state.sessionId === listed.id)) load();
}

const load = oneAtATime(async () => {
  while (performance.now() < restUntil) await sleep(20);
  const [id, began] = [state.sessionId, performance.now()];
  if (!id) return;
  try {
    const story = link(await ask(`${sessionPath(id)}/steps`));
    const matches = await matching(story, state.filter);
    if (id !== state.sessionId) return;
    const known = story.byEvent.get(state.step?.id ?? wantedStep);
    const following = state.step ? state.following : !known && story.session.status === "running";
    const step = following ? newest(story) : (known ?? firstOfInterest(story));
    update({ story, matches, step, following, problem: "", pinned: state.pinned || wantedStep });
    restUntil = performance.now() + REST * (performance.now() - began);
    follow(story);
  } catch (error) {
    if (id === state.sessionId) update({ story: null, step: null, problem: /** @type {Error} */ (error).message });
  }
});

/** What a running session is doing: stray lines do not take the cursor from it. @param {Story} story @returns {Step | null} */
export const newest = ({ steps, session }) =>
  (session.status === "running" ? steps.findLast((step) => step.kind !== "note") : null) ?? steps.at(-1) ?? null;

/** The last failure, or else the last finding, or else the end. @param {Story} story */
function firstOfInterest(story) {
  const { steps, findings, byEvent } = story;
  const found = steps.findLast((step) => step.failure) ?? byEvent.get(findings.at(-1)?.event_ids[0] ?? "");
  return found ?? steps.findLast((step) => step.kind === "end") ?? newest(story);
}

/** The stream says only that there is news; `/steps` then says what it is. @param {Story} story */
async function follow({ session, revision }) {
  streaming.abort();
  // Browsers allow a server six connections, so a tab that is out of sight holds none.
  if (session.status !== "running" || document.hidden) return;
  const { signal } = (streaming = new AbortController());
  try {
    const response = await request(`${sessionPath(session.id)}/stream?after=@${revision}`, { signal });
    const stream = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
    for (let read = await stream.read(); !read.done && !read.value.includes("data:"); ) read = await stream.read();
  } catch {
    // Whatever broke the stream, loading will either mend it or report it.
  }
  if (!signal.aborted) load();
}

document.addEventListener("visibilitychange", () => (document.hidden ? streaming.abort() : state.story?.session.status === "running" && load()));

/**
 * The ids of the steps that a filter takes, or null for an empty one. Its words are looked for in bodies too.
 * @param {Story} story @param {string} filter
 */
export async function matching(story, filter) {
  if (!filter.trim()) return null;
  const { words, matches } = parse(filter);
  /** @type {Set<string>} */
  const found = new Set();
  for (let offset = 0, total = words.length; offset < total; offset += SEARCH_PAGE) {
    const query = new URLSearchParams({ query: words.join(" "), session_id: story.session.id, limit: `${SEARCH_PAGE}`, offset: `${offset}` });
    const page = await ask(`api/traces/search?${query}`);
    for (const event of page.results) found.add(event.id);
    total = page.total;
  }
  return new Set(story.steps.filter((step) => matches(step, found)).map((step) => step.id));
}
