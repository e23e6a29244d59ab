// Every action, with its keys. The help, the hints and the buttons all come from this table.

import { copyStep } from "../inspector/clipboard.js";
import { openDialog } from "./dialogs.js";
import { byId, closest, el, field, fill, h } from "./dom.js";
import { state, update } from "./state.js";
import { changeSpeed, togglePlay } from "../session/play.js";
import { fold, moveBy, runToBreakpoint, seek, seekSameFile, step, toFirst, toLast, toggleImportant, toggleMark } from "../session/cursor.js";
import { focusView, setFilter } from "../session/toolbar.js";
import { inOrder } from "../session/load.js";

/** @typedef {[name: string, keys: string[], words: string, act?: () => unknown]} Action */

const THEME = "acpscope.theme";
const PAGE = 25;

/** An action that moves or reads the cursor waits for those before it. @param {() => unknown} act */
const queued = (act) => () => inOrder(act);

/**
 * A small letter goes forwards, and its capital back.
 * @param {string} key @param {string} what @param {string} filter @returns {Action[]}
 */
const both = (key, what, filter) => [
  [`last ${what}`, [key.toUpperCase()], `Previous ${what}`, queued(() => seek(-1, what, { filter }))],
  [`next ${what}`, [key], `Next ${what}`, queued(() => seek(1, what, { filter }))],
];
const TURNS = { filter: "kind:turn,agent" };

/** @type {Record<string, Action[]>} */
const ACTIONS = {
  Move: [
    ["forward", ["j"], "Next step", queued(() => step(1))],
    ["back", ["k"], "Previous step", queued(() => step(-1))],
    ["next row", ["ArrowDown"], "Next row", queued(() => moveBy(1))],
    ["last row", ["ArrowUp"], "Previous row", queued(() => moveBy(-1))],
    ["down", ["PageDown"], "A page down", queued(() => moveBy(PAGE))],
    ["up", ["PageUp"], "A page up", queued(() => moveBy(-PAGE))],
    ["first", ["g", "Home"], "First step", queued(toFirst)],
    ["follow", ["G", "End"], "Last step, and follow", queued(toLast)],
    ["fold", ["h", "ArrowLeft"], "Fold", queued(() => fold(true))],
    ["unfold", ["l", "ArrowRight"], "Unfold", queued(() => fold(false))],
    ["play", [" "], "Play or pause", queued(togglePlay)],
    ["faster", ["+", "="], "Faster", () => changeSpeed(1)],
    ["slower", ["-"], "Slower", () => changeSpeed(-1)],
  ],
  Jump: [
    ...both("e", "failure", "is:failed"),
    ["last on file", ["F"], "Previous on this file", queued(() => seekSameFile(-1))],
    ["next on file", ["f"], "Next on this file", queued(() => seekSameFile(1))],
    ...both("m", "model call", "kind:model"),
    ...both("c", "checkpoint", "is:checkpoint"),
    ["last turn", ["K"], "Previous turn", queued(() => seek(-1, "turn", TURNS))],
    ["next turn", ["J"], "Next turn", queued(() => seek(1, "turn", TURNS))],
    ["run back", ["R"], "Back to a breakpoint", queued(() => runToBreakpoint(-1))],
    ["run", ["r"], "Run to a breakpoint", queued(() => runToBreakpoint(1))],
  ],
  Look: [
    ["timeline", ["1"], "Timeline", () => show("timeline")],
    ["tree", ["2"], "Decision tree", () => show("tree")],
    ["conversation", ["3"], "Conversation", () => show("conversation")],
    ["detail", ["d"], "The step's detail", () => update({ tab: "detail" })],
    ["state", ["t"], "The state at this time", () => update({ tab: "state" })],
    ["files", ["v"], "The files at this time", () => update({ tab: "files" })],
    ["wire", ["w"], "The wire lines", () => update({ tab: "wire" })],
    ["filter", ["/"], "Filter the steps", () => field("filter").select()],
    ["escape", ["Escape"], "Clear the filter"],
    ["important", ["i"], "Only important steps", queued(toggleImportant)],
    ["mark", ["b"], "Breakpoint on this step", queued(toggleMark)],
    ["condition", ["B"], "Break on a condition", editCondition],
    ["copy", ["y"], "Copy as Markdown", queued(copyStep)],
  ],
  Sessions: [
    // The sidebar handles these five itself.
    ["search", ["s"], "Search all sessions"],
    ["older", ["]"], "Next session"],
    ["newer", ["["], "Previous session"],
    ["open", ["o"], "Open a tape"],
    ["delete", ["x"], "Delete this session"],
    ["theme", ["T"], "Light or dark", switchTheme],
    ["help", ["?"], "These keys", () => openDialog("help")],
    ["jumps", [], "", () => openDialog("jumps")],
    ["drawer", [], "", () => setDrawer(!document.body.classList.contains("drawer"))],
  ],
};
/** @param {Action[]} actions */
const offered = (actions = Object.values(ACTIONS).flat()) => actions.filter(([name]) => !state.lacking.includes(name));
const HINTS = [["j k", "step"], ["J K", "turn"], ["e E", "failure"], ["m M", "model call"], ["f F", "same file"], ["/", "filter"], ["Space", "play"], ["1 2 3", "view"], ["y", "copy"], ["?", "keys"]];
/** @type {Record<string, string>} */
const KEY_NAMES = { " ": "Space", Escape: "Esc", ArrowDown: "↓", ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→" };

export function startKeys() {
  const caps = (/** @type {string[]} */ keys) => keys.map((key) => el("kbd", KEY_NAMES[key] ?? key));
  const listed = (/** @type {Action} */ [, keys, words]) => keys.length > 0 && [el("dt", caps(keys)), el("dd", words)];
  fill(byId("keys"), Object.entries(ACTIONS).map(([title, actions]) => el("section", el("h3", title), el("dl", offered(actions).map(listed)))));
  fill(byId("hints"), HINTS.map(([keys, words]) => el("span", caps(keys.split(" ")), words)));
  fill(byId("destinations"), ACTIONS.Jump.map(([name, keys, words]) => h("button", { "data-does": name }, words, caps(keys))));
  for (const name of state.lacking) document.querySelector(`[data-does="${name}"]`)?.remove();
  document.documentElement.dataset.theme = storage()?.getItem(THEME) ?? "";
  addEventListener("keydown", onKey);
  addEventListener("click", (event) => {
    const name = closest(event, "[data-does]")?.dataset.does;
    offered().find(([own]) => own === name)?.[3]?.();
    if (closest(event, "#sessions a, #to-overview, [name=compare]")) setDrawer(false);
  });
  // Enter would otherwise press the form's first button.
  field("condition").addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    byId("run").click();
  });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key } = event;
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isShortcut || document.querySelector("dialog[open]")) return;
  if (key === "Escape") return onEscape(event);
  // These keep the keys that they use themselves. One in a dialog that has just closed has the focus until the next frame.
  const usesKey = closest(event, "input, select, textarea") || (key === " " && closest(event, "button, summary"));
  if (usesKey && !closest(event, "dialog")) return;
  if ((key.length > 1 || key === " ") && state.report) return;
  if (key.length > 1 && closest(event, "#inspected, #messages, #verdict, #findings, #side")) return;
  const sideways = closest(event, "#strip") && { ArrowLeft: "k", ArrowRight: "j" }[key];
  const action = offered().find(([, keys]) => keys.includes(sideways || key));
  if (action) event.preventDefault();
  action?.[3]?.();
}

/** Closes the drawer if it is open, and else clears the filter. @param {KeyboardEvent} event */
function onEscape(event) {
  const isInSidebar = !!closest(event, "#side") || document.body.classList.contains("drawer");
  // The browser would empty a search box without saying so.
  event.preventDefault();
  setDrawer(false);
  if (!isInSidebar && state.filter) setFilter("");
  focusView();
}

/** @param {string} view */
function show(view) {
  update({ view });
  focusView();
}

function editCondition() {
  openDialog("jumps");
  field("condition").select();
}

/** On a narrow screen the sessions are out of sight until asked for. @param {boolean} isOpen */
function setDrawer(isOpen) {
  document.body.classList.toggle("drawer", isOpen);
  byId("drawer").setAttribute("aria-expanded", `${isOpen}`);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  storage()?.setItem(THEME, dataset.theme);
}

/** A browser refuses it to a shared file that is in a sandboxed preview, or when site data is blocked. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}
