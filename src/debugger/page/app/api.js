// Asks the server. A request waits for the API key, and for a server that has gone away.

import { askForKey } from "./dialogs.js";
import { byId } from "./dom.js";

/** @import { Row, Session } from "../session/types.js" */
/** @import { View } from "../content/types.js" */

const KEY = "acpscope.key";
const RETRY_MS = 1000;
const VIEWS_KEPT = 500;

/** The server answered, and said no. */
export class Refusal extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** @param {unknown} error @param {number} status @returns {error is Refusal} */
export const isRefusal = (error, status) => error instanceof Refusal && error.status === status;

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
    else if (response.status !== 401 && !(response.status === 403 && key)) throw new Refusal(response.status, (await response.json()).detail);
    else if (key === localStorage.getItem(KEY)) localStorage.setItem(KEY, await askForKey(key ? (await response.json()).detail : ""));
  }
}

/** @type {(path: string, options?: RequestInit) => unknown} */
let answer = async (path, options) => (await request(path, options)).json();

/** A shared file has no server, and answers by itself. @param {(path: string) => unknown} own */
export const answerWith = (own) => void (answer = own);

/** @param {string} path @param {RequestInit} [options] @returns {Promise<any>} */
export const ask = async (path, options) => answer(path, options);

/** @param {string} session */
export const sessionPath = (session) => `api/sessions/${encodeURIComponent(session)}`;

/** @param {string} session @param {string} event */
export const eventPath = (session, event) => `${sessionPath(session)}/traces/${encodeURIComponent(event)}`;

/** @typedef {Record<string, string | number | boolean | Set<string> | undefined>} Query */

/** Asks one of a session's routes. A set repeats its name. @param {string} session @param {string} route @param {Query} query */
export function askAbout(session, route, query) {
  const pairs = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value instanceof Set) value.forEach((member) => pairs.append(name, member));
    else if (value || value === 0) pairs.append(name, `${value}`);
  }
  return ask(`${sessionPath(session)}/${route}?${pairs}`);
}

/** Events, whole. One that was never stored is left out. @param {Session} session @param {string[]} events @returns {Promise<View[]>} */
export async function viewsOfEvents(session, events) {
  const viewOf = (/** @type {string} */ id) => ask(`${eventPath(session.id, id)}/view`).catch((error) => (isRefusal(error, 404) ? null : Promise.reject(error)));
  return (await Promise.all(events.map(viewOf))).filter(Boolean);
}

/** Changes whenever a step's body may have. @param {Session} session @param {Row} row @param {number} revision */
export const bodyVersion = (session, row, revision) =>
  JSON.stringify([session.id, session.source, row.events, row.last_record, row.outcome === "running" && revision]);

/** @type {Map<string, Promise<View[]>>} */
const views = new Map();

/** A step's events. Those of one that has ended are asked for once. @param {Session} session @param {Row} row */
export function viewsOf(session, row) {
  if (row.outcome === "running") return viewsOfEvents(session, row.events);
  const key = bodyVersion(session, row, 0);
  const found = views.get(key) ?? viewsOfEvents(session, row.events);
  views.set(key, found);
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
