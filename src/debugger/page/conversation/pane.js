// The model's side: prompts, thoughts and replies in full, with the calls between them.

import { bodyVersion, oneAtATime } from "../app/api.js";
import { byId, closest, el, fill, reveal } from "../app/dom.js";
import { state, watch } from "../app/state.js";
import { linkTo } from "../app/url.js";
import { notRecorded } from "../content/elements.js";
import { contextChart, figures, remedy } from "../inspector/figures.js";
import { select } from "../session/cursor.js";
import { inOrder } from "../session/load.js";
import { drawEntry, entriesOf } from "./entries.js";

/** @import { Overview, Row, RowWindow } from "../session/types.js" */
/** @import { Entry } from "./entries.js" */

/** Only this many entries around the cursor have their bodies loaded. */
const PAGE = 60;
const pane = byId("messages");
const [earlier, list, later] = [el("p.more"), el("div"), el("p.more")];

/** By what each shows. One that has not changed stays in place, and so keeps its selected text. @type {Map<string, HTMLElement | null>} */
let elements = new Map();
/** The index of the step that the page of entries begins with. */
let firstIndex = -1;
/** The cursor that needs no scrolling to. */
let revealed = "";

export function startConversation() {
  pane.append(earlier, list, later);
  watch(["detail", "view"], () => {
    const now = state.view === "conversation" && state.detail?.state;
    if (now) fill(byId("context"), el("div", figures(now.figures), remedy(now)), contextChart(now));
  });
  watch(["window", "cursor", "view"], () => (state.view === "conversation" && state.cursor ? draw() : (revealed = "")));
  pane.addEventListener("click", (event) => {
    if (closest(event, ".more a")) firstIndex = -1;
    const index = Number(closest(event, "[data-index]")?.dataset.index);
    const row = state.window?.rows.find((it) => it.index === index);
    if (!row) return;
    // What was clicked is in sight already, and scrolling would take it from under the pointer.
    revealed = row.id;
    inOrder(() => select(row));
  });
}

const draw = oneAtATime(async () => {
  const { overview, window: loaded, cursor } = state;
  if (!overview || !loaded || !cursor) return;
  const entries = entriesOf(loaded);
  const current = Math.max(0, entries.findLastIndex(({ row, isAnswer }) => !isAnswer && row.index <= cursor.index));
  const first = firstOfPage(entries, current);
  await drawEntries(overview, entries.slice(first, first + PAGE));
  drawLinks(overview, loaded, entries, first);
  const previous = pane.querySelector("[aria-current]");
  previous?.removeAttribute("aria-current");
  const element = /** @type {HTMLElement | null} */ (pane.querySelector(`[data-index="${entries[current]?.row.index}"]`));
  element?.setAttribute("aria-current", "true");
  if (!element || cursor.id !== state.cursor?.id) return;
  const hasGrown = state.following && element !== previous;
  if (revealed !== cursor.id || hasGrown) reveal(pane, element.offsetTop, element.offsetHeight);
  revealed = cursor.id;
});

/** The page stays as it is while the cursor is on it. @param {Entry[]} entries @param {number} current */
function firstOfPage(entries, current) {
  let first = entries.findIndex(({ row }) => row.index === firstIndex);
  if (first < 0 || current < first || current >= first + PAGE) first = Math.max(0, current - PAGE / 2);
  firstIndex = entries[first]?.row.index ?? -1;
  return first;
}

/** @param {Overview} overview @param {Entry[]} entries */
async function drawEntries({ session, revision }, entries) {
  const keys = entries.map(({ row, isAnswer }) => {
    const showsTime = row.kind === "tool" || row.kind === "wait" || row.kind === "agent";
    return JSON.stringify([bodyVersion(session, row, row.kind === "turn" ? 0 : revision), isAnswer, row.index, row.name, row.badge, row.usage, showsTime && row.lasted]);
  });
  const drawn = await Promise.all(entries.map((entry, nth) => (elements.has(keys[nth]) ? elements.get(keys[nth]) : drawEntry(session, entry))));
  const next = new Map(keys.map((key, nth) => [key, drawn[nth] ?? null]));
  for (const [key, old] of elements) if (!next.has(key)) old?.remove();
  let following = list.firstChild;
  for (const element of next.values()) {
    if (element && element === following) following = element.nextSibling;
    else if (element) list.insertBefore(element, following);
  }
  elements = next;
}

/** @param {Overview} overview @param {RowWindow} loaded @param {Entry[]} entries @param {number} first */
function drawLinks({ session }, { rows, has_earlier, has_later, matches }, entries, first) {
  const isStep = (/** @type {Entry} */ entry) => !entry.isAnswer;
  const before = entries.slice(0, first).findLast(isStep)?.row ?? (has_earlier && rows[0]);
  const after = entries.slice(first + PAGE).find(isStep)?.row ?? (has_later && rows.at(-1));
  const link = (/** @type {Row | false | undefined} */ row, /** @type {string} */ words) => row && linkTo(session.id, row.id, words);
  fill(earlier, link(before, "Earlier"));
  earlier.hidden = !before;
  const isMissing = entries.length === 0 && matches === null;
  fill(later, link(after, "Later") || (isMissing && notRecorded(session, "conversation")));
}
