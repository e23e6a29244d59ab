// Recorded JSON as text that a person can read: strings are not escaped, and numbers keep their digits.

/** TypeScript's library lacks `rawJSON`. */
const json = /** @type {JSON & {rawJSON(text: string): object, isRawJSON(value: unknown): boolean}} */ (JSON);

/** What is nested deeper is written as JSON, on one line. */
const MAX_DEPTH = 16;

/** Like `JSON.parse`, but a whole number too large for JavaScript, such as an id, keeps its digits. @param {string} text @returns {any} */
export function parseExactly(text) {
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const keepDigits = (_, value, context) => (context && typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? json.rawJSON(context.source) : value);
  return JSON.parse(text, keepDigits);
}

/** The list or object that a string holds as JSON, or else what was given. @param {unknown} given @returns {unknown} */
export function decoded(given) {
  if (typeof given !== "string" || !/^\s*[[{]/.test(given)) return given;
  try {
    return parseExactly(given);
  } catch {
    return given;
  }
}

/** A list or an object. @param {unknown} given @returns {given is Record<string, any>} */
export const isContainer = (given) => typeof given === "object" && given !== null && !json.isRawJSON(given);

/** @param {unknown} given @returns {given is Record<string, any>} */
export const isObject = (given) => isContainer(given) && !Array.isArray(given);

/** A member to a line, and nested ones indented. @param {unknown} given @param {number} depth @returns {string} */
export function outline(given, depth = 0) {
  const indent = "  ".repeat(depth);
  if (typeof given === "string") return looksLikeAnotherValue(given) ? `"${given}"` : given.replaceAll("\n", `\n${indent}`);
  if (!hasLines(given) || depth > MAX_DEPTH) return JSON.stringify(given);
  const lines = Object.entries(/** @type {object} */ (given)).map(([key, inner]) => {
    const text = outline(inner, depth + 1);
    if (Array.isArray(given)) return `- ${text}`;
    return hasLines(inner) ? `${key}:\n${indent}  ${text}` : `${key}: ${text}`;
  });
  return lines.join(`\n${indent}`);
}

/** Whether its outline is a block of lines. An empty list, or one of numbers, is not. @param {unknown} given */
export function hasLines(given) {
  if (Array.isArray(given)) return given.some((item) => typeof item === "string" || isContainer(item));
  return isContainer(given) ? Object.keys(given).length > 0 : typeof given === "string" && given.includes("\n");
}

/** Such a string is quoted, since "5" for 5 may be the very mistake that a reader is after. @param {string} text */
const looksLikeAnotherValue = (text) => /^(?: *|null|true|false|\[\]|\{\}|-?\d+(?:\.\d+)?)$/.test(text);
