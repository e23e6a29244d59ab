// What this folder's functions take: replies of `/view`, and the few facts about a step that are not in them.

/**
 * An event, whole. Its fields are whatever its sender chose.
 * @typedef {object} View
 * @property {Record<string, any>} event
 * @property {{content: Prose | null, reasoning: Prose | null, messages: (Prose | null)[]}} markdown
 * @property {Diff[]} diffs
 */
/** @typedef {[string, ...(string | Prose)[]]} Prose An element's name, and its children. */
/**
 * @typedef {object} Diff
 * @property {string} path
 * @property {string | null} operation
 * @property {DiffLine[]} lines
 * @property {boolean} is_cut
 * @property {boolean} only_line_endings
 */
/**
 * Every second piece is a changed one. The ending is named where it is what changed.
 * @typedef {[sign: string, before: number | null, after: number | null, pieces: string[], ending?: string]} DiffLine
 */

/** @typedef {{source: string, framework: string}} Origin How a session arrived, which says why content is missing. */
/** @typedef {{exit_code?: number, problem?: string}} CallEnding An error that equals `problem` is not repeated. */
/** @typedef {{kind: string, outcome: string}} SpokenStep A `turn`, `prompt`, `thought`, `reply`, `model` or `decision`. */

export {};
