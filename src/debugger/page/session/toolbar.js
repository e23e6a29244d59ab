// The controls around the views, kept in step with the state.

import { oneAtATime } from "../app/api.js";
import { byId, field, fill } from "../app/dom.js";
import { matching } from "./load.js";
import { state, update, watch, watchStep } from "../app/state.js";
import { goTo } from "./travel.js";
import { number } from "../app/format.js";

export function startToolbar() {
  watch(["view"], () => {
    for (const view of choose("views", state.view)) byId(view).hidden = view !== state.view;
  });
  watch(["tab"], () => choose("tabs", state.tab));
  watch(["important"], () => press(byId("important"), state.important));
  watch(["playing"], () => fill(byId("play"), state.playing ? "Pause" : "Play"));
  watch(["matches"], () => fill(byId("matched"), state.matches && `${number(state.matches.size)} found`));
  watch(["filter"], () => (field("filter").value = state.filter));
  watchStep(["marks"], (_, step) => press(byId("mark"), state.marks.has(step.id)));
  watchStep(["following"], (story, step) => {
    const isFollowing = state.following && story.session.status === "running";
    fill(byId("position"), isFollowing ? "following" : `${number(step.index + 1)} / ${number(story.steps.length)}`);
  });
  field("filter").addEventListener("input", () => setFilter(field("filter").value));
  field("filter").addEventListener("keydown", async (event) => {
    if (event.key !== "Enter") return;
    focusView();
    await applyFilter();
    goTo(state.story?.steps.find((step) => state.matches?.has(step.id)));
  });
}

export const focusView = () => byId(state.view === "conversation" ? "messages" : state.view).focus();

/** @param {string} filter */
export function setFilter(filter) {
  update({ filter });
  applyFilter();
}

const applyFilter = oneAtATime(async () => {
  const { story, filter } = state;
  const matches = story && (await matching(story, filter));
  if (story?.session.id === state.story?.session.id) update({ matches });
});

/** @param {Element} button @param {boolean} isPressed */
const press = (button, isPressed) => button.setAttribute("aria-pressed", `${isPressed}`);

/** Returns all the choices. @param {string} group @param {string} chosen */
function choose(group, chosen) {
  const buttons = [...byId(group).querySelectorAll("button")];
  for (const button of buttons) press(button, button.dataset.does === chosen);
  return buttons.map((button) => button.dataset.does ?? "");
}
