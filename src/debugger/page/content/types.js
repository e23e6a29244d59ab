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
 * @property {[string, number | null, number | null, string[]][]} lines
 * @property {boolean} is_cut
 */

/** @typedef {{source: string, framework: string}} Origin How a session arrived, which says why content is missing. */
/** @typedef {{exit_code?: number, problem?: string}} CallEnding An error that equals `problem` is not repeated. */
/** @typedef {{kind: string, outcome: string}} SpokenStep A `turn`, `prompt`, `thought`, `reply`, `model` or `decision`. */

export {};
