// What the page asks of its user, and what it tells them in passing.

import { byId, field, fill } from "./dom.js";

const NOTICE_MS = 6000;

/** Resolves to the value of the button that closed it. @param {string} id @returns {Promise<string>} */
export function openDialog(id) {
  const dialog = /** @type {HTMLDialogElement} */ (byId(id));
  dialog.returnValue = "";
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

/** @param {string} refusal What the server said of the last key. */
export async function askForKey(refusal) {
  fill(byId("refused"), refusal && `That key was refused. ${refusal}`);
  await openDialog("unlock");
  return field("key").validity.valid ? field("key").value.trim() : "";
}

let fading = 0;

/** @param {string} message */
export function tell(message) {
  fill(byId("notice"), message);
  clearTimeout(fading);
  fading = setTimeout(() => fill(byId("notice")), NOTICE_MS);
}
