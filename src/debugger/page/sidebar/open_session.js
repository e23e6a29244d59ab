// The open session's tags and note, and what can be done with it as a whole.

import { ask, sessionPath } from "../app/api.js";
import { tell } from "../app/dialogs.js";
import { el, fill, h } from "../app/dom.js";
import { state } from "../app/state.js";
import { hashOf } from "../app/url.js";
import { confirmDeletion, editTagsAndNote } from "./dialogs.js";
import { tagChips } from "./entries.js";
import { exportSession } from "./files.js";

/** @import { ListedSession } from "./listed.js" */

const labels = h("div.labels", { tabindex: 0, role: "group", "aria-label": "Tags and note" });
const editButton = el("button", "Tag or note…");
const compareButton = h("button", { name: "compare" }, "Compare…");
const exportButton = el("button", "Export");
const deleteButton = el("button", "Delete…");

export const openSessionPanel = h(
  "section",
  { id: "open-session", "aria-label": "The open session", hidden: "" },
  labels,
  el("div.buttons", editButton, compareButton, exportButton, deleteButton),
);

/** @param {() => unknown} onChange */
export function startOpenSessionPanel(onChange) {
  editButton.addEventListener("click", () => editLabels().then(onChange));
  compareButton.addEventListener("click", () => (location.hash = hashOf({ before: state.sessionId })));
  exportButton.addEventListener("click", () => exportSession(state.sessionId));
  deleteButton.addEventListener("click", () => deleteOpenSession().then(onChange));
}

/** @param {string} id @returns {Promise<ListedSession>} */
const fetchSession = async (id) => (await ask(sessionPath(id))).session;

/** @param {ListedSession[]} listed */
export async function showOpenSession(listed) {
  const id = state.sessionId;
  let session = listed.find((it) => it.id === id);
  // If there is no such session, the main pane says so.
  if (id && !session) session = await fetchSession(id).catch(() => undefined);
  if (id !== state.sessionId) return;
  openSessionPanel.hidden = !session;
  const { tags = [], fix_note = "" } = session ?? {};
  labels.hidden = tags.length === 0 && !fix_note;
  fill(labels, tagChips(tags), fix_note && el("p.session-note", fix_note));
}

async function editLabels() {
  const session = await fetchSession(state.sessionId);
  const path = sessionPath(session.id);
  await editTagsAndNote(session, (changes) => ask(path, { method: "PUT", body: JSON.stringify(changes) }));
}

export async function deleteOpenSession() {
  const id = state.sessionId;
  if (!id || !(await confirmDeletion())) return;
  await ask(sessionPath(id), { method: "DELETE" });
  location.hash = "";
  tell("The session was deleted.");
}
