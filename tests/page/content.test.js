// Recorded content is shown whole and unchanged. Each test draws replies of `/view` with the page's own modules.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Debugger, launch, visit } from "./support.js";

const [server, browser] = await Promise.all([new Debugger().start(), launch()]);
const page = await visit(browser, server);
after(async () => {
  await Promise.all([browser.close(), server.remove()]);
  assert.deepEqual(page.mishaps, []);
});

const shown = page.locator("#content-test");
let sessions = 0;

/** Resolves to the events' views. */
async function record(...events) {
  const id = `s${sessions++}`;
  await server.session(id, events.map((event, nth) => ({ id: `e${nth}`, ...event })));
  return Promise.all(events.map((_, nth) => server.call(`/api/sessions/${id}/traces/e${nth}/view`)));
}

/** Draws the views as a step of that kind, in a narrow box, and resolves to the text on the screen. */
async function draw(kind, views) {
  const inPage = async ([kind, views]) => {
    const { given, grounds, result } = await import("/page/content/bodies.js");
    const { speech } = await import("/page/content/speech.js");
    const { h } = await import("/page/app/dom.js");
    const origin = { source: "api", framework: "custom" };
    const drawers = { given: () => given(origin, views), result: () => result(origin, {}, views), decision: () => grounds(views[0]) };
    const box = h("div", { id: "content-test" }, drawers[kind] ? drawers[kind]() : speech(origin, { kind, outcome: "ok" }, views, false));
    box.style.cssText = "position: fixed; z-index: 99; inset: 0; width: 360px; overflow: auto; overflow-wrap: anywhere; background: var(--page)";
    document.getElementById("content-test")?.remove();
    document.body.append(box);
  };
  await page.evaluate(inPage, [kind, views]);
  return shown.innerText();
}

const reply = (content) => record({ event_type: "llm_response", content });
const call = (fields) => record({ event_type: "tool_call", tool_name: "t", ...fields });
const ending = (fields) => record({ event_type: "tool_call", tool_name: "t" }, { event_type: "tool_result", tool_name: "t", ...fields });
const edit = (old, changed) => call({ diffs: [{ path: "a", old, new: changed }] });
const texts = (selector) => shown.locator(selector).allTextContents();

const MARKDOWN = "# Title\n\n**bold**  2*3*4 __init__.py &amp; \\*\n\n[//]: # (aside)\n\n1. a\n1. b";

test("a prompt is shown as it was sent", async () => {
  assert.equal(await draw("turn", await record({ event_type: "llm_request", messages: [{ role: "user", content: MARKDOWN }] })), MARKDOWN);
});

test("a reply is rendered with nothing hidden", async () => {
  const text = await draw("reply", await reply(`${MARKDOWN}\n\n[docs](https://example.com/a) calls[0](x)\n\n\`\`\`sh\nls\n\`\`\``));
  assert.equal(text.trim().replace(/\n+/g, "|"), "Raw|Title|bold  2*3*4 __init__.py &amp; \\*|[//]: # (aside)|1.|a|1.|b|docs (https://example.com/a) calls[0](x)|sh|ls");
  assert.deepEqual(await texts("strong, a"), ["bold", "https://example.com/a"]);
});

test("a reply's switch to the raw text outlasts a redraw, and is its own", async () => {
  const views = await reply(MARKDOWN);
  await draw("reply", views);
  await shown.getByRole("button", { name: "Raw" }).click();
  assert.deepEqual(await texts("pre"), [MARKDOWN]);
  await draw("reply", await reply(MARKDOWN));
  assert.deepEqual(await texts("pre"), []);
  views[0].event.content += " and more";
  await draw("reply", views);
  assert.deepEqual(await texts("pre"), [`${MARKDOWN} and more`]);
  await shown.getByRole("button", { name: "Raw", pressed: true }).click();
  assert.deepEqual(await texts("strong"), ["bold"]);
});

test("the middle of a long text is a few clicks away", async () => {
  const lines = Array.from({ length: 25_000 }, (_, nth) => `${nth} 😀 \x1b[31mx\x1b[0m\n`).join("").slice(0, -1);
  await draw("result", await ending({ result: lines }));
  assert.equal(await shown.locator("button").count(), 1);
  while (await shown.locator("button").count()) await shown.locator("button").dispatchEvent("click");
  assert.ok((await texts("pre"))[0] === lines.replaceAll("\x1b[31m", "").replaceAll("\x1b[0m", ""));
});

test("a narrow table does not split a number", async () => {
  await draw("reply", await reply(`|a|b|c|d|\n|-|-|-|-|\n|1,234,567.89|2026-01-05|12 345 678|${"some long words ".repeat(20)}|`));
  const lineCounts = await shown.locator("tr:not(.head) td").evaluateAll((cells) =>
    cells.map((cell) => {
      const range = document.createRange();
      range.selectNodeContents(cell);
      return range.getClientRects().length;
    }),
  );
  assert.deepEqual(lineCounts.slice(0, 3), [1, 1, 1]);
  assert.ok(lineCounts[3] > 1);
});

test("an empty result is a result", async () => {
  for (const [result, expected] of [[[], "[]"], [{}, "{}"], [null, "null"], ["", '""'], [0, "0"], [false, "false"]]) {
    assert.equal(await draw("result", await ending({ result })), `RESULT\n${expected}`);
  }
  assert.match(await draw("result", await ending({})), /No output was recorded/);
  assert.equal(await draw("result", await ending({ result: null, error: "no" })), "ERROR\nno");
});

test("a fence is taken only from around the whole output of an ACP tool", async () => {
  const [one, two] = ["```console\na\n```", "```\na\n```\nb\n```\nc\n```"];
  for (const [fields, expected] of [[{ result: one, acp: {} }, ["console", "a"]], [{ result: two, acp: {} }, [two]], [{ result: one }, [one]]]) {
    await draw("result", await ending(fields));
    assert.deepEqual(await texts(".info, pre"), expected);
  }
});

test("a confidence is a percentage only if it is from 0 to 1", async () => {
  for (const [confidence, expected] of [[0.85, "85%"], [0.29, "29%"], [0.999, "99.9%"], [0, "0%"], [85, "85 (as stated"], ["high", "high (as stated"]]) {
    const text = await draw("decision", await record({ event_type: "decision", data: { confidence } }));
    assert.equal(text.replace(/^CONFIDENCE\n+|;.*/g, ""), expected);
  }
});

test("content blocks and a model's calls are not escaped JSON", async () => {
  const said = 'say "hi"\nthen C:\\stop';
  const messages = [
    { role: "user", name: "asker", content: [{ type: "text", text: said }, { type: "image", source: { data: "AAAA" } }] },
    { role: "assistant", content: [{ type: "tool_use", id: "c1", name: "write", input: { text: said } }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "c1", content: [{ type: "text", text: said }] }] },
    { role: "user", parts: [{ text: "in parts" }] },
  ];
  const tool_calls = [{ function: { name: "edit", arguments: `{"id": 12345678901234567891, "text": ${JSON.stringify(said)}}` } }];
  const text = await draw("model", await record({ event_type: "llm_request", messages }, { event_type: "llm_response", tool_calls }));
  assert.equal(text.split(said).length - 1, 4, text);
  for (const kept of ["asker", "image", "calls write id: c1", "in parts", "calls edit", "12345678901234567891"]) assert.ok(text.includes(kept), kept);
  assert.match((await texts("details"))[0], /AAAA/);
});

test("nested arguments keep their line breaks and their types", async () => {
  await draw("given", await call({ arguments: { edits: [{ old: 'a "b"\nc', at: [1, 2] }], count: "5", limit: 5, name: "" } }));
  assert.deepEqual(await texts("dd"), ['- old:\n    a "b"\n    c\n  at: [1,2]', '"5"', "5", '""']);
});

test("a command's words keep their bounds", async () => {
  await draw("given", await call({ arguments: { command: ["sh", "-c", "echo 'a' b"] } }));
  assert.deepEqual(await texts(".command"), ["sh -c 'echo '\\''a'\\'' b'"]);
});

test("a terminal's colours are drawn wherever they are", async () => {
  const red = "\x1b[1;31mFAIL\x1b[0m ok\x1b[K";
  for (const [kind, views] of [["reply", await reply(red)], ["result", await ending({ result: red })], ["result", await ending({ result: { runs: [{ out: red }] } })]]) {
    assert.match(await draw(kind, views), /FAIL ok$/);
    assert.deepEqual(await texts(".ansi.red.bold"), ["FAIL"]);
  }
  await draw("result", await ending({ result: "\x1b[38;5;31m1%\r2%\x1b[8m secret\b \x1b]8;;file:///a\x1b\\a\x1b]8;;\x1b\\" }));
  assert.deepEqual(await texts("pre, .ansi"), ["1%\n2% secret␈ (file:///a) a"]);
});

test("a diff shows a change at any column, and in a control character", async () => {
  const long = "x".repeat(5000);
  await draw("given", await edit(`${long}1${long}`, `${long}\x1b[0m${long}`));
  assert.deepEqual(await texts("mark"), ["1", "␛[0m"]);
  assert.deepEqual(await texts(".number"), []);
  await shown.locator(".minus button").first().click();
  await shown.locator(".minus button").click();
  assert.deepEqual(await texts(".minus .code"), [`${long}1${long}`]);
});

test("a diff says when only line endings changed", async () => {
  assert.match(await draw("given", await edit("a\r\n", "a\n")), /Only line endings changed/);
  assert.deepEqual(await texts("mark"), ["CRLF", "LF"]);
  assert.doesNotMatch(await draw("given", await edit("a\r\n", "b\n")), /Only line endings/);
});
