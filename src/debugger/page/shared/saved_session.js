// One session in a shared file. It answers as `api/page_routes.rs` does, from what was worked out beforehand.

import { Refusal } from "../app/api.js";
import { parseFilter } from "./filter.js";
import { rowsOf } from "./outline.js";

/** @import { View } from "../content/types.js" */
/** @import { Row, RowWindow, StepDetail, StepLabel } from "../session/types.js" */
/** @import { OfflineSession, OfflineStep } from "./types.js" */

const MAX_INNER_STEPS = 200;

export class SavedSession {
  /** The text of each step that a filter has looked in. @type {Map<OfflineStep, string>} */
  bodies = new Map();

  /** @param {OfflineSession} saved @param {View[]} views @param {string[]} unsearchedFields */
  constructor(saved, views, unsearchedFields) {
    this.saved = saved;
    this.unsearchedFields = unsearchedFields;
    this.views = new Map(views.map((view) => [/** @type {string} */ (view.event.id), view]));
    this.indexes = new Map(saved.steps.flatMap(({ row }) => [...row.events, row.id].map((id) => [id, row.index])));
  }

  /** @param {URLSearchParams} query @returns {RowWindow} */
  rows(query) {
    const { steps, newest, opens_at } = this.saved;
    const follows = query.has("follow");
    const cursor = follows ? newest : (this.find(query.get("step")) ?? opens_at);
    const filter = this.filter(query);
    const pinned = follows ? (cursor ?? undefined) : this.find(query.get("pinned"));
    const all = rowsOf(steps, { filter, onlyImportant: query.has("important"), folded: this.findAll(query, "fold"), unfolded: this.findAll(query, "unfold"), pinned });

    const [around, limit] = [Math.min(Number(query.get("around") ?? cursor), steps.length - 1), Number(query.get("limit"))];
    const centre = all.findLastIndex((row) => row.index < around) + 1;
    const rows = all.slice(Math.max(0, centre - limit), centre + limit);
    const ancestors = [];
    for (let above = rows[0]?.parent ?? null; above !== null; above = steps[above].row.parent) ancestors.unshift(this.plainRow(above));
    return {
      cursor: cursor === null ? null : this.plainRow(cursor),
      rows,
      ancestors,
      has_earlier: centre > limit,
      has_later: centre + limit < all.length,
      steps: steps.length,
      matches: filter && steps.filter(filter).length,
      matches_are_partial: false,
    };
  }

  /** @param {URLSearchParams} query @returns {StepDetail} */
  step(query) {
    const { steps, parts: common } = this.saved;
    const index = this.require(query.get("id"));
    const { row, notes, state, parts } = steps[index];
    const count = (row.fold?.last ?? index) + 1 - index;
    const inner = query.has("inner") ? steps.slice(index, index + Math.min(count, MAX_INNER_STEPS)) : null;
    return {
      ...notes,
      row: this.plainRow(index),
      state: { ...state, plan: common[parts.plan], files: common[parts.files], context_chart: common[parts.context_chart] },
      turn: common[parts.turn],
      // The snapshots are not in the file.
      seen_changes: 0,
      inner: inner && { count, steps: inner.map((it) => ({ row: this.plainRow(it.row.index), findings: it.notes.findings.map(({ message }) => message) })) },
    };
  }

  /** @param {URLSearchParams} query @returns {{step: StepLabel | null}} */
  seek(query) {
    const { steps, positions } = this.saved;
    if (query.has("position")) return { step: steps[positions[Math.round(Number(query.get("position")) * (positions.length - 1))] ?? -1]?.row ?? null };
    const goesBack = query.has("back");
    const from = query.has("from") ? this.require(query.get("from")) : goesBack ? steps.length : -1;
    const [filter, marks] = [this.filter(query), this.findAll(query, "mark")];
    const onFile = query.has("same_file") && steps[from]?.[goesBack ? "last_on_file" : "next_on_file"];
    const isDestination = (/** @type {OfflineStep} */ step) => marks.has(step.row.index) || step.row.index === onFile || filter?.(step);
    const found = goesBack ? steps.slice(0, from).findLast(isDestination) : steps.slice(from + 1).find(isDestination);
    return { step: found?.row ?? null };
  }

  /** @param {string} event */
  view(event) {
    const view = this.views.get(event);
    if (!view) throw new Refusal(404, "this file does not have it");
    return view;
  }

  /** @param {number} index @returns {Row} */
  plainRow(index) {
    return { ...this.saved.steps[index].row, fold: undefined };
  }

  /** @param {string | null} id Of a step, or of one of its events. */
  find(id) {
    return this.indexes.get(id ?? "");
  }

  /** @param {string | null} id */
  require(id) {
    const index = this.find(id);
    if (index === undefined) throw new Refusal(404, "this file has no such step");
    return index;
  }

  /** @param {URLSearchParams} query @param {string} name */
  findAll(query, name) {
    return new Set(query.getAll(name).flatMap((id) => this.find(id) ?? []));
  }

  /** @param {URLSearchParams} query */
  filter(query) {
    return parseFilter(query.get("filter") ?? "", (step) => this.bodyOf(step));
  }

  /** @param {OfflineStep} step */
  bodyOf(step) {
    let body = this.bodies.get(step);
    if (body === undefined) {
      const fields = step.row.events.flatMap((id) => Object.entries(this.views.get(id)?.event ?? {}));
      const searched = fields.filter(([name]) => name !== "session_id" && !this.unsearchedFields.includes(name));
      body = searched.map(([, value]) => textOf(value)).join("\n").toLowerCase();
      this.bodies.set(step, body);
    }
    return body;
  }
}

/** @param {unknown} value @returns {string} */
const textOf = (value) => (value && typeof value === "object" ? Object.values(value).map(textOf).join("\n") : `${value ?? ""}`);
