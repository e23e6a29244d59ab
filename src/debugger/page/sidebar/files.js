// Files in and out: tapes, logs and exports that are dropped or chosen, and a session's export.

import { ask, request, sessionPath } from "../app/api.js";
import { tell } from "../app/dialogs.js";
import { el, h } from "../app/dom.js";
import { count } from "../app/format.js";
import { hashOf } from "../app/url.js";
import { showRefusals } from "./dialogs.js";

const MAX_FILE_BYTES = 64 << 20;
/** The browser has begun to save the file long before this. */
const DOWNLOAD_MS = 60_000;

const chooser = /** @type {HTMLInputElement} */ (
  h("input", { id: "tape", type: "file", "aria-label": "Tapes or exports", multiple: "", hidden: "" })
);
const openButton = h("button", { id: "open-tape" }, "Open a tape, log or export…");

export const fileControls = el("div.open-files", openButton, chooser);

export const chooseFiles = () => chooser.click();

/** @param {() => unknown} onChange */
export function startFiles(onChange) {
  openButton.addEventListener("click", chooseFiles);
  chooser.addEventListener("change", () => {
    openFiles([...(chooser.files ?? [])], onChange);
    chooser.value = "";
  });
  // Text that is dragged into a box is left to the browser.
  const hasFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");
  addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    openFiles([...(event.dataTransfer?.files ?? [])], onChange);
  });
}

/** @param {File[]} files @param {() => unknown} onChange */
async function openFiles(files, onChange) {
  if (files.length === 0) return;
  const refusals = [];
  let lastSession = "";
  for (const file of files) {
    tell(`Reading ${file.name}…`);
    try {
      lastSession = await send(file);
    } catch (error) {
      refusals.push(`${file.name}: ${/** @type {Error} */ (error).message.replace("body: ", "")}`);
    }
  }
  if (lastSession) location.hash = hashOf({ session: lastSession });
  onChange();
  const opened = files.length - refusals.length;
  if (files.length === 1) {
    tell(refusals[0] ?? `Opened ${files[0].name}.`);
  } else {
    tell(`Opened ${opened} of ${count(files.length, "file")}.`);
    if (refusals.length > 0) await showRefusals(refusals, opened);
  }
}

/** Resolves to the id of the file's first session. @param {File} file @returns {Promise<string>} */
async function send(file) {
  if (file.size > MAX_FILE_BYTES) {
    throw new Error("it is over 64 MiB; a tape of that size can be copied to the debugger's tape folder");
  }
  const body = await file.arrayBuffer();
  if (isExport(new TextDecoder().decode(body))) return (await ask("api/import", { method: "POST", body })).session.id;
  const { sessions } = await ask("api/tapes", { method: "POST", body });
  if (sessions.length === 0) throw new Error("it has no session in it");
  return sessions[0].id;
}

/** An export is one JSON object, and a tape has one on each line. @param {string} text */
function isExport(text) {
  // An export that was cut short is still one, so that its refusal says what is wrong with it.
  if (/^\s*\{\s*"export_version"/.test(text)) return true;
  try {
    // An export of acp-devtools has a `session` too, and is read as a log.
    const { session, messages } = JSON.parse(text);
    return typeof session === "object" && !messages;
  } catch {
    return false;
  }
}

/** @param {string} session */
export async function exportSession(session) {
  // The bytes are saved as they came, since JavaScript would round the export's 64-bit numbers.
  const response = await request(`${sessionPath(session)}/export`);
  const url = URL.createObjectURL(await response.blob());
  h("a", { href: url, download: `acpscope-${session.replace(/[^\w.-]/g, "_").slice(0, 100)}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_MS);
}
