//! What happens between one run and the next.

use crate::home::{ACPX, GEMINI, GEMINI_WRAPPED, Home, SAVED_COPIES, ZED};

struct Edit<'a> {
    old: &'a str,
    new: &'a str,
}

#[test]
fn undo_takes_only_our_part_of_an_edited_entry() {
    let edit = |old, new| Edit { old, new };
    for (edit, undone) in [
        (edit(r#""--tape""#, r#""--tape", "--max-cost", "5""#), r#""command": "gemini", "args": ["--acp"]"#),
        (edit(r#""--by-setup""#, r#""--max-cost=5", "--by-setup""#), r#""command": "gemini", "args": ["--acp"]"#),
        (edit(r#""--acp""#, r#""--acp", "--", "x""#), r#""command": "gemini", "args": ["--acp", "--", "x"]"#),
        (edit(r#""gemini""#, r#""qwen""#), r#""command": "qwen", "args": ["--acp"]"#),
        (edit(r#""--tape", "#, "\"--tape\", // why\n"), "\"command\": \"gemini\", \"args\": [ // why\n\"--acp\"]"),
    ] {
        let home = Home::with(ZED, GEMINI);
        home.setup(&["--yes"]).expect(0, &["Changed $HOME/.config/zed/settings.json."]);
        home.edit(ZED, edit.old, edit.new);
        home.setup(&["--yes"]).expect(0, &["nothing to change"]);
        home.setup(&["--undo", "--yes"]).expect(0, &["unwrap  g"]);
        assert_eq!(home.read(ZED), format!(r#"{{"agent_servers": {{"g": {{{undone}}}}}}}"#));
    }
}

#[test]
fn an_agent_added_later_is_wrapped_and_given_back() {
    let home = Home::with(ZED, GEMINI);
    let (old, new) = (r#"{"g""#, r#"{"new": {"command": "new"}, "g""#);
    home.setup(&["--yes"]);
    home.edit(ZED, old, new);
    home.setup(&["--yes"]).expect(0, &["wrap    new", "g: it is wrapped already"]);
    assert_eq!(home.read(ZED).matches("--by-setup").count(), 2);
    home.setup(&["--undo", "--yes"]).expect(0, &[]);
    assert_eq!(home.read(ZED), GEMINI.replace(old, new));
    assert_eq!(home.path(SAVED_COPIES).read_dir().unwrap().count(), 0);
}

#[test]
fn new_options_replace_the_old_in_every_form() {
    let acpx = r#"{"agents": {"a": {"argv": ["a"]}, "c": {"command": "c  'x y'"}}}"#;
    let home = Home::with(ZED, GEMINI);
    home.write(ACPX, acpx);
    home.setup(&["--yes", "--", "--max-cost", "5"]).expect(0, &[]);
    home.setup(&["--yes", "--", "--snapshots", "--notify", "say \"it's -- done\""])
        .expect(0, &["update  g", "update  c"]);
    home.setup(&["--yes"]).expect(0, &["nothing to change"]);
    let options = r#""--no-export", "--snapshots", "--notify", "say \"it's -- done\"""#;
    assert_eq!(home.read(ZED), GEMINI_WRAPPED.replace(r#""--no-export""#, options));
    assert_eq!(
        home.read(ACPX),
        format!(
            r#"{{"agents": {{"a": {{"argv": ["$HOME/bin/acpscope", "--by-setup", "--tape", {options}, "--", "a"]}}, "c": {{"command": "$HOME/bin/acpscope --by-setup --tape --no-export --snapshots --notify 'say \"it'\\''s -- done\"' -- c  'x y'"}}}}}}"#
        )
    );
    home.setup(&["--yes", "--"]).expect(0, &["update  g"]);
    assert_eq!(home.read(ZED), GEMINI_WRAPPED);
    home.setup(&["--undo", "--yes"]).expect(0, &[]);
    assert_eq!([home.read(ZED), home.read(ACPX)], [GEMINI, acpx]);
}

#[test]
fn turning_export_on_keeps_the_guards() {
    let home = Home::with(ZED, GEMINI);
    home.setup(&["--yes", "--", "--max-cost", "5"]).expect(0, &[]);
    home.setup(&["--yes", "--export"]).expect(0, &["update  g"]);
    assert_eq!(home.read(ZED), GEMINI_WRAPPED.replace(r#""--no-export""#, r#""--max-cost", "5""#));
}

#[test]
fn comments_among_our_words_outlive_them() {
    let home = Home::with(ZED, "{\"agent_servers\": {\"g\": {\"command\": \"a\"}}}\r\n");
    home.setup(&["--yes"]).expect(0, &[]);
    home.edit(ZED, r#""a"]"#, "\"a\" /* one */ // \"--two\"\r\n]");
    home.setup(&["--undo", "--yes"]).expect(0, &[]);
    assert_eq!(home.read(ZED), "{\"agent_servers\": {\"g\": {\"command\": \"a\"/* one */// \"--two\"\r\n}}}\r\n");
}

#[test]
fn a_wrapped_entry_that_the_user_broke_is_not_called_unwrapped() {
    let home = Home::with(ZED, &GEMINI_WRAPPED.replace(r#""--tape""#, r#""--max-cost", 5"#));
    home.setup(&["--undo", "--yes"]).expect(0, &["g: its `args` is not a list of strings"]);
    home.setup(&["--status"]).expect(0, &["g  unknown", "was not checked, because its `args` is not a list"]);
}

#[test]
fn editors_and_agents_can_be_chosen() {
    let project = "project/.acpxrc.json";
    let two = r#"{"agents": {"a": {"argv": ["a"]}, "b": {"argv": ["b"]}}}"#;
    let home = Home::with(ZED, GEMINI);
    home.write(ACPX, two);
    home.write(project, two);
    for (arguments, wrapped) in [
        (&["--editor", "zed"][..], [1, 0, 0]),
        (&["--agent", "a"], [1, 1, 0]),
        (&["--editor", "acpx", "--project"], [1, 2, 2]),
        (&["--undo", "--agent", "b"], [1, 1, 1]),
        (&["--undo", "--editor", "acpx"], [1, 0, 0]),
    ] {
        home.setup(&[&["--yes"], arguments].concat()).expect(0, &[]);
        assert_eq!([ZED, ACPX, project].map(|file| home.read(file).matches("--by-setup").count()), wrapped);
    }
    assert_eq!([home.read(ACPX), home.read(project)], [two, two]);
}
