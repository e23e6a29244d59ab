// Stands in for the server, with the data in a shared file.

import { Refusal } from "../app/api.js";
import { SavedSession } from "./saved_session.js";

/** @import { SharedData } from "./types.js" */

const WIRE_LINES = 100;

/** @param {string} base64 Of gzipped JSON. @returns {Promise<SharedData>} */
export function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** @param {SharedData} data @returns {(path: string) => unknown} */
export function answersIn(data) {
  const sessions = new Map(data.sessions.map(({ session, views }) => [session.overview.session.id, new SavedSession(session, views, data.unsearched_fields)]));
  return (path) => {
    const [address, parameters] = path.split("?");
    const [, , id, ofSession, event, ofEvent] = address.split("/").map(decodeURIComponent);
    const [session, query] = [sessions.get(id), new URLSearchParams(parameters)];
    if (!session) throw new Refusal(404, "this file has no such session");
    switch (ofEvent ?? ofSession) {
      case "overview":
        return session.saved.overview;
      case "rows":
        return session.rows(query);
      case "step":
        return session.step(query);
      case "seek":
        return session.seek(query);
      case "view":
        return session.view(event);
      case "wire":
        return wire(data, query);
      case "similar":
        return { matches: [] };
      default:
        throw new Refusal(404, "this file does not have it");
    }
  };
}

/** @param {SharedData} data @param {URLSearchParams} query */
function wire(data, query) {
  const [first, last] = [Number(query.get("first")), Number(query.get("last") ?? Infinity)];
  const lines = data.wire.filter(({ record }) => record >= first && record <= last);
  return { tape: "the tape", lines: lines.slice(0, WIRE_LINES), has_more: lines.length > WIRE_LINES };
}
