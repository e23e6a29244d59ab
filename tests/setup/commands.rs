//! The arguments of `setup`, and what `doctor` reports.

use crate::home::{GEMINI, Home, JETBRAINS, ZED};
use crate::support::{ACPSCOPE, Sink, bare, run};

#[test]
fn nothing_is_exported_unless_asked() {
    let home = Home::with(ZED, GEMINI);
    let sink = Sink::start();
    for (arguments, written) in [
        (&["--", "--max-repeats", "3"][..], "--tape --no-export --max-repeats 3".into()),
        (&["--", "--tape-dir=/tapes", "--no-export"], "--tape-dir=/tapes --no-export".into()),
        (&["--export"], "--tape".into()),
        (&["--", "--otlp-endpoint", &sink.url], format!("--tape --otlp-endpoint {}", sink.url)),
    ] {
        home.setup(arguments).expect(0, &[&format!("--by-setup {written} -- gemini"), "Add --yes"]);
    }
}

#[test]
fn what_would_stop_the_agent_is_refused() {
    let home = Home::with(ZED, GEMINI);
    for (arguments, problem) in [
        (&["--", "--max-cots", "5"][..], "--max-cots"),
        (&["--", "--max-cost", "five"], "not a number of dollars"),
        (&["--", "--max-cost"], "--max-cost"),
        (&["--", "gemini"], "'gemini' is not a wrapping option"),
        (&["--", "--tape", "--"], "'--' is not a wrapping option"),
        (&["--", "--tape-dir", "tapes"], "full path"),
        (&["--", "--otlp-file=/dev/stdout"], "full path"),
        (&["--", "--max-cost", "5", "--prices", "$HOME/none.json"], "--prices $HOME/none.json"),
        (&["--snapshots"], "go after `--`"),
        (&["--undo", "--", "--snapshots"], "take no wrapping options"),
        (&["--editor", "ed"], "not one of zed, jetbrains, vscode, acpx, neovim, emacs"),
        (&["--agent", "g", "--agent", "h"], "no agent is named 'h'"),
    ] {
        home.setup(&[&["--yes"], arguments].concat()).expect(2, &[problem]);
        assert_eq!(home.read(ZED), GEMINI);
    }
    home.run(home.setup_command(&["--yes"]).env_remove("HOME")).expect(2, &["home folder is not set"]);
}

#[test]
fn doctor_says_what_is_wrapped_and_what_is_missing() {
    let home = Home::with(
        ZED,
        r#"{"agent_servers": {"here": {"command": "/bin/sh"}, "lost": {"command": "lost"}, "mine": {"command": "/gone/acpscope"},
            "own-path": {"command": "sh", "env": {"PATH": "/bin"}}, "relative": {"command": "./agent"}, "store": {"type": "registry"},
            "line": {"command": "/bin/sh -c agent"}, "pattern": {"command": "/opt/*/agent"}}}"#,
    );
    home.setup(&["--yes", "--agent", "here", "--agent", "lost"]).expect(0, &[]);
    home.write(JETBRAINS, "{");
    let sink = Sink::start();
    let said = home.run(home.command("bin/acpscope").arg("doctor").args(sink.options()));
    said.expect(
        0,
        &["
Zed: $HOME/.config/zed/settings.json
  here      wrapped          its command exists
  lost      wrapped          missing: lost is not on this PATH
  mine      wrapped by hand  missing: there is no program at /gone/acpscope
  own-path  not wrapped      its command exists
  relative  not wrapped      its command depends on the project or the shell, and was not checked
  store     not wrapped      the editor finds its command
  line      not wrapped      its command depends on the project or the shell, and was not checked
  pattern   not wrapped      its command depends on the project or the shell, and was not checked
JetBrains: $HOME/.jetbrains/acp.json
  Its agents are unknown, because it is not valid JSON"],
    );
    assert!(said.text.lines().last().unwrap().starts_with("ok: "));
}

#[test]
fn doctor_takes_a_line_that_setup_wrote() {
    let home = Home::new();
    let line = ["--by-setup", "--tape", "--no-export", "--max-cost", "5", "--", "gemini", "--acp"];
    home.run(home.command("bin/acpscope").arg("doctor").args(line)).expect(1, &["need no collector", "is off"]);
}

#[test]
fn doctor_alone_says_how_to_see_the_editors() {
    let home = Home::new();
    assert_eq!(run(bare("cp").arg(ACPSCOPE).arg(home.path("acpscope")), b"").code, Some(0));
    let said = home.run(home.command("acpscope").env("PATH", "").args(["doctor", "--no-export"]));
    said.expect(1, &["install acpscope-debugger beside acpscope"]);
}
