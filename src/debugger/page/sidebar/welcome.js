// The page that has nothing to show yet, with the command that sends an agent's turns to this debugger.

import { ask } from "../app/api.js";
import { el, fill } from "../app/dom.js";

/**
 * @typedef {object} ServerSetup
 * @property {string} tapeFolder
 * @property {boolean} isDefaultFolder
 * @property {boolean} needsKey
 */

const DEFAULT_ENDPOINT = /^http:\/\/(localhost|127\.0\.0\.1):4318$/;
const THIS_MACHINE = /^(localhost|127\.[\d.]+|\[::1\])$/;

/** @type {ServerSetup | undefined} */
let setup;

/** The command is filled in once the server has said how it was started. @returns {HTMLElement[]} */
export function welcome() {
  const advice = el("div.suggested-command", setup && commandAdvice(setup));
  if (!setup) askForSetup().then((found) => fill(advice, commandAdvice((setup = found))));
  return [
    el("h2", "Nothing has been recorded yet"),
    advice,
    el("p", "Its next turn appears here as it happens. To look at a tape or an export, drop it on this page."),
  ];
}

/** @returns {Promise<ServerSetup>} */
async function askForSetup() {
  // This waits until the page has a key, if one is needed. Without it, the health route leaves the folder out.
  await ask("api/sessions?limit=1");
  const health = await ask("api/health");
  const healthWithNoKey = await (await fetch("api/health")).json();
  return {
    tapeFolder: health.tape_dir,
    isDefaultFolder: health.is_default_tape_dir,
    needsKey: healthWithNoKey.tape_dir === undefined,
  };
}

/** @param {ServerSetup} server */
function commandAdvice({ tapeFolder, isDefaultFolder, needsKey }) {
  const endpoint = new URL(".", location.href).href.replace(/\/$/, "");
  const isHere = THIS_MACHINE.test(location.hostname);
  const words = ["acpscope"];
  if (!DEFAULT_ENDPOINT.test(endpoint)) words.push("--otlp-endpoint", endpoint);
  // A debugger on another machine cannot follow a tape that is recorded on this one.
  if (!isHere) words.push("--record-content");
  else if (isDefaultFolder) words.push("--tape");
  else words.push("--tape-dir", tapeFolder);
  return [
    el("p", "In your editor's settings, wrap the agent's command like this:"),
    el("pre", `${words.map(shellWord).join(" ")} -- gemini --acp`),
    !isHere && el("p", "With ", el("code", "--record-content"), ", prompts, replies and tools' output are sent too."),
    needsKey && [
      el("p", "This debugger needs a key. Add this to the agent's environment, with an ingest key or the API key:"),
      el("pre", 'OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer YOUR_KEY"'),
    ],
  ];
}

/** @param {string} word */
function shellWord(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
