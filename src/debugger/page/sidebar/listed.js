// A session as the server lists it, and the names that it goes by.

/**
 * @typedef {object} ListedSession
 * @property {string} id
 * @property {string} agent_name
 * @property {string | null} title
 * @property {string} [project]
 * @property {string} [folder] The project's whole path.
 * @property {string} status
 * @property {string | null} started_at Null if its source has no times.
 * @property {string} updated_at
 * @property {number} total_tokens
 * @property {string} [cost_text] In each currency that was reported, as `show` writes it.
 * @property {number} errors
 * @property {string[]} tags
 * @property {string | null} fix_note
 */

/** Without the scope that an npm package's name has. @param {string} name */
export const shortAgentName = (name) => name.replace(/^@.*\//, "");

/** @param {Pick<ListedSession, "id" | "title" | "agent_name">} session */
export const sessionTitle = (session) => session.title || shortAgentName(session.agent_name) || session.id;
