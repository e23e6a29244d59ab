//! Other tools' logs give the answers that a tape of the same traffic gives, and no more than they know.

use crate::script::save;
use crate::support::other_logs::*;
use crate::support::{Finished, acpscope, run};
use crate::{call, shown};
use acpscope::conversation::Conversation;
use acpscope::session::{Finding, Step, Turn, TurnCollector};
use acpscope::tape::Reader;
use serde_json::{Value, json};
use std::io::{BufReader, Cursor, Read};

const SAMPLES: [&str; 6] = [
    "zed-copy-all.json",
    "jetbrains-acp-transport.log",
    "acpx-format-json.ndjson",
    "acpx-session.stream.ndjson",
    "acp-devtools-export.json",
    "tee.log",
];
/// These need times, or the agent's exit.
const NOT_IN_EVERY_LOG: [&str; 8] = [
    "long_silence",
    "slow_tool",
    "slow_request",
    "long_wait_for_user",
    "cache_miss",
    "cancel_ignored",
    "unanswered_request",
    "agent_crashed",
];

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("fixtures/other-logs/{name}")).unwrap()
}

fn show(log: &str, flags: &[&str]) -> Finished {
    call(&[&["show", save(log.as_bytes()).path()], flags].concat())
}

fn json_of(log: &str) -> Value {
    shown(save(log.as_bytes()).path(), &[])
}

fn each(list: &Value, keys: &[&str]) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| keys.iter().map(|key| item[key].clone()).collect()).collect()
}

/// Read in this process, which is quicker for many logs because the prices are loaded once.
struct Reading {
    turns: Vec<Turn>,
    findings: Vec<Finding>,
}

fn read(text: &str) -> Reading {
    let mut reader = Reader::new(Box::new(Cursor::new(text.to_owned())), 1_790_000_000_000_000).unwrap();
    let collector = TurnCollector::new(reader.header.identity.clone());
    let mut conversation = Conversation::new(reader.header.reading(true), collector);
    while reader.next(|record, text| conversation.feed(record, text)).unwrap().is_some() {}
    conversation.close(0);
    let mut collector = conversation.into_listener();
    let turns = std::iter::from_fn(|| collector.remaining_turn()).filter(|turn| turn.number.is_some()).collect();
    Reading { turns, findings: collector.findings.finish() }
}

/// What does not depend on times.
fn answers(text: &str) -> Vec<String> {
    let (Reading { turns, findings }, mut lines) = (read(text), Vec::new());
    for turn in turns {
        lines.push(format!("{:?} {:?} {:?}", turn.usage(), turn.costs().dollars(), turn.files()));
        let steps = turn.steps.iter().filter(|step| step.model_call().is_none());
        lines.extend(steps.map(|step| format!("{} {} {} {}", step.depth, step.label(), step.status(), step.error)));
    }
    let findings = findings.iter().filter(|finding| !NOT_IN_EVERY_LOG.contains(&finding.kind));
    lines.extend(findings.map(|finding| format!("{} {:?} {:?}", finding.kind, finding.turn, finding.severity)));
    lines
}

#[test]
fn a_log_of_a_real_run_gives_the_answers_of_its_tape() {
    let real = ["claude-tools", "claude-error", "claude-load", "claude-subagent-sessions", "claude-v2-tools"];
    let real = real.into_iter().chain(["codex-reject-fail", "codex-auth", "gemini-tools", "qwen-tools"]);
    let planted = ["claude-bloat", "codex-bloat", "claude-loop", "codex-wreck", "claude-false-claim"];
    for name in real.map(|name| format!("real/{name}")).chain(planted.map(|name| format!("planted/{name}"))) {
        let expected = answers(&tape_text(&name));
        assert!(expected.len() > 3, "{name}");
        for (nth, write) in ALL.iter().enumerate() {
            assert_eq!(answers(&write(&traffic(&name))), expected, "{name} in format {nth}");
        }
    }
}

#[test]
fn each_sample_reads_the_same_however_it_was_saved() {
    for name in SAMPLES {
        let (clean, is_timed) = (sample(name), name.starts_with("jet") || name.contains("devtools"));
        let expected = json_of(&clean);
        assert_eq!(
            each(&expected["turns"], &["prompt", "duration_ms"]),
            [json!(["Run the tests.", is_timed.then_some(3000)])]
        );
        assert_eq!(each(&expected["findings"], &["kind"]), [json!(["tool_failed"])], "{name}");
        let mut variants = vec![format!("\u{feff}\r\n{}", clean.replace('\n', "\r\n\r\n")), clean.trim_end().into()];
        if !name.ends_with(".json") {
            variants.push(clean.clone() + &clean[..100]);
        }
        for variant in variants {
            assert_eq!(json_of(&variant), expected, "{name}");
        }
        let piped = run(acpscope().args(["show", "--json", "/dev/stdin"]), clean.as_bytes());
        assert_eq!(serde_json::from_str::<Value>(piped.text()).unwrap(), expected, "{name}");
    }
}

#[test]
fn noise_is_no_finding_and_a_damaged_message_is_named() {
    let clean = sample("tee.log");
    let noisy = format!("[acpx] agent starting\n{}", clean.replacen('\n', "\n{\"level\":\"info\"}\n", 1));
    assert_eq!(answers(&noisy), answers(&clean));
    let ide = sample("jetbrains-acp-transport.log");
    let with_others = ide.replace('\n', "\n2026-03-02 10:00:00,120 [ 5230] INFO - Other - x\n\tat a.b.C\n");
    assert_eq!(json_of(&with_others), json_of(&ide));
    let damaged = show(&clean.replace(r#"code 3."}}}}"#, ""), &[]);
    assert!(damaged.stderr.contains("damaged line 8;") && damaged.text().contains("Turn 1 · ok"), "{damaged:?}");
    let retyped = show(&ide.replace("9130]   FINE - AcpTransport - ", "9130]   FINE – AcpTransport – "), &[]);
    assert!(retyped.stderr.contains("damaged line 8;"), "{retyped:?}");
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    for (log, said) in [
        ("[1, 2]\n".to_owned(), "Zed's copied messages, JetBrains' acp-transport.log"),
        (r#"{"method":"GET","id":7}"#.into(), "not a tape"),
        (sample("zed-copy-all.json")[..900].into(), "this Zed log cannot be read: its JSON is damaged or cut short"),
        (format!("```json\n{}\n```\n", sample("zed-copy-all.json")), "other text around it: expected value at line 1"),
        (sample("acp-devtools-export.json").replacen(r#""version": 1"#, r#""version": 2"#, 1), "of version 2"),
        (
            format!("[{{\"_direction\":1}}{}]", "\n".repeat(2) + &(" 0,".repeat(999) + "\n").repeat(23_000)),
            "over the 64 MiB",
        ),
    ] {
        let done = show(&log, &[]);
        assert!(done.code == Some(2) && done.stdout.is_empty() && done.stderr.contains(said), "{done:?}");
    }
}

#[test]
fn a_log_of_one_endless_line_is_refused_at_its_limit() {
    struct PastTheLimit;
    impl Read for PastTheLimit {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            panic!("it read on")
        }
    }
    for start in [r#"[{"_direction":"incoming"},"#, r#"{"messages":[{"direction":"editor-to-agent"},"#] {
        let input = start.as_bytes().chain(std::io::repeat(b' ').take(65 << 20)).chain(PastTheLimit);
        let error = Reader::new(Box::new(BufReader::new(input)), 0).err().unwrap();
        assert!(error.to_string().contains("over the 64 MiB"), "{error}");
    }
}

#[test]
fn a_log_with_no_times_shows_none() {
    for (name, flags) in [("planted/claude-loop", &[][..]), ("real/qwen-tools", &["--markdown"])] {
        let log = save(zed(&traffic(name)).as_bytes());
        assert_no_time(&shown(log.path(), &[]));
        assert_no_duration(call(&[&["show", log.path()], flags].concat()).text());
    }
    let wire = call(&["show", "--wire", "fixtures/other-logs/zed-copy-all.json"]);
    assert_eq!(wire.text().lines().nth(1), Some("    #2 stderr sample-agent starting"));
    let diff = call(&["diff", "fixtures/other-logs/tee.log", "fixtures/other-logs/acp-devtools-export.json"]);
    assert!(diff.code == Some(0) && diff.text().contains("time        not reported         3.0 s\n"), "{diff:?}");
}

#[test]
fn secrets_are_replaced() {
    for write in ALL {
        let log = write(&traffic("cases/secrets"));
        assert!(log.contains("CANARY"));
        for flags in [&["--wire"][..], &["--json"], &[]] {
            let done = show(&log, flags);
            assert!(done.code == Some(0) && !done.text().contains("CANARY"), "{}", done.text());
        }
    }
}

#[test]
fn a_log_that_begins_or_ends_anywhere_blames_nobody() {
    let whole = traffic("real/claude-tools");
    for write in ALL {
        for cut in (1..whole.len() - 1).step_by(3) {
            for part in [&whole[..cut], &whole[cut..]] {
                let findings = read(&write(part)).findings;
                assert!(findings.is_empty(), "{findings:?} in {}", write(part));
            }
        }
    }
    let middle = whole.iter().position(|sent| sent.message["method"] == "session/request_permission").unwrap();
    let early = show(&jetbrains(&whole[..=middle]), &[]);
    assert!(
        early.text().contains("Turn 1 · unknown\n") && early.text().contains("The log does not say how"),
        "{early:?}"
    );
    let late = show(&zed(&whole[middle..]), &["--json"]);
    assert!(late.stderr.contains("begins in the middle"), "{late:?}");
    let turns = each(&serde_json::from_str::<Value>(late.text()).unwrap()["turns"], &["prompt", "outcome"]);
    assert_eq!(turns, [json!(["(this prompt is not in the log)", "ok"])]);
}

#[test]
fn one_side_says_so_and_gives_what_it_has() {
    for name in ["real/claude-tools", "real/claude-load"] {
        let tape = shown(&format!("fixtures/{name}.jsonl"), &[]);
        for (by_client, keys) in [(false, &["outcome", "usage"][..]), (true, &["prompt"])] {
            let done = show(&one_side(name, by_client), &["--json"]);
            let log: Value = serde_json::from_str(done.text()).unwrap();
            assert!(done.stderr.contains("has one side only"), "{done:?}");
            assert_eq!(
                (each(&log["turns"], keys), &log["findings"]),
                (each(&tape["turns"], keys), &json!([])),
                "{name}"
            );
        }
    }
}

fn tape_text(name: &str) -> String {
    std::fs::read_to_string(format!("fixtures/{name}.jsonl")).unwrap()
}

fn one_side(name: &str, by_client: bool) -> String {
    tee(&Vec::from_iter(traffic(name).into_iter().filter(|sent| sent.by_client == by_client)))
}

/// Each turn's outcome, tokens, cost and calls, and then the findings.
fn figures(text: &str) -> Vec<String> {
    let (Reading { turns, findings }, mut lines) = (read(text), Vec::new());
    for turn in turns {
        let calls = Vec::from_iter(turn.steps.iter().filter(|step| step.agent_tool_call().is_some()).map(Step::status));
        let outcome = turn.root().unwrap().status().replace("unfinished", "unknown");
        lines.push(format!("{outcome} {:?} {:?} {calls:?}", turn.usage(), turn.costs().dollars()));
    }
    let findings = findings.iter().filter(|finding| !NOT_IN_EVERY_LOG.contains(&finding.kind));
    lines.extend(findings.map(|finding| format!("{} {:?}", finding.kind, finding.turn)));
    lines
}

#[test]
fn the_agents_side_alone_gives_the_figures_of_its_tape() {
    let cancels = ["codex-cancel", "gemini-cancel", "opencode-cancel", "qwen-cancel", "vibe-cancel"];
    for name in cancels.into_iter().chain(["claude-load", "claude-subagent-sessions", "codex-error", "codex-v2-tools"])
    {
        let name = format!("real/{name}");
        assert_eq!(figures(&one_side(&name, false)), figures(&tape_text(&name)), "{name}");
    }
}

#[test]
fn the_clients_answers_alone_are_no_findings() {
    assert_eq!(json_of(&one_side("real/fastagent-clientio", true))["findings"], json!([]));
}

#[test]
fn a_log_that_begins_after_initialize_tells_the_agent_by_its_mark_or_says_that_it_cannot() {
    let from_prompt = |name: &str| {
        Vec::from_iter(traffic(name).into_iter().skip_while(|sent| sent.message["method"] != "session/prompt"))
    };
    let turns = |shown: &Value| each(&shown["turns"], &["outcome", "usage"]);
    for (name, agent) in [("claude-tools", "claude"), ("codex-error", "codex"), ("gemini-tools", "gemini")] {
        let name = format!("real/{name}");
        for write in ALL {
            let log = write(&from_prompt(&name));
            assert_eq!(json_of(&log)["agent"]["name"], format!("{agent} (inferred)"));
            assert_eq!(turns(&json_of(&log)), turns(&shown(&format!("fixtures/{name}.jsonl"), &[])), "{name}");
            assert_eq!(show(&log, &[]).stderr, "");
        }
    }
    // Vibe reports the session's running total, which is 13,000 here.
    assert_eq!(json_of(&tee(&from_prompt("real/vibe-load")))["turns"][0]["usage"]["input_tokens"], 5000);
    let unmarked = show(&tee(&from_prompt("real/opencode-tools")), &[]);
    assert!(unmarked.stderr.contains("does not say which agent spoke"), "{unmarked:?}");
}

fn sent(millis: u64, by_client: bool, mut message: Value) -> Sent {
    message["jsonrpc"] = json!("2.0");
    Sent { millis, by_client, message }
}

/// A connection up to its prompt, whose id is 2.
fn opening(millis: u64, agent: &str, session: &str) -> Vec<Sent> {
    let prompt = json!({"sessionId": session, "prompt": [{"type": "text", "text": session}]});
    vec![
        sent(millis, true, json!({"id": 0, "method": "initialize", "params": {}})),
        sent(millis, false, json!({"id": 0, "result": {"protocolVersion": 1, "agentInfo": {"name": agent}}})),
        sent(millis, true, json!({"id": 1, "method": "session/new", "params": {"cwd": "/app"}})),
        sent(millis, false, json!({"id": 1, "result": {"sessionId": session}})),
        sent(millis, true, json!({"id": 2, "method": "session/prompt", "params": prompt})),
    ]
}

fn answering(millis: u64, session: &str, stop_reason: &str) -> Vec<Sent> {
    let update = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Done."}});
    vec![
        sent(millis, false, json!({"method": "session/update", "params": {"sessionId": session, "update": update}})),
        sent(millis, false, json!({"id": 2, "result": {"stopReason": stop_reason}})),
    ]
}

#[test]
fn an_id_that_both_sides_have_open_is_told_apart() {
    let write = json!({"id": 2, "method": "fs/write_text_file", "params": {"sessionId": "a", "path": "/app/x"}});
    let (asked, end) = (vec![sent(0, false, write)], answering(0, "a", "end_turn"));
    let [written, refused] =
        [json!({"id": 2, "result": null}), json!({"id": 2, "error": {"code": 1, "message": "No"}})]
            .map(|answer| vec![sent(0, true, answer)]);
    for (rest, outcome) in [([&written, &end], "ok"), ([&end, &written], "ok"), ([&refused, &end], "error")] {
        let traffic = [&opening(0, "toy", "a")[..], &asked, rest[0], rest[1]].concat();
        for write in UNTIMED {
            let turn = &json_of(&write(&traffic))["turns"][0];
            assert_eq!([&turn["stop_reason"], &turn["steps"][0]["outcome"]], ["end_turn", outcome]);
        }
    }
}

#[test]
fn each_connection_gets_its_own_answers() {
    let turns = |log: &str| each(&json_of(log)["turns"], &["prompt", "outcome", "stop_reason", "duration_ms"]);
    let (first, second) = (opening(0, "toy", "a"), opening(600_000, "toy", "b"));
    let abandoned = [first.clone(), second.clone(), answering(601_000, "b", "end_turn")].concat();
    let unknown = json!(["a", "unknown", null, null]);
    assert_eq!(turns(&tee(&abandoned)), [unknown.clone(), json!(["b", "ok", "end_turn", null])]);
    assert_eq!(turns(&jetbrains(&abandoned)), [unknown, json!(["b", "ok", "end_turn", 1000])]);
    assert_eq!(json_of(&jetbrains(&abandoned))["findings"], json!([]));

    let ends = [answering(601_000, "a", "max_tokens"), answering(602_000, "b", "end_turn")].concat();
    let at_once = jetbrains(&[first.clone(), second, ends.clone()].concat());
    assert_eq!(turns(&at_once), [json!(["a", "ok", "max_tokens", 601_000]), json!(["b", "ok", "end_turn", 2000])]);
    assert_eq!(show(&at_once, &[]).stderr, "");
    let two_agents = jetbrains(&[first, opening(600_000, "other", "b"), ends].concat());
    assert!(show(&two_agents, &[]).stderr.contains("several agents"));
}

#[test]
fn acpx_giving_up_fails_the_request_that_it_waited_for() {
    let error = json!({"code": -32070, "message": "Timed out", "data": {"acpxCode": "TIMEOUT"}});
    let journal = json!({"schema": "acpx.session.journal.v1", "type": "turn_result", "result": {"error": error}});
    for last in [json!({"jsonrpc": "2.0", "id": null, "error": error}), journal] {
        let shown = json_of(&format!("{}{last}\n", tee(&opening(0, "toy", "a"))));
        assert_eq!(each(&shown["findings"], &["kind"]), [json!(["turn_failed"])]);
        assert!(shown["turns"][0]["error"].as_str().unwrap().contains("Timed out"));
    }
}

#[test]
fn a_jetbrains_time_is_local_and_a_change_of_the_clock_takes_no_time() {
    let log = save(sample("jetbrains-acp-transport.log").replace(" 10:00:04", " 11:00:04").as_bytes());
    let in_india = |flags: &[&str]| run(acpscope().args(["show", log.path()]).args(flags).env("TZ", "IST-5:30"), b"");
    let text = in_india(&[]);
    assert!(
        text.text().contains("· 2026-03-02 10:00:00 · JetBrains log\n") && text.text().contains("ok · 3.0 s"),
        "{text:?}"
    );
    assert!(in_india(&["--json"]).text().contains(r#""started":"2026-03-02T04:30:00.120000Z""#));
}

#[test]
fn a_command_that_needs_a_tape_says_why() {
    let (log, half) = ("fixtures/other-logs/tee.log", save(tee(&traffic("real/claude-tools")[8..]).as_bytes()));
    for (arguments, said) in [
        (&["show", "--follow", log][..], "--follow cannot work"),
        (&["replay", "--pace", log], "no times for --pace"),
        (&["replay", half.path()], "both sides of one connection from its start"),
        #[cfg(feature = "snapshots")]
        (&["rewind", log, "--turn", "1", "--into", "target/never-made"], "log, which has no snapshots"),
        #[cfg(feature = "snapshots")]
        (&["bisect", log, "--", "true"], "log, which has no snapshots"),
    ] {
        let done = call(arguments);
        assert!(done.code == Some(2) && done.stderr.contains(said), "{done:?}");
    }
    let replayed = call(&[
        "rerun",
        log,
        "--",
        crate::support::ACPSCOPE,
        "replay",
        &format!("{}/{log}", env!("CARGO_MANIFEST_DIR")),
    ]);
    assert!(replayed.text().contains("The same behaviour in 1 turn."), "{replayed:?}");
}
