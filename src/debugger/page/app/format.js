// Counts and dates as a person reads them. Durations and money come from the server, in the words that `show` uses.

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

/** The hour if it was today, and else the day. @param {string | null} timestamp */
export function when(timestamp) {
  if (timestamp === null) return "no date";
  const time = new Date(timestamp);
  return (time.toDateString() === new Date().toDateString() ? hour : day).format(time);
}

/** @param {unknown} value */
export const asText = (value) => (typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? ""));

/** @param {unknown[]} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
