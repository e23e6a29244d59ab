// Asks the server. A request waits for the API key, and for a server that has gone away.

import { askForKey } from "./dialogs.js";
import { byId } from "./dom.js";

/** @import { Step } from "../session/model.js" */
/** @import { View } from "../content/types.js" */

const KEY = "acpscope.key";
const RETRY_MS = 1000;
const VIEWS_KEPT = 500;

/** @param {number} millis */
export const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

/** @param {string} path @param {RequestInit} options @returns {Promise<Response>} */
export async function request(path, options = {}) {
  for (;;) {
    const key = localStorage.getItem(KEY);
    const response = await fetch(path, { ...options, headers: key ? { Authorization: `Bearer ${key}` } : {} }).catch(() => null);
    options.signal?.throwIfAborted();
    const isAway = !response || [502, 503, 504].includes(response.status);
    byId("offline").hidden = !isAway;
    if (isAway) await sleep(RETRY_MS);
    else if (response.ok) return response;
    else if (response.status !== 401 && !(response.status === 403 && key)) throw new Error((await response.json()).detail);
    else if (key === localStorage.getItem(KEY)) localStorage.setItem(KEY, await askForKey(key ? (await response.json()).detail : ""));
  }
}

/** @param {string} path @param {RequestInit} [options] @returns {Promise<any>} */
export const ask = async (path, options) => (await request(path, options)).json();

/** @param {string} session */
export const sessionPath = (session) => `api/sessions/${encodeURIComponent(session)}`;

/** @param {string} session @param {string} event */
export const eventPath = (session, event) => `${sessionPath(session)}/traces/${encodeURIComponent(event)}`;

/** @type {Map<string, Promise<View[]>>} */
const views = new Map();

/** A step's events. Those of one that has ended are asked for once. @param {string} session @param {Step} step @returns {Promise<View[]>} */
export function viewsOf(session, step) {
  const key = JSON.stringify([session, step.events, step.end, step.record]);
  const found = views.get(key) ?? Promise.all(step.events.map((id) => ask(`${eventPath(session, id)}/view`)));
  if (step.end !== undefined) views.set(key, found);
  if (views.size > VIEWS_KEPT) views.delete(views.keys().next().value ?? "");
  found.catch(() => views.delete(key));
  return found;
}

/**
 * Calls that come while the job runs become one more run after it, so a held key does not pile up requests.
 * Each resolves when that run has ended.
 * @param {() => Promise<unknown>} job
 */
export function oneAtATime(job) {
  let again = false;
  /** @type {Promise<void> | null} */
  let running = null;
  const run = async () => {
    try {
      while (again) {
        again = false;
        await job();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    again = true;
    return (running ??= Promise.resolve().then(run));
  };
}
