//! Agents that Zed and JetBrains install from the registry. Each program here prints how it was started.

use crate::home::{CASE, Case, Home, JETBRAINS, SAVED_COPIES, ZED, check};
use serde_json::{Value, json};
use std::fs;

const IS_MAC: bool = cfg!(target_os = "macos");
const ZED_DATA: &str = if IS_MAC { "Library/Application Support/Zed" } else { ".local/share/zed" };
const JETBRAINS_DATA: &str = if IS_MAC { "Library/Application Support/JetBrains" } else { ".local/share/JetBrains" };
const JETBRAINS_CACHE: &str = if IS_MAC { "Library/Caches/JetBrains" } else { ".cache/JetBrains" };

const TELL: &str = r#"echo "$0 $* A=$A B=$B PATH=$PATH""#;

fn listing(id: &str, version: &str) -> Value {
    let (args, env) = (json!(["acp"]), json!({"A": "registry", "B": "registry"}));
    let binary = |cmd: &str| json!({"binary": {acpscope::platform::registry_platform(): {"cmd": cmd, "args": args}}});
    let distribution = match id {
        "claude-acp" => json!({"npx": {"package": format!("@x/claude@{version}"), "args": args, "env": env}}),
        "python" => json!({"uvx": {"package": format!("python-agent=={version}"), "args": args}}),
        "moving" => binary(&format!("./moving-{version}/moving")),
        _ => binary("./bin/native"),
    };
    json!({"id": id, "name": id.to_uppercase(), "version": version, "distribution": distribution})
}

fn list_in_zed(home: &Home, version: &str) {
    let mut agents = Vec::from(["claude-acp", "python", "moving", "native"].map(|id| listing(id, version)));
    agents.push(json!({"id": "of a newer form"}));
    home.write(&format!("{ZED_DATA}/external_agents/registry/registry.json"), &json!({"agents": agents}).to_string());
}

fn list_in_jetbrains(home: &Home, ids: &[&str], version: &str) {
    let agents =
        Value::from_iter(ids.iter().map(|id| (format!("acp.registry.{id}"), json!({"agent": listing(id, version)}))));
    home.write(&format!("{JETBRAINS_DATA}/acp-agents/installed.json"), &json!({"agents": agents}).to_string());
}

fn install_claude(home: &Home, folder: &str, version: &str) {
    let package = json!({"version": version, "bin": {"other": "other.js", "claude": "index.js"}});
    home.write(&format!("{folder}/node_modules/@x/claude/package.json"), &package.to_string());
    home.write(&format!("{folder}/node_modules/@x/claude/index.js"), "");
}

fn zed_with_claude() -> Home {
    let home = Home::new();
    list_in_zed(&home, "1.0.0");
    install_claude(&home, &format!("{ZED_DATA}/external_agents/registry/npx/claude-acp"), "1.0.0");
    home.write_program(&format!("{ZED_DATA}/node/node-v22.5.1-os/bin/node"), TELL);
    home
}

fn zed_entry(id: &str) -> String {
    format!(r#"{{"agent_servers": {{"{id}": {{"type": "registry", "env": {{"B": "user"}}}}}}}}"#)
}

#[test]
fn a_zed_entry_keeps_its_key_and_gets_its_type_back() {
    let before = r#"{"agent_servers": {"claude-acp": {
    "default_mode": "plan",
    "type": "registry",
    "env": {"TOKEN": "CANARY"}
}}}"#;
    let wrapped = format!(
        r#"{{"agent_servers": {{"claude-acp": {{
    "default_mode": "plan",
    "type": "custom",
    "command": "$HOME/bin/acpscope",
    "args": ["--by-setup", "--tape", "--no-export", "--", "$HOME/bin/acpscope-debugger", "registry-agent", "zed", "$HOME/{ZED_DATA}", "claude-acp"],
    "env": {{"TOKEN": "CANARY"}}
}}}}}}"#
    );
    let home = zed_with_claude();
    check(&home, Case { before, wrapped: Some(&wrapped), says: &["no icon", "stops updating it"], ..CASE });

    home.write(ZED, &wrapped.replace(r#""--tape""#, r#""--tape", "--max-cost", "5""#).replace("plan", "ask"));
    home.setup(&["--undo", "--yes"]).expect(0, &[]);
    assert_eq!(home.read(ZED), before.replace("plan", "ask"));
}

#[test]
fn what_cannot_be_started_safely_is_left() {
    let before = r#"{"agent_servers": {"python": {"type": "registry"}, "native": {"type": "registry"}, "moving": {"type": "registry"},
        "claude-acp": {"type": "registry", "env": {"ANTHROPIC_API_KEY": "CANARY"}}}}"#;
    let says = &[
        "python: its program is not among the editor's downloads",
        "native: its program is not among the editor's downloads; start it once",
        "moving: its program's path changes with each version",
        "claude-acp: its `env` sets ANTHROPIC_API_KEY, which Zed would override",
    ];
    let home = zed_with_claude();
    check(&home, Case { before, says, ..CASE });
    fs::remove_dir_all(home.path(ZED_DATA).join("node")).unwrap();
    check(&home, Case { before: &zed_entry("claude-acp"), says: &["it needs Node.js"], ..CASE });
    home.write(&format!("{ZED_DATA}/external_agents/registry/registry.json"), "{");
    home.setup(&["--yes"]).expect(1, &["registry.json: it is not valid JSON"]);
}

#[test]
fn a_node_agent_outlives_the_editors_node_and_its_own_download() {
    let home = zed_with_claude();
    home.write(ZED, &zed_entry("claude-acp"));
    home.setup(&["--yes"]).expect(0, &[]);
    let script = format!("$HOME/{ZED_DATA}/external_agents/registry/npx/claude-acp/node_modules/@x/claude/index.js");
    let check_start = |node: &str, start: &str| {
        let node = format!("$HOME/{ZED_DATA}/node/{node}/bin");
        let told = format!("{node}/{start} acp --login A=registry B=user PATH={node}:$HOME/bin\n");
        assert_eq!(home.start(ZED, "claude-acp", &["--login"]).text, told);
    };
    check_start("node-v22.5.1-os", &format!("node {script}"));

    fs::remove_dir_all(home.path(ZED_DATA).join("node")).unwrap();
    home.start(ZED, "claude-acp", &[]).expect(127, &["it needs Node.js", "acpscope setup --undo"]);
    home.setup(&["--status"]).expect(1, &["missing: it needs Node.js"]);
    for name in ["node", "npx"] {
        home.write_program(&format!("{ZED_DATA}/node/node-v24.1.0-os/bin/{name}"), TELL);
    }
    list_in_zed(&home, "2.0.0");
    check_start("node-v24.1.0-os", &format!("node {script}"));
    home.setup(&["--status"]).expect(0, &["the registry now has version 2.0.0"]);

    fs::remove_dir_all(home.path(ZED_DATA).join("external_agents/registry/npx")).unwrap();
    check_start("node-v24.1.0-os", "npx -y @x/claude@2.0.0");
}

#[test]
fn the_node_that_setup_saw_beats_a_projects_and_an_old_one_of_the_editors() {
    let home = zed_with_claude();
    let editors = home.path(ZED_DATA).join("node");
    fs::rename(editors.join("node-v22.5.1-os"), editors.join("node-v18.0.0-os")).unwrap();
    home.write(ZED, &zed_entry("claude-acp"));
    home.write_program("system/node", TELL);
    home.run(home.setup_command(&["--yes"]).env("PATH", home.expand("$HOME/bin:$HOME/system"))).expect(0, &[]);
    home.write_program("bin/node", TELL);
    home.start(ZED, "claude-acp", &[]).expect(0, &["$HOME/system/node ", "PATH=$HOME/bin\n"]);
    fs::remove_file(home.path("system/node")).unwrap();
    home.start(ZED, "claude-acp", &[]).expect(0, &["$HOME/bin/node "]);
}

#[test]
fn a_binary_agent_outlives_its_versions_folder() {
    let home = Home::with(ZED, &zed_entry("native"));
    list_in_zed(&home, "1.9.0");
    let program = |version: &str| format!("{ZED_DATA}/external_agents/registry/native/v_{version}_ab_cd/bin/native");
    home.write_program(&program("1.9.0"), TELL);
    home.setup(&["--yes"]).expect(0, &["wrap    native"]);
    home.start(ZED, "native", &[]).expect(0, &[&(program("1.9.0") + " acp")]);
    home.write_program(&program("1.10.0"), TELL);
    home.start(ZED, "native", &[]).expect(0, &[&program("1.10.0")]);
}

#[test]
fn jetbrains_gets_a_second_agent_that_follows_its_updates() {
    let home = Home::new();
    let cache = format!("{JETBRAINS_CACHE}/Idea2026.3/acp-agents");
    list_in_jetbrains(&home, &["claude-acp", "python", "native"], "1.0.0");
    install_claude(&home, &format!("{cache}/claude-acp/1.0.0"), "1.0.0");
    home.write_program(&format!("{cache}/.runtimes/node/24.0.0/bin/node"), TELL);
    let says = ["add     CLAUDE-ACP (acpscope)", "second agent", "PYTHON: it needs uvx", "NATIVE: its program is not"];
    home.setup(&["--yes"]).expect(0, &says);
    home.setup(&["--yes"]).expect(0, &["nothing to change"]);

    fs::remove_dir_all(home.path(&cache).join("claude-acp")).unwrap();
    install_claude(&home, &format!("{cache}/claude-acp/2.0.0"), "2.0.0");
    home.start(JETBRAINS, "CLAUDE-ACP (acpscope)", &[]).expect(0, &["/24.0.0/bin/node ", "/2.0.0/node_modules/"]);
    home.write_program("bin/uvx", TELL);
    home.setup(&["--yes", "--agent", "python"]).expect(0, &[]);
    home.start(JETBRAINS, "PYTHON (acpscope)", &[]).expect(0, &["$HOME/bin/uvx python-agent==1.0.0 acp"]);

    home.setup(&["--undo", "--yes"]).expect(0, &["remove  PYTHON (acpscope)"]);
    assert!(!home.path(JETBRAINS).exists());
}

#[test]
fn jetbrains_settings_come_back_whatever_they_held() {
    let home = Home::new();
    list_in_jetbrains(&home, &["python"], "1.0.0");
    home.write_program("bin/uvx", TELL);
    let entry = format!(
        r#""PYTHON (acpscope)": {{ "command": "$HOME/bin/acpscope", "args": ["--by-setup", "--tape", "--no-export", "--", "$HOME/bin/acpscope-debugger", "registry-agent", "--runtime=$HOME/bin", "jetbrains", "$HOME/{JETBRAINS_DATA}", "$HOME/{JETBRAINS_CACHE}", "python"] }}"#
    );
    let file = |agents: &str| format!("{{\n  \"agent_servers\": {{{agents}}}\n}}\n");
    let own = "\n    \"own\": {}";
    for (before, wrapped) in [
        (file(""), file(&format!("\n    {entry}\n  "))),
        (file(&format!("{own}, // mine\n  ")), file(&format!("{own},\n    {entry}, // mine\n  "))),
    ] {
        check(&home, Case { file: JETBRAINS, before: &before, wrapped: Some(&wrapped), ..CASE });
    }
    for before in ["", "// none", "{}", "{\"use_idea_mcp\": true}"] {
        home.write(JETBRAINS, before);
        home.setup(&["--yes"]).expect(0, &[]);
        assert!(home.read(JETBRAINS).contains(&entry));
        home.setup(&["--undo", "--yes"]).expect(0, &[]);
        assert_eq!(home.read(JETBRAINS), before);
    }

    home.setup(&["--yes"]).expect(0, &[]);
    fs::remove_dir_all(home.path(SAVED_COPIES)).unwrap();
    home.edit(JETBRAINS, r#"{ "command""#, r#"{ "env": {"A": "user"}, "command""#);
    home.setup(&["--undo", "--yes"]).expect(0, &["unwrap  PYTHON (acpscope)", "It still needs acpscope-debugger"]);
    home.start(JETBRAINS, "PYTHON (acpscope)", &[]).expect(0, &["uvx python-agent==1.0.0 acp A=user"]);
}

#[test]
fn a_file_that_setup_made_goes_with_its_last_agent_unless_the_user_has_moved_it() {
    let home = Home::new();
    list_in_jetbrains(&home, &["python", "claude-acp"], "1.0.0");
    for program in ["bin/uvx", "bin/node", "bin/npx"] {
        home.write_program(program, TELL);
    }
    home.setup(&["--yes"]).expect(0, &[]);
    for agent in ["python", "claude-acp"] {
        home.setup(&["--undo", "--yes", "--agent", agent]).expect(0, &["remove"]);
    }
    assert!(!home.path(JETBRAINS).exists());

    home.setup(&["--yes"]).expect(0, &[]);
    fs::rename(home.path(JETBRAINS), home.path("dotfile")).unwrap();
    std::os::unix::fs::symlink(home.path("dotfile"), home.path(JETBRAINS)).unwrap();
    home.setup(&["--undo", "--yes"]).expect(0, &[]);
    assert_eq!([home.read(JETBRAINS), home.read("dotfile")], ["{\n  \"agent_servers\": {}\n}\n"; 2]);
}
