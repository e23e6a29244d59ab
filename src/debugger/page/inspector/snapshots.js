// What snapshots add to the inspector: a step's changes to files, any file as of the cursor, and the ways back there.

import { askAbout, oneAtATime } from "../app/api.js";
import { el, fill, h } from "../app/dom.js";
import { count, number } from "../app/format.js";
import { diff, output, part } from "../content/elements.js";

/** @import { Child } from "../app/dom.js" */
/** @import { Diff } from "../content/types.js" */
/** @import { Session, StepDetail } from "../session/types.js" */
/** @typedef {{summary: string, doubt: string | null, diff: Diff | null, no_diff: string | null}} SeenChange */
/** @typedef {{as_of: string, paths: string[], count: number, commands: {purpose: string, line: string}[]}} FileList */

/** These outlast a move of the cursor, so that one file can be followed through the steps. */
const chosen = { session: "", match: "", path: "" };

/**
 * An edit that the wire showed is folded, so that it is not seen twice.
 * @param {Session} session @param {StepDetail} detail @param {boolean} hasWireDiff @returns {Promise<Child>}
 */
export async function seenChanges(session, detail, hasWireDiff) {
  if (detail.seen_changes === 0) return null;
  /** @type {{changes: SeenChange[], omitted: number}} */
  const { changes, omitted } = await askAbout(session.id, "changes", { id: detail.row.id });
  const body = [changes.map(seenChange), omitted > 0 && el("p.quiet", `And ${count(omitted, "more file")}.`)];
  const title = `${count(detail.seen_changes, "file")} changed on disk`;
  return h("div", { id: "seen-changes" }, hasWireDiff ? el("details", el("summary", title), body) : part(title, body));
}

/** @param {SeenChange} change */
const seenChange = (change) => [
  change.diff ? diff(change.diff) : el("p", el("code", change.summary), " ", el("span.quiet", change.no_diff)),
  change.doubt && el("p.quiet", change.doubt),
];

/** @param {Session} session @param {StepDetail} detail @returns {Promise<Child>} */
export async function filesTab(session, { row, state }) {
  if (state.snapshot === null) return el("p.missing", "There is no snapshot at this step. Wrap the agent with ", el("code", "--snapshots"), " to keep the files.");
  if (chosen.session !== session.id) Object.assign(chosen, { session: session.id, match: "", path: "" });
  const [paths, shown] = [h("div", { id: "snapshot-paths" }), h("div", { id: "snapshot-file" })];

  const showFile = oneAtATime(async () => {
    const { path } = chosen;
    if (!path) return;
    const file = await askAbout(session.id, "file", { id: row.id, path }).catch((error) => ({ text: null, note: `Not available: ${error.message}.` }));
    shown.replaceChildren(el("section.part", el("p", el("code", path)), file.note && el("p.quiet", file.note), file.text !== null && output(file.text)));
  });
  /** @param {string} path */
  const pathButton = (path) => {
    const button = h("button", { type: "button" }, path);
    button.addEventListener("click", () => {
      chosen.path = path;
      showFile().then(() => shown.scrollIntoView({ block: "nearest" }));
    });
    return el("li", button);
  };
  const list = async () => {
    /** @type {FileList} */
    const files = await askAbout(session.id, "files", { id: row.id, match: chosen.match });
    const more = files.count - files.paths.length;
    fill(paths, el("ul.snapshot-paths", files.paths.map(pathButton)), files.count === 0 && el("p.quiet", "No file."), more > 0 && el("p.quiet", `And ${number(more)} more.`));
    return files;
  };

  const search = /** @type {HTMLInputElement} */ (h("input", { type: "search", placeholder: "Find a file", "aria-label": "Find a file", value: chosen.match }));
  const listAgain = oneAtATime(() => list().catch((error) => fill(paths, el("p.missing", `Not available: ${error.message}.`))));
  search.addEventListener("input", () => {
    chosen.match = search.value;
    listAgain();
  });
  const [{ as_of, commands }] = await Promise.all([list(), showFile()]);
  const ways = commands.map(({ purpose, line }) => [el("p.quiet", `${purpose}:`), el("pre.command-line", line)]);
  return [el("p.quiet", `${as_of} Secrets are replaced.`), search, paths, shown, part("Go back here", ways.length > 0 && ways)];
}
