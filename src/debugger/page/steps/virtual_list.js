// What the timeline and the tree share. Only the rows in sight exist, and scrolling to the window's edge moves the window.

import { byId, closest, h, reveal } from "../app/dom.js";
import { state, watch } from "../app/state.js";
import { jumpTo, select, toggleFold } from "../session/cursor.js";
import { inOrder, showRowsAround } from "../session/load.js";

/** @import { Row } from "../session/types.js" */
/** @typedef {{row: Row, x: number, y: number, width: number, height: number}} Box Where a row is on the sheet. */
/** @typedef {{key: string, make: () => Element}} Piece It is made anew only when its key changes. */
/**
 * @typedef {object} ListView
 * @property {string} name The view's, which is also its pane's id.
 * @property {(rows: Row[]) => Box[]} layOut In order of `y`. A width of 0 fills the pane.
 * @property {(inSight: Box[], all: Box[]) => Piece[]} pieces In the order of reading.
 */

/** How far out of sight rows are drawn, and how near the window's edge the next rows are asked for. */
const [OVERDRAW_PX, EDGE_PX] = [100, 400];

export class VirtualList {
  /** @type {Box[]} */
  boxes = [];
  /** @type {Row[] | null} */
  laidOut = null;
  /** @type {Map<string, Element>} */
  elements = new Map();
  /** The cursor that was last scrolled to. News in a live session must not pull back someone who has scrolled away. */
  revealed = "";
  drawnAt = -1;

  /** @param {ListView} view */
  constructor(view) {
    this.view = view;
    this.pane = byId(view.name);
    this.sheet = this.pane.appendChild(h(".sheet", { role: "none" }));
    watch(["window", "cursor", "view", "marks"], () => this.refresh());
    this.pane.addEventListener("scroll", () => this.onScroll());
    // On the press, since a live row may be drawn anew before the release.
    this.pane.addEventListener("mousedown", (event) => this.onPress(event));
    new ResizeObserver(() => this.draw()).observe(this.pane);
  }

  refresh() {
    const { cursor } = state;
    if (state.view !== this.view.name || !state.window || !cursor) return void (this.revealed = "");
    const isNewWindow = state.window.rows !== this.laidOut;
    const hasKeptPlace = !isNewWindow || this.layOut(state.window.rows);
    const box = this.boxes.find(({ row }) => row.id === cursor.id);
    const wanted = JSON.stringify([cursor.id, state.window.matches === null, state.important]);
    if (box && (wanted !== this.revealed || !hasKeptPlace)) this.scrollTo(box);
    this.revealed = wanted;
    this.draw();
  }

  /** Keeps the rows in sight where they are, and says whether any of them is left. @param {Row[]} rows */
  layOut(rows) {
    const { scrollTop } = this.pane;
    const offsets = new Map(this.inSight(0).map(({ row, y }) => [row.id, y - scrollTop]));
    [this.boxes, this.laidOut] = [this.view.layOut(rows), rows];
    const width = Math.max(0, ...this.boxes.map((box) => box.x + box.width));
    this.sheet.style.width = width > 0 ? `${width}px` : "";
    this.sheet.style.height = `${Math.max(0, ...this.boxes.map((box) => box.y + box.height))}px`;
    const anchor = this.boxes.find(({ row }) => offsets.has(row.id));
    if (anchor) this.pane.scrollTop = anchor.y - (offsets.get(anchor.row.id) ?? 0);
    return !!anchor;
  }

  /** @param {Box} box */
  scrollTo({ x, y, width, height }) {
    reveal(this.pane, y, height);
    if (width > 0) this.pane.scrollLeft = Math.min(x - OVERDRAW_PX / 4, Math.max(this.pane.scrollLeft, x + width - this.pane.clientWidth));
  }

  /** @param {number} margin */
  inSight(margin) {
    const { scrollTop, clientHeight } = this.pane;
    return this.boxes.filter(({ y, height }) => y + height > scrollTop - margin && y < scrollTop + clientHeight + margin);
  }

  draw() {
    if (state.view !== this.view.name || !state.cursor) return;
    this.drawnAt = this.pane.scrollTop;
    const pieces = this.view.pieces(this.inSight(OVERDRAW_PX), this.boxes);
    const next = new Map(pieces.map(({ key, make }) => [key, this.elements.get(key) ?? make()]));
    for (const [key, old] of this.elements) if (!next.has(key)) old.remove();
    let following = this.sheet.firstChild;
    for (const element of next.values()) {
      if (element === following) following = element.nextSibling;
      else this.sheet.insertBefore(element, following);
    }
    this.elements = next;
    this.sheet.querySelector('[aria-selected="true"]')?.setAttribute("aria-selected", "false");
    const selected = this.sheet.querySelector(`[data-index="${state.cursor.index}"]`);
    selected?.setAttribute("aria-selected", "true");
    if (selected) this.pane.setAttribute("aria-activedescendant", selected.id);
    else this.pane.removeAttribute("aria-activedescendant");
  }

  onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = this.pane;
    if (scrollTop !== this.drawnAt) this.draw();
    const needsEarlier = state.window?.has_earlier && scrollTop < EDGE_PX;
    const needsLater = state.window?.has_later && scrollTop + clientHeight > scrollHeight - EDGE_PX;
    const boxes = needsEarlier || needsLater ? this.inSight(0) : [];
    if (boxes.length > 0) showRowsAround(boxes[boxes.length >> 1].row.index);
  }

  /** @param {MouseEvent} event */
  onPress(event) {
    const index = Number(closest(event, "[data-index]")?.dataset.index);
    const row = this.laidOut?.find((it) => it.index === index);
    if (!row) return;
    event.preventDefault();
    this.pane.focus();
    if (row.fold && closest(event, ".twisty")) inOrder(() => toggleFold(row));
    else inOrder(() => (row.fold?.is_run ? select(row) : jumpTo(row.id)));
  }
}

/** What makes an element one of a tree's items. @param {Row} row @param {string} prefix */
export const treeItem = (row, prefix) => ({
  id: `${prefix}-${row.index}`,
  role: "treeitem",
  "data-index": row.index,
  "data-kind": row.kind,
  "aria-level": row.depth + 1,
  "aria-selected": false,
  "aria-expanded": row.fold ? !row.fold.is_folded : null,
});

/** The arrow that folds a row. @param {Row} row */
export const twisty = ({ fold }) => h("span.twisty", { "aria-hidden": true }, fold && (fold.is_folded ? "▸" : "▾"));

/** How many steps a folded row hides. A run of reads says so in its name. @param {Row} row */
export const hiddenSteps = ({ fold, index }) => (fold?.is_folded && !fold.is_run ? fold.last - index : 0);
