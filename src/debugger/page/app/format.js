// Figures as a person reads them.

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const hour = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit" });

export const number = whole.format;
export const compact = short.format;

/** @param {number} amount @param {string} noun */
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number} part @param {number} all */
export const percent = (part, all) => `${Math.round((100 * part) / (all || 1))}%`;

/** @param {number} amount */
export const dollars = (amount) => `$${amount.toFixed(amount < 1 ? 4 : 2)}`;

/** @param {number} millis */
export function duration(millis) {
  const seconds = Math.round(millis / 1000);
  const two = (/** @type {number} */ part) => String(Math.floor(part) % 60).padStart(2, "0");
  if (millis < 0.5) return millis > 0 ? "<1 ms" : "0 ms";
  if (millis < 999.5) return `${Math.round(millis)} ms`;
  if (millis < 59_950) return `${(millis / 1000).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${two(seconds)}s`;
  return `${Math.floor(seconds / 3600)}h ${two(seconds / 60)}m`;
}

/** The hour if it was today, and else the day. @param {string} timestamp */
export function when(timestamp) {
  const time = new Date(timestamp);
  return (time.toDateString() === new Date().toDateString() ? hour : day).format(time);
}

/** @param {unknown} value */
export const asText = (value) => (typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? ""));

/** @param {unknown[]} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
