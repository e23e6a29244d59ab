//! Each editor's forms of entry, and files as people save them.

use crate::home::{ACPX, CASE, Case, GEMINI, GEMINI_WRAPPED, Home, JETBRAINS, VS_CODE, ZED, check};

fn check_all<const N: usize>(cases: [Case; N]) {
    for case in cases {
        check(&Home::new(), case);
    }
}

#[test]
fn every_other_byte_stays() {
    check_all([
        Case {
            before: GEMINI,
            wrapped: Some(GEMINI_WRAPPED),
            says: &[
                "wrap    g\n",
                "- gemini --acp\n",
                "+ $HOME/bin/acpscope --by-setup --tape --no-export -- gemini --acp",
            ],
            ..CASE
        },
        Case {
            before: r#"// Zed's settings
{
  "theme": "é", "theme": "twice, and none of our business",
  "agent_servers": {
    /* mine */ "gemini": {
      "type": "custom",
      "command": "\/opt\/gem\u0069ni", // pinned
      "args": [ // in order
        "--acp", // first
        "--api-key", "CANARY-in-args-0123456789",
        "--note=CANARY-from-env-0123456789",
      ],
      "env": { "GEMINI_API_KEY": "CANARY-from-env-0123456789", "PLAIN": "CANARY" },
      "default_mode": "plan",
    },
  },
}
"#,
            wrapped: Some(
                r#"// Zed's settings
{
  "theme": "é", "theme": "twice, and none of our business",
  "agent_servers": {
    /* mine */ "gemini": {
      "type": "custom",
      "command": "$HOME/bin/acpscope", // pinned
      "args": [ // in order
        "--by-setup",
        "--tape",
        "--no-export",
        "--",
        "\/opt\/gem\u0069ni",
        "--acp", // first
        "--api-key", "CANARY-in-args-0123456789",
        "--note=CANARY-from-env-0123456789",
      ],
      "env": { "GEMINI_API_KEY": "CANARY-from-env-0123456789", "PLAIN": "CANARY" },
      "default_mode": "plan",
    },
  },
}
"#,
            ),
            ..CASE
        },
        Case {
            file: JETBRAINS,
            before: "\u{feff}{\r\n\t\"agent_servers\": {\r\n\t\t\"a\": {\r\n\t\t\t\"command\": \"/opt/my agent\"\r\n\t\t}\r\n\t}\r\n}",
            wrapped: Some(
                "\u{feff}{\r\n\t\"agent_servers\": {\r\n\t\t\"a\": {\r\n\t\t\t\"command\": \"$HOME/bin/acpscope\",\r\n\t\t\t\
                 \"args\": [\"--by-setup=no-args\", \"--tape\", \"--no-export\", \"--\", \"/opt/my agent\"]\r\n\t\t}\r\n\t}\r\n}",
            ),
            ..CASE
        },
        Case {
            file: VS_CODE,
            before: r#"{"acp.agents": {"Mine": {"args": [], "command": "a"}, "Claude Code": {"command": "npx"}, "OpenCode": {"env": {}}}}"#,
            wrapped: Some(
                r#"{"acp.agents": {"Mine": {"args": ["--by-setup", "--tape", "--no-export", "--", "a"], "command": "$HOME/bin/acpscope"}, "Claude Code": {"command": "npx"}, "OpenCode": {"env": {}}}}"#,
            ),
            says: &["Claude Code: it takes its `args` from the extension", "OpenCode: it has no `command`", "sync"],
            ..CASE
        },
    ]);
}

#[test]
fn a_file_that_is_not_understood_is_named_and_left_alone() {
    let bad = |before, says| Case { before, says, status: 1, ..CASE };
    let deep = format!("{{\"a\": {}", "[".repeat(100_000));
    check_all([
        bad(
            "{\n\"agent_servers\": {\"g\": {\"command\": \"a\"}",
            &["$HOME/.config/zed/settings.json", "not valid JSON"],
        ),
        bad("{\"a\": \"CANARY\"\n\"agent_servers\": {\"g\": {\"command\": \"a\"}}}", &["not valid JSON", "line 1"]),
        bad(r#"{"agent_servers": {}, "agent_servers": {"g": {"command": "a"}}}"#, &["\"agent_servers\" twice"]),
        bad(r#"{"agent_servers": {"g": {"command": "a"}, "g": {"command": "b"}}}"#, &["\"g\" twice"]),
        bad(r#"{"agent_servers": {"g": {"command": "a", "command": "b"}}}"#, &["\"command\" twice"]),
        bad(r#"{"agent_servers": []}"#, &["is not an object"]),
        bad("[]", &["does not hold a JSON object"]),
        bad(&deep, &["depth"]),
    ]);
}

#[test]
fn with_no_agent_it_says_where_it_looked() {
    let says = &["No agent was found", "$HOME/.config/zed/settings.json", "$HOME/bin/acpscope --tape --no-export --\n"];
    check_all(["", "\u{feff}\r\n", "// nothing\n", "{}", r#"{"agent_servers": null}"#].map(|before| Case {
        before,
        says,
        ..CASE
    }));
}

#[test]
fn zeds_other_forms() {
    check_all([
        Case {
            before: r#"{"agent_servers": {"a": {"type": "custom", "command": "~/agent"}}}"#,
            wrapped: Some(
                r#"{"agent_servers": {"a": {"type": "custom", "command": "$HOME/bin/acpscope", "args": ["--by-setup=no-args,tilde", "--tape", "--no-export", "--", "$HOME/agent"]}}}"#,
            ),
            ..CASE
        },
        Case {
            before: r#"{"agent_servers": {"claude": {"env": {}}, "e": {"type": "extension"}, "s": {"command": "npx agent"},
                "v": {"command": "$BIN/agent", "args": ["a"]}, "n": {"command": {"path": "a"}}, "x": {"command": "a", "args": [1]},
                "\u001b[2J": {"command": ""}, "r": {"type": "registry"}, "off": null,
                "glob": {"command": "~/.nvm/*/bin/agent"}, "log": {"command": "agent>log", "args": []}}}"#,
            says: &[
                "claude: it is in an older form",
                "e: its type is `extension`",
                "s: its `command` needs a shell",
                "v: its `command` needs a shell",
                "glob: its `command` needs a shell",
                "log: its `command` needs a shell",
                "n: its `command` is not a string",
                "x: its `args` is not a list of strings",
                "␛[2J: its command is empty",
                "r: Zed's copy of the registry does not list it",
            ],
            ..CASE
        },
    ]);
}

#[test]
fn an_entry_with_a_home_of_its_own_is_told_where_tapes_go() {
    let home = Home::with(ZED, r#"{"agent_servers": {"a": {"command": "a", "env": {"HOME": "/second"}}}}"#);
    home.setup(&[]).expect(0, &["Its `env` sets HOME, so `acpscope show` may not find its tapes"]);
    assert!(!home.setup(&["--", "--tape-dir", "/tapes"]).text.contains("may not find"));
}

#[test]
fn acpxs_three_forms() {
    check_all([
        Case {
            file: ACPX,
            before: r#"{"auth": {"k": "CANARY"}, "agents": {"a": {"argv": ["gemini", "--acp"]}, "b": {"command": "b", "args": []}, "c": {"command": "node \"my agent.js\" -- x"}}}"#,
            wrapped: Some(
                r#"{"auth": {"k": "CANARY"}, "agents": {"a": {"argv": ["$HOME/bin/acpscope", "--by-setup", "--tape", "--no-export", "--", "gemini", "--acp"]}, "b": {"command": "$HOME/bin/acpscope", "args": ["--by-setup", "--tape", "--no-export", "--", "b"]}, "c": {"command": "$HOME/bin/acpscope --by-setup --tape --no-export -- node \"my agent.js\" -- x"}}}"#,
            ),
            says: &["acpx no longer limits its start-up time", "earlier sessions"],
            ..CASE
        },
        Case {
            file: ACPX,
            before: r#"{"agents": {"q": {"argv": ["/opt/qodercli", "--acp"]}, "u": {"command": "a 'b"}, "e": {"argv": []}}}"#,
            says: &[
                "q: acpx passes on its allowed tools only",
                "u: its `command` has a quote",
                "e: its command is empty",
            ],
            ..CASE
        },
        Case {
            file: "project/.acpxrc.json",
            before: r#"{"agents": {"a": {"argv": ["a"]}}}"#,
            says: &["$HOME/project/.acpxrc.json", "often committed", "--project"],
            ..CASE
        },
    ]);
}

#[test]
fn what_the_user_wrapped_is_theirs() {
    for command in [
        r#""acpscope", "args": ["--tape", "--", "gemini"]"#,
        r#""/gone/acpscope", "args": ["gemini"]"#,
        r#""C:\\My Tools\\AcpScope.exe", "args": ["gemini"]"#,
        r#""uvx", "args": ["acpscope@0.1.0", "gemini"]"#,
        r#""sh", "args": ["-c", "cd /x && exec acpscope --tape gemini"]"#,
        r#""nice", "args": ["acpscope", "--", "gemini"]"#,
    ] {
        let before = format!(r#"{{"agent_servers": {{"g": {{"command": {command}}}}}}}"#);
        check(&Home::new(), Case { before: &before, says: &["g: you wrapped it yourself"], ..CASE });
    }
    let folder = |text: &str| text.replace(r#""--acp""#, r#""--cwd", "/src/acpscope""#);
    check(&Home::new(), Case { before: &folder(GEMINI), wrapped: Some(&folder(GEMINI_WRAPPED)), ..CASE });
}
