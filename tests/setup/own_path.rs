//! The path to acpscope that is written.

use crate::home::{ACPX, GEMINI, GEMINI_WRAPPED, Home, ZED};
use crate::support::Running;
use std::fs;
use std::os::unix::fs::MetadataExt;

const COPY: &str = ".local/share/acpscope/bin";

#[test]
fn a_path_that_may_not_last_is_never_written() {
    for (folder, mark, is_on_path, lasts) in [
        (".cargo/bin", None, true, true),
        ("Downloads", None, false, false),
        ("uv/archive-v0/x/bin", Some("uv/CACHEDIR.TAG"), true, false),
        ("code/target/debug", Some("code/target/CACHEDIR.TAG"), true, false),
        ("code/.venv/bin", Some("code/.venv/pyvenv.cfg"), true, false),
        ("conda/envs/x/bin", Some("conda/envs/x/conda-meta/history"), true, false),
        (".pyenv/versions/3.13.1/bin", None, true, false),
        (".npm/_npx/1/node_modules/.bin", None, true, false),
        (".local/pipx/.cache/1/bin", None, true, false),
        ("tmp/x", None, true, false),
    ] {
        let home = Home::with(ZED, GEMINI);
        home.link_programs(folder);
        mark.inspect(|mark| home.write(mark, ""));
        let mut command = home.command(format!("{folder}/acpscope"));
        let said = home.run(command.arg("setup").env("PATH", home.path(if is_on_path { folder } else { "none" })));
        said.expect(0, &[&format!("+ $HOME/{}/acpscope --by-setup", if lasts { folder } else { COPY })]);
        assert_eq!(said.text.contains("will be copied"), !lasts);
        assert!(!home.path(COPY).exists());
    }
}

#[test]
fn the_copy_works_and_is_refreshed_under_a_running_agent() {
    let home = Home::with(ZED, r#"{"agent_servers": {"g": {"command": "/bin/echo", "args": ["hello"]}}}"#);
    let setup = || home.run(home.setup_command(&["--yes"]).env("PATH", ""));
    let [proxy, debugger] = ["acpscope", "acpscope-debugger"].map(|name| home.path(COPY).join(name));
    setup().expect(0, &["Copied acpscope"]);
    setup().expect(0, &["nothing to change"]);
    let started = home.start(ZED, "g", &[]);
    assert_eq!((started.status, &*started.text), (0, "hello\n"));
    assert_eq!(home.path(".local/state/acpscope/tapes").read_dir().unwrap().count(), 1);

    let mut agent = Running::start(home.command(&proxy).args(["--no-export", "--", "/bin/cat"]));
    let old_file = proxy.metadata().unwrap().ino();
    fs::write(&debugger, "an older build").unwrap();
    setup().expect(0, &["Copied acpscope"]);
    assert_ne!(proxy.metadata().unwrap().ino(), old_file);
    home.run(home.command(&debugger).args(["setup", "--yes"]).env("PATH", "")).expect(0, &["nothing to change"]);
    agent.send("still here\n");
    assert_eq!(agent.line(), "still here");
}

#[test]
fn a_path_that_is_gone_is_repaired() {
    let with_guard = GEMINI_WRAPPED.replace(r#""--tape""#, r#""--tape", "--max-cost", "5""#);
    let home = Home::with(ZED, &with_guard.replace("$HOME/bin", "$HOME/gone"));
    home.setup(&["--status"]).expect(1, &["missing: $HOME/gone/acpscope is gone; `acpscope setup` repairs"]);
    home.setup(&["--yes"]).expect(0, &["update  g"]);
    assert_eq!(home.read(ZED), with_guard);
}

#[test]
fn a_path_with_a_space_or_quote_is_quoted_for_each_reader() {
    let folder = r#"my "own\ bin"#;
    let home = Home::with(ACPX, r#"{"agents": {"line": {"command": "a"}, "split": {"command": "a", "args": []}}}"#);
    home.link_programs(folder);
    for plugin in [".local/share/nvim/lazy/avante.nvim/x", ".emacs.d/elpa/agent-shell-2026/x"] {
        home.write(plugin, "");
    }
    let said = home.run(home.setup_command(&["--yes"]).env("PATH", home.path(folder)));
    said.expect(
        0,
        &[
            "split: acpx refuses a `command` with a space",
            r#"command = "$HOME/my \"own\\ bin/acpscope","#,
            r#"args = { "--tape", "--no-export", "--tape-dir", "$HOME/.local/state/acpscope/tapes", "--", "claude-agent-acp" },"#,
            r#"'("$HOME/my \"own\\ bin/acpscope" "--tape" "--no-export" "--" "claude-agent-acp"))"#,
        ],
    );
    assert!(!said.text.contains("CodeCompanion"));
    assert!(home.read(ACPX).contains(r#""'$HOME/my \"own\\ bin/acpscope' --by-setup --tape --no-export -- a""#));
    home.setup(&["--editor", "neovim"]).expect(0, &[r#"commands = { default = { "$HOME/bin/acpscope", "--tape","#]);
}

#[test]
fn the_next_step_names_the_copy_since_acpscope_may_not_be_on_the_path() {
    let home = Home::with(ZED, GEMINI);
    home.link_programs("Downloads");
    let said = home.run(home.command("Downloads/acpscope").args(["setup", "--yes"]).env("PATH", home.path("none")));
    said.expect(0, &[&format!("then run `$HOME/{COPY}/acpscope show`")]);
}
