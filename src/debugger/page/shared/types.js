// The data in a shared file. `src/debugger/share/` and `src/debugger/page_views/offline.rs` make it and explain each field.

/** @import { View } from "../content/types.js" */
/** @import { WireLine } from "../inspector/wire.js" */
/** @import { Line, Overview, Row, StateAtStep, StepDetail } from "../session/types.js" */

/**
 * @typedef {object} SharedData
 * @property {string} version
 * @property {boolean} has_content
 * @property {Line[]} contents
 * @property {string[]} unsearched_fields
 * @property {{session: OfflineSession, views: View[]}[]} sessions
 * @property {WireLine[]} wire
 */

/**
 * @typedef {object} OfflineSession
 * @property {Overview} overview
 * @property {OfflineStep[]} steps
 * @property {any[]} parts
 * @property {number | null} opens_at
 * @property {number | null} newest
 * @property {(number | null)[]} positions
 */

/**
 * @typedef {object} OfflineStep
 * @property {Row} row
 * @property {Row} [folded_run]
 * @property {number} [run_start]
 * @property {boolean} is_important
 * @property {{is: string[], kinds: string[], label: string, tool?: string, paths: string[], micros: number}} facts
 * @property {number} [last_on_file]
 * @property {number} [next_on_file]
 * @property {Omit<StepDetail, "row" | "state" | "turn" | "seen_changes" | "inner">} notes
 * @property {StateAtStep} state
 * @property {{turn: number, plan: number, files: number, context_chart: number}} parts
 */

export {};
