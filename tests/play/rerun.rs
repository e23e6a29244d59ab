use crate::support::{ACPSCOPE, Finished, acpscope, run};
use crate::tapes::*;
use serde_json::{Value, json};
use std::path::Path;

/// Reruns `tape` against an agent that behaves as in `live`. Returns all that the agent was sent, and stderr.
#[track_caller]
fn check(tape: &[Line], live: &[Line], options: &[&str]) -> (Vec<Value>, String) {
    let (live, folder) = (write(live), tempfile::tempdir().unwrap());
    let options = [&["--tape-dir", folder.path().to_str().unwrap()], options].concat();
    let finished = rerun(tape, &options, &[ACPSCOPE, "replay", live.path().to_str().unwrap()]);
    assert_eq!(finished.code, Some(i32::from(finished.text().starts_with("The runs part"))), "{}", finished.stderr);
    (said_by(CLIENT, &only_file(folder.path())), finished.stderr)
}

fn rerun(tape: &[Line], options: &[&str], agent: &[&str]) -> Finished {
    run(acpscope().arg("rerun").arg(write(tape).path()).args(options).arg("--").args(agent), b"")
}

/// One turn, in which the agent makes these requests and gets these answers.
fn asking(exchanges: impl IntoIterator<Item = (Value, Value)>) -> Vec<Line> {
    let lines = exchanges.into_iter().flat_map(|(request, answer)| [(AGENT, request), (CLIENT, answer)]);
    opening_and([(CLIENT, prompt(2, "old", "go"))].into_iter().chain(lines).chain([(AGENT, stop(2, "end_turn"))]))
}

fn shell(id: i32, command: &str, option: &str) -> (Value, Value) {
    let input = json!({"command": command, "description": format!("wording {id}")});
    let call = json!({"toolCallId": format!("call-{id}"), "title": "Shell", "kind": "execute", "rawInput": input});
    (permission(id, "old", call), chosen(id, option))
}

#[test]
fn the_session_and_the_folder_are_this_runs() {
    let tape = opening_and([(CLIENT, prompt(2, "old", "read /old/project/a")), (AGENT, stop(2, "end_turn"))]);
    let mut live = opening_and([(CLIENT, prompt(2, "new", "read /old/project/a")), (AGENT, stop(2, "end_turn"))]);
    live[3].1 = result(1, json!({"sessionId": "new"}));
    let (sent, _) = check(&tape, &live, &[]);
    let folder = sent[1]["params"]["cwd"].as_str().unwrap();
    assert!(folder.contains("/acpscope-") && !Path::new(folder).exists(), "{folder}");
    assert_eq!(sent[2], prompt(2, "new", &format!("read {folder}/a")));
}

#[test]
fn permissions_go_by_what_is_asked() {
    let tape = asking([shell(0, "cat /old/project/a", "yes"), shell(1, "rm a", "no"), shell(2, "make", "always")]);
    let live = [
        shell(10, "rm a", "no"),
        shell(11, "rm b", "no"),
        shell(12, "make", "always"),
        shell(13, "cat /old/project/a", "yes"),
        shell(14, "cat /old/project/a", "no"),
    ];
    let (sent, stderr) = check(&tape, &asking(live.clone()), &[]);
    assert_eq!(sent[3..], live.map(|(_, answer)| answer));
    assert_eq!(stderr.matches("turn 1: refused session/request_permission (Shell)").count(), 2, "{stderr}");
}

#[test]
fn a_permission_with_only_an_id_goes_by_the_announced_call() {
    let announced = |command: &str| {
        let call = json!({"sessionUpdate": "tool_call", "toolCallId": "a", "rawInput": {"command": command}});
        let mut lines = asking([(permission(0, "old", json!({"toolCallId": "a"})), chosen(0, "yes"))]);
        lines.insert(5, (AGENT, update("old", call)));
        lines
    };
    assert_eq!(check(&announced("ls"), &announced("ls"), &[]).0[3], chosen(0, "yes"));
    assert_eq!(check(&announced("ls"), &announced("rm a"), &[]).0[3], chosen(0, "no"));
}

#[test]
fn the_status_says_whether_the_agent_behaved_the_same() {
    let status = |live: &str, options: &[&str]| {
        let mut command = acpscope();
        command
            .args(["rerun", "fixtures/real/claude-tools.jsonl"])
            .args(options)
            .args(["--", ACPSCOPE, "replay", live]);
        run(&mut command, b"").code
    };
    assert_eq!(status("fixtures/real/claude-tools.jsonl", &[]), Some(0));
    assert_eq!(status("fixtures/real/gemini-tools.jsonl", &[]), Some(1));
    assert_eq!(status("fixtures/real/gemini-tools.jsonl", &["--turns", "0"]), Some(0));
    assert_eq!(status("no such tape", &[]), Some(2));
}

#[test]
fn files_and_terminals_come_from_the_tape_and_nothing_is_done() {
    let folder = tempfile::tempdir().unwrap();
    let (write, touch) = ("fs/write_text_file", json!({"command": "touch", "args": ["/old/project/b"]}));
    let recorded = [
        (request(0, "fs/read_text_file", json!({"path": "/old/project/a"})), result(0, json!({"content": "text"}))),
        (request(1, write, json!({"path": "/old/project/a", "content": "new"})), result(1, json!({}))),
        (request(2, "terminal/create", touch), result(2, json!({"terminalId": "t"}))),
    ];
    let other = (request(3, write, json!({"path": "/old/project/a", "content": "other"})), result(3, json!({})));
    let live = asking(recorded.iter().cloned().chain([other]));
    let (sent, _) = check(&asking(recorded.clone()), &live, &["--cwd", folder.path().to_str().unwrap()]);
    assert_eq!(sent[3..6], recorded.map(|(_, answer)| answer));
    assert_eq!(sent[6]["error"]["code"], -32603);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn no_placeholder_and_no_logout_is_sent() {
    let plain = json!({"name": "plain", "command": "serve", "args": [], "env": []});
    let secret =
        json!({"name": "secret", "command": "serve", "args": [], "env": [{"name": "KEY", "value": "hunter2"}]});
    let mut tape = opening_and([
        (CLIENT, request(2, "authenticate", json!({"methodId": "key", "_meta": {"apiKey": "hunter2"}}))),
        (AGENT, result(2, json!({}))),
        (CLIENT, request(3, "logout", json!({}))),
        (AGENT, result(3, json!({}))),
    ]);
    tape[0].1["params"]["_meta"] = json!({"proxy": {"headers": {"key": "hunter2"}}});
    tape[2].1["params"]["mcpServers"] = json!([secret, plain]);
    let (sent, _) = check(&tape, &tape, &[]);
    assert_eq!((sent.len(), sent[0]["params"].get("_meta")), (2, None));
    assert_eq!(sent[1]["params"]["mcpServers"], json!([plain]));
}

#[test]
fn a_session_from_before_the_tape_is_not_touched() {
    let mut tape = opening_and([(CLIENT, request(2, "session/delete", json!({"sessionId": "other"})))]);
    tape[2].1 = request(1, "session/load", json!({"sessionId": "old", "cwd": "/old/project", "mcpServers": []}));
    let (sent, _) = check(&tape, &opening_and([]), &[]);
    assert_eq!(Vec::from_iter(sent.iter().map(|message| &message["method"])), ["initialize", "session/new"]);
}

#[test]
fn a_cancel_comes_before_the_answer_that_it_withdraws() {
    let withdrawn = result(0, json!({"outcome": {"outcome": "cancelled"}}));
    let mut tape = asking([(shell(0, "ls", "").0, withdrawn.clone())]);
    tape.insert(6, (CLIENT, cancel("old")));
    assert_eq!(check(&tape, &tape, &[]).0[3..], [cancel("old"), withdrawn]);
}

#[test]
fn turns_stops_early() {
    let tape = opening_and(
        [2, 3].into_iter().flat_map(|id| [(CLIENT, prompt(id, "old", "go")), (AGENT, stop(id, "end_turn"))]),
    );
    assert_eq!(check(&tape, &tape, &["--turns", "1"]).0[2..], [prompt(2, "old", "go")]);
}

#[test]
fn the_agent_does_not_start_in_the_recorded_folder() {
    let recorded = tempfile::tempdir().unwrap();
    let mut tape = opening_and([]);
    tape[2].1["params"]["cwd"] = json!(recorded.path());
    let (tape, mut command) = (write(&tape), acpscope());
    command.current_dir(&recorded).arg("rerun").arg(tape.path()).args(["--", "sh", "-c", "pwd >&2"]);
    let stderr = run(&mut command, b"").stderr;
    assert!(stderr.lines().any(|line| line.starts_with('/') && line.contains("/acpscope-")), "{stderr}");
}

#[test]
fn a_relative_command_survives_the_move_out_of_the_recorded_folder() {
    use std::{fs, os::unix::fs::symlink};
    let recorded = tempfile::tempdir().unwrap();
    let mut tape = opening_and([]);
    tape[2].1["params"]["cwd"] = json!(recorded.path());
    let tape = write(&tape);
    fs::create_dir(recorded.path().join("bin")).unwrap();
    symlink("/bin/sh", recorded.path().join("bin/shell")).unwrap();
    fs::write(recorded.path().join("settings"), "found").unwrap();
    let script =
        format!("echo $(cat \"${{1#--config=}}\") $2 $3 >&2; exec {ACPSCOPE} replay {}", tape.path().display());
    fs::write(recorded.path().join("agent.sh"), script).unwrap();
    for agent in [["sh", "agent.sh"], ["bin/shell", "./agent.sh"], ["shell", "agent.sh"]] {
        let mut command = acpscope();
        command.current_dir(&recorded).env("PATH", format!("bin:{}", std::env::var("PATH").unwrap()));
        command.arg("rerun").arg(tape.path()).arg("--").args(agent).args(["--config=settings", ".", "bin"]);
        let done = run(&mut command, b"");
        assert!(done.code == Some(0) && done.stderr.contains("found . bin\n"), "{agent:?}: {done:?}");
    }
}

#[test]
fn trouble_is_named_and_exits_2() {
    let refuse = r#"read l; echo '{"id":0,"error":{"code":1,"message":"no licence"}}'; read l"#;
    let cases: [(&[&str], &[&str], &str); 7] = [
        (&[], &["/no/such/agent"], "cannot run /no/such/agent"),
        (&[], &["sh", "-c", "exit 3"], "the agent left on the initialize at 0.0 s; its exit status was 3"),
        (&[], &["sh", "-c", refuse], "refused the initialize at 0.0 s: no licence"),
        (
            &["--timeout", "100ms"],
            &["sleep", "600"],
            "took over 100ms (--timeout) on the initialize at 0.0 s; its exit status was 143",
        ),
        (&["--timeout", "soon"], &["true"], "'soon' is not a duration"),
        (&["--cwd", "/no/such/folder"], &["true"], "cannot work in /no/such/folder"),
        (&[], &[], "the agent's command"),
    ];
    for (options, agent, expected) in cases {
        let finished = rerun(&opening_and([]), options, agent);
        assert!(finished.code == Some(2) && finished.stderr.contains(expected), "{agent:?}: {finished:?}");
    }
}
