// The page that has nothing to show yet.

import { el } from "../app/dom.js";

/** @returns {HTMLElement[]} */
export function welcome() {
  const endpoint = location.port === "4318" ? "" : `--otlp-endpoint ${location.origin} `;
  return [
    el("h2", "Nothing has been recorded yet"),
    el("p", "In your editor's settings, put this before the agent's command:"),
    el("pre", `acpscope ${endpoint}--tape -- gemini --acp`),
    el("p", "Its next turn appears here as it happens. To look at a tape that you have, drop it on this page."),
  ];
}
