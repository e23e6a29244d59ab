//! What `/view` makes of Markdown and of edits: nothing recorded is hidden or changed.

use crate::debugger::Debugger;
use serde_json::{Value, json};

/// The view of each event, given its own fields.
fn views(events: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let it = Debugger::start();
    let mut events = Vec::from_iter(events);
    for (nth, event) in events.iter_mut().enumerate() {
        event["id"] = json!(format!("e{nth}"));
        event["event_type"] = json!("tool_call");
    }
    it.session("s", json!(events));
    Vec::from_iter((0..events.len()).map(|nth| it.get(&format!("/api/sessions/s/traces/e{nth}/view"))))
}

/// A tree's text, with each element as `name{children}`.
fn outline(node: &Value) -> String {
    match node.as_array() {
        Some(node) => format!("{}{{{}}}", outline(&node[0]), String::from_iter(node[1..].iter().map(outline))),
        None => node.as_str().unwrap().into(),
    }
}

fn check_markdown(cases: &[(&str, &str)]) {
    let views = views(cases.iter().map(|(text, _)| json!({"content": text})));
    for ((text, expected), view) in cases.iter().zip(views) {
        assert_eq!(outline(&view["markdown"]["content"]), format!("div{{{expected}}}"), "{text}");
    }
}

#[test]
fn what_markdown_would_drop_or_rewrite_stays_as_written() {
    let texts = [
        "2*3*4 and 2**3**4 and 2***3***4",
        "a*(b+c)*d",
        "__init__.py, __name__ and _private_",
        "src/**/*.rs, **/a/** and *test*.py",
        "find -name \"*test*\"",
        "~a~ and a~~b~~c",
        "[//]: # (text)",
        "[a]: one\n[a]: two",
        "&amp; &lt; &#65; &nbsp;",
        r"C:\dir\_x\*.txt \\server\share \\\. a\\",
        r"\# first",
        "a <!-- comment --> <b onclick=x>b</b>",
        "[a](b \"title\") ![alt](c.png) <https://example.com> [d](e&amp;f)",
        ">= 5",
        ">>> 1 + 1",
        ">",
        "#",
        "> [a]: quoted",
        "- [a]: listed",
        "| a |\n|---|\n| 1 | extra |",
        "\u{1b}[31mred\u{1b}[0m",
    ];
    let paragraphs = texts.map(|text| format!("p{{{text}}}"));
    check_markdown(&Vec::from_iter(texts.into_iter().zip(paragraphs.iter().map(String::as_str))));
}

#[test]
fn plain_formatting_is_rendered_with_all_its_text() {
    check_markdown(&[
        ("**Note:** *a*, (***b***) ~~c~~.", "p{strong{Note:} em{a}, (em{strong{b}}) del{c}.}"),
        ("# Title\n\n> said\n\n---", "h4{Title}blockquote{p{said}}hr{}"),
        ("**__init__.py** `a*b*`", "p{strong{__init__.py} code{a*b*}}"),
        ("1. a\n1. b\n7. c", "ol{1li{marker{1.}a}li{marker{1.}b}li{marker{7.}c}}"),
        ("- [x] old\n+ new", "ul{li{marker{-}[x] old}}ul{li{marker{+}new}}"),
        ("- a\n  - b", "ul{li{marker{-}aul{li{marker{-}b}}}}"),
        ("```sh title=run\na &amp; \\*\n```", "pre{info{sh title=run}a &amp; \\*\n}"),
        ("<!-- comment -->", "pre{<!-- comment -->}"),
        ("make \\\n  all", "p{make \\br{}  all}"),
        ("a\r\nb\r\n\r\nc", "p{abr{}b}p{c}"),
        ("see [a]\n\n[a]: b 'c'\nend", "p{see [a]}p{[a]: b 'c'}p{end}"),
        ("|a|b|\n|-|-:|\n|**1**|2|", "table{thead{td{a}td{b}}tr{td{strong{1}}td{2}}}"),
    ]);
}

#[test]
fn no_mix_of_markup_loses_a_letter() {
    let parts = [
        "*", "**", "_", "~~", "`", "```", "\n", "\n\n", "\r\n", " ", "    ", "\t", "> ", "- ", "1. ", "# ", "[", "]",
        "]: ", "](", ")", "![", "<", ">", "<!--", "-->", "|", "\n|-|\n", "\\", "&", ";", "\"", "Ж", "Ж", "Ж", "Ж",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let texts = Vec::from_iter((0..4000).map(|_| String::from_iter((0..24).map(|_| random.choice(parts).unwrap()))));
    let messages = Vec::from_iter(texts.iter().map(|text| json!({"content": text})));
    let view = &views([json!({"messages": messages})])[0];
    for (nth, text) in texts.iter().enumerate() {
        let shown = outline(&view["markdown"]["messages"][nth]);
        for kept in ['Ж', '&', '!'] {
            assert_eq!(shown.matches(kept).count(), text.matches(kept).count(), "{text:?} gave {shown:?}");
        }
    }
}

/// Each line as `old,new sign text`, with changed pieces in brackets, and then its ending if that is shown.
fn lines(diff: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for line in diff["lines"].as_array().unwrap() {
        let [old, new] = [&line[1], &line[2]].map(|number| number.as_u64().map_or(String::new(), |it| it.to_string()));
        let mut text = format!("{old},{new} {}", line[0].as_str().unwrap());
        for (nth, piece) in line[3].as_array().unwrap().iter().map(outline).enumerate() {
            text += &if nth % 2 == 1 { format!("[{piece}]") } else { piece };
        }
        lines.push(text + &line[4].as_str().map_or(String::new(), |ending| format!(" <{ending}>")));
    }
    lines
}

fn check_diffs(only_line_endings: bool, cases: &[(Value, &[&str])]) {
    for ((event, expected), view) in cases.iter().zip(views(cases.iter().map(|(event, _)| event.clone()))) {
        assert_eq!(lines(&view["diffs"][0]), *expected, "{event}");
        assert_eq!(view["diffs"][0]["only_line_endings"], only_line_endings, "{event}");
    }
}

fn texts(old: &str, new: &str) -> Value {
    json!({"diffs": [{"path": "a", "old": old, "new": new}]})
}

fn patch(text: &str) -> Value {
    json!({"diffs": [{"path": "a", "patch": text}]})
}

#[test]
fn lines_are_numbered_truly_or_not_at_all() {
    let diff = json!({"path": "a", "old": "p\n", "new": "q\n"});
    let unnumbered: &[&str] = &[", -[p]", ", +[q]"];
    check_diffs(
        false,
        &[
            (texts("x\np\n", "x\nq\n"), &["1,1  x", "2, -[p]", ",2 +[q]"]),
            (json!({"diffs": [{"path": "a", "new": "q"}]}), &[",1 +q"]),
            (texts("p", "q"), &[", -p", ", +q"]),
            (json!({"arguments": {"old_string": "p\n", "new_string": "q\n"}}), unnumbered),
            (json!({"diffs": [diff], "arguments": {"changes": [{"oldString": "p\n"}]}}), unnumbered),
            (json!({"diffs": [diff], "arguments": {"unified_diff": "@@ -9 +9 @@\n-p\n+q\n"}}), unnumbered),
            (json!({"diffs": [diff, diff]}), unnumbered),
            (
                patch("--- a\n+++ a\n@@ -40,3 +50,2 @@ fn\n x\n\n--- sql comment\n@@ -90,0 +99 @@\n+++ y\n"),
                &[
                    ", @@@ -40,3 +50,2 @@ fn",
                    "40,50  x",
                    "41,51  ",
                    "42, --- sql comment",
                    ", @@@ -90,0 +99 @@",
                    ",99 +++ y",
                ],
            ),
            (patch("old mode 100644\n@@\n-p\n+q"), &[", @old mode 100644", ", @@@", ", -p", ", +q"]),
        ],
    );
}

#[test]
fn a_change_is_marked_at_any_column() {
    let long = "é".repeat(5000);
    let (old, new) = (format!("{long}1{long}"), format!("{long}2{long}"));
    let (removed, added) = (format!(", -{long}[1]{long}"), format!(", +{long}[2]{long}"));
    check_diffs(
        false,
        &[(texts(&old, &new), &[&removed, &added]), (patch(&format!("-{old}\n+{new}\n")), &[&removed, &added])],
    );
}

#[test]
fn a_change_of_line_endings_alone_is_said() {
    check_diffs(
        true,
        &[
            (texts("p\r\n", "p\n"), &["1, -p <CRLF>", ",1 +p <LF>"]),
            (texts("p\n", "p"), &["1, -p <LF>", ",1 +p <no newline>"]),
            (patch("-p\r\n+p\n"), &[", -p <CRLF>", ", +p <LF>"]),
            (patch("-p\n\\ No newline at end of file\n+p"), &[", -p <no newline>", ", +p <LF>"]),
        ],
    );
    check_diffs(
        false,
        &[
            (texts("p\n", "p\n"), &[]),
            (texts("p\n", "p\n\n"), &["1,1  p", ",2 +"]),
            (patch("-p\r\n-x\n+p\n+y\n"), &[", -p <CRLF>", ", -x", ", +p <LF>", ", +y"]),
        ],
    );
}
