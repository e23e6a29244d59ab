// The page in a file that `acpscope share` wrote. It is the server's page, with the answers taken from the file.

import { answerWith } from "../app/api.js";
import { byId, el, fill } from "../app/dom.js";
import { startPage } from "../app/start.js";
import { state } from "../app/state.js";
import { hashOf, readPlace } from "../app/url.js";
import { answersIn, unpack } from "./answers.js";
import { startSharedSidebar } from "./sidebar.js";

/** @import { SharedData } from "./types.js" */

/** The names of the actions and tabs that need a server, or other sessions. */
const NEED_A_SERVER = ["files", "search", "older", "newer", "open", "delete"];

openFile();

async function openFile() {
  try {
    start(await unpack(document.getElementById("shared-data")?.textContent ?? ""));
  } catch (error) {
    fill(byId("blank"), el("p", `This file cannot be read. It may have been cut short on its way. (${error})`));
  }
}

/** @param {SharedData} data */
function start(data) {
  answerWith(answersIn(data));
  state.shared = { hasContent: data.has_content };
  state.lacking = data.has_content ? NEED_A_SERVER : [...NEED_A_SERVER, "wire"];
  byId("headline").after(el("span.tag.quiet", data.has_content ? "shared copy" : "shared copy, no content"));

  const overviews = data.sessions.map(({ session }) => session.overview);
  const { session: first } = overviews.find(({ totals }) => totals.turns > 0) ?? overviews[0];
  const openFirstUnlessNamed = () => readPlace(location.href).sessionId || location.replace(hashOf({ session: first.id }));
  addEventListener("hashchange", openFirstUnlessNamed);
  openFirstUnlessNamed();
  startPage(() => startSharedSidebar(data), () => null);
}
