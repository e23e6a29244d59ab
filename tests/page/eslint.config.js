// Run from the project's root.

import js from "@eslint/js";
import globals from "globals";

const becomesMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }));

export default [
  { ignores: ["target/", "**/node_modules/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "prefer-const": ["error", { destructuring: "all" }], "no-restricted-properties": ["error", ...becomesMarkup] },
  },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
];
