// The controls around the views, kept in step with the state.

import { byId, field, fill } from "../app/dom.js";
import { number } from "../app/format.js";
import { isLive, state, update, watch } from "../app/state.js";
import { findStep, jumpTo, pinForCursor } from "./cursor.js";
import { inOrder, loadRows } from "./load.js";

export function startToolbar() {
  watch(["view"], () => {
    for (const view of choose("views", state.view)) byId(view).hidden = view !== state.view;
  });
  watch(["tab"], () => choose("tabs", state.tab));
  watch(["important"], () => press(byId("important"), state.important));
  watch(["playing"], () => fill(byId("play"), state.playing ? "Pause" : "Play"));
  watch(["window"], drawMatches);
  watch(["filter"], () => (field("filter").value = state.filter));
  watch(["condition"], () => (field("condition").value = state.condition));
  watch(["cursor", "marks"], () => press(byId("mark"), state.marks.has(state.cursor?.id ?? "")));
  watch(["cursor", "following"], drawPosition);
  field("condition").addEventListener("input", () => update({ condition: field("condition").value }));
  field("filter").addEventListener("input", () => setFilter(field("filter").value));
  field("filter").addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    focusView();
    inOrder(goToFirstMatch);
  });
}

export const focusView = () => byId(state.view === "conversation" ? "messages" : state.view).focus();

let filterIsUnsent = false;

/** What is typed while the server answers is sent as one. @param {string} filter */
export function setFilter(filter) {
  update({ filter });
  filterIsUnsent = true;
  inOrder(() => {
    if (!filterIsUnsent) return;
    filterIsUnsent = false;
    update({ pinned: state.filter ? "" : pinForCursor() });
    return loadRows();
  });
}

async function goToFirstMatch() {
  const first = await findStep({ filter: state.filter });
  if (first) await jumpTo(first.id);
}

function drawMatches() {
  const { matches, matches_are_partial } = state.window ?? {};
  const found = typeof matches === "number" && `${number(matches)}${matches_are_partial ? " or more" : ""} found`;
  fill(byId("matched"), state.filterProblem || found);
  byId("matched").title = state.filterProblem;
}

function drawPosition() {
  const steps = number(state.window?.steps ?? 0);
  byId("position").style.setProperty("--longest", `${steps} / ${steps}`.length.toString());
  fill(byId("position"), state.following && isLive() ? "following" : `${number((state.cursor?.index ?? 0) + 1)} / ${steps}`);
}

/** @param {Element} button @param {boolean} isPressed */
const press = (button, isPressed) => button.setAttribute("aria-pressed", `${isPressed}`);

/** Returns all the choices. @param {string} group @param {string} chosen */
function choose(group, chosen) {
  const buttons = [...byId(group).querySelectorAll("button")];
  for (const button of buttons) press(button, button.dataset.does === chosen);
  return buttons.map((button) => button.dataset.does ?? "");
}
