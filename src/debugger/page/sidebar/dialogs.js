// The sidebar's dialogs. They stand outside it, because a narrow screen hides it with all that it holds.

import { openDialog } from "../app/dialogs.js";
import { el, h } from "../app/dom.js";
import { count } from "../app/format.js";

/** @import { Child } from "../app/dom.js" */
/** @import { ListedSession } from "./listed.js" */

let dialogsMade = 0;

/** Resolves to the value of the button that closed it. @param {string} title @param {Child[]} content */
async function showDialog(title, ...content) {
  const id = `sidebar-dialog-${++dialogsMade}`;
  const form = h("form", { method: "dialog" }, content);
  const dialog = h("dialog.from-sidebar", { id, "aria-label": title }, el("h2", title), form);
  document.body.append(dialog);
  const pressed = await openDialog(id);
  dialog.remove();
  return pressed;
}

export async function confirmDeletion() {
  const pressed = await showDialog(
    "Delete this session?",
    el("p", "Its tags and note go with it. If it has a tape, that stays on disk, and you can open it again."),
    el("div.buttons", el("button", "Keep it"), h("button.danger", { value: "delete" }, "Delete")),
  );
  return pressed === "delete";
}

/** @param {string[]} refusals @param {number} opened How many files were taken. */
export function showRefusals(refusals, opened) {
  return showDialog(
    `${count(refusals.length, "file")} could not be opened`,
    el("ul.refusals", refusals.map((refusal) => el("li", refusal))),
    opened > 0 && el("p", `Opened ${count(opened, "other file")}.`),
    el("div.buttons", el("button", "Close")),
  );
}

/** Only what the user changed. @typedef {{tags?: string[], fix_note?: string}} LabelChanges */

/**
 * Asks again, with all that was typed, for as long as `save` fails.
 * @param {ListedSession} session @param {(changes: LabelChanges) => Promise<unknown>} save
 */
export async function editTagsAndNote(session, save) {
  // A tag that came through the API may hold a comma, so those that it has are not put in the text box.
  const keep = session.tags.map(() => /** @type {HTMLInputElement} */ (h("input", { type: "checkbox", checked: "" })));
  const added = /** @type {HTMLInputElement} */ (h("input", { name: "tags", autocomplete: "off", autofocus: "" }));
  const note = /** @type {HTMLTextAreaElement} */ (h("textarea", { name: "note", rows: 6 }));
  note.value = session.fix_note ?? "";
  const noteBefore = note.value;
  const refusal = h("p.refusal", { role: "alert" });
  const content = [
    el("div.kept-tags", session.tags.map((tag, nth) => el("label", keep[nth], tag))),
    el("label", "Add tags, with commas between them", added),
    el("label", "Note", note),
    refusal,
    el("div.buttons", h("button", { value: "save" }, "Save"), el("button", "Cancel")),
  ];
  while ((await showDialog("Tags and note", content)) === "save") {
    const newTags = added.value.split(",").map((tag) => tag.trim()).filter(Boolean);
    const keptTags = session.tags.filter((_, nth) => keep[nth].checked);
    /** @type {LabelChanges} */
    const changes = {};
    if (newTags.length > 0 || keptTags.length < session.tags.length) {
      changes.tags = [...new Set([...keptTags, ...newTags])];
    }
    if (note.value !== noteBefore) changes.fix_note = note.value;
    try {
      await save(changes);
      return;
    } catch (error) {
      refusal.textContent = `This was not saved. ${/** @type {Error} */ (error).message}`;
    }
  }
}
