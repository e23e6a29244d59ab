//! Sessions that are far larger than a reply of `acpscope mcp`. The client holds each reply to the bound.

use crate::Database;
use crate::debugger::{Debugger, each};
use crate::suite::mcp::{McpClient, folder_with_tapes, items};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The characters that take most room when they are escaped twice, and one of four bytes.
const AWKWARD: &str = "\u{1}\"\\🦀";

/// A tape of one session, `s`, whose records come a second apart.
struct Tape(Vec<Value>);

impl Tape {
    fn new() -> Tape {
        let mut tape = Tape(vec![json!({"tape": 1, "id": "0".repeat(32), "started": "2026-01-01T00:00:00Z"})]);
        tape.add("client", json!({"id": "init", "method": "initialize", "params": {"protocolVersion": 1}}));
        let agent = json!({"name": AWKWARD.repeat(1000)});
        tape.add("agent", json!({"id": "init", "result": {"protocolVersion": 1, "agentInfo": agent}}));
        tape.add("client", json!({"id": "new", "method": "session/new", "params": {"cwd": "/app"}}));
        tape
    }

    fn with_session() -> Tape {
        let mut tape = Tape::new();
        tape.add("agent", json!({"id": "new", "result": {"sessionId": "s"}}));
        tape
    }

    fn add(&mut self, from: &str, message: Value) {
        self.0.push(json!({"t": self.0.len(), "from": from, "line": message.to_string()}));
    }

    fn turn(&mut self, prompt: &str, work: impl FnOnce(&mut Tape)) {
        let (id, prompt) = (self.0.len(), json!([{"type": "text", "text": prompt}]));
        self.add(
            "client",
            json!({"id": id, "method": "session/prompt", "params": {"sessionId": "s", "prompt": prompt}}),
        );
        work(self);
        self.add("agent", json!({"id": id, "result": {"stopReason": "end_turn"}}));
    }

    fn call(&mut self, title: &str, status: &str, output: &str) {
        let update = json!({
            "sessionUpdate": "tool_call", "toolCallId": self.0.len().to_string(), "kind": "execute", "title": title,
            "status": status, "rawInput": {"command": title},
            "content": [{"type": "content", "content": {"type": "text", "text": output}}],
        });
        self.add("agent", json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}));
    }

    fn serve(self) -> (McpClient, TempDir) {
        let folder = folder_with_tapes();
        let text = String::from_iter(self.0.iter().map(|record| format!("{record}\n")));
        std::fs::write(folder.path().join("tapes/large.jsonl"), text).unwrap();
        let mut client = McpClient::start(folder.path(), &Database::new());
        // On a loaded machine, the first answers may come before the tape has been read.
        while client.call("list_sessions", json!({}))["warning"].is_string() {}
        (client, folder)
    }
}

#[test]
fn a_turn_of_ten_thousand_steps_leads_to_the_one_that_failed() {
    let mut tape = Tape::with_session();
    tape.turn("Build it.", |tape| {
        // A model call is inferred before each.
        (1..5000).for_each(|nth| tape.call(&format!("make part{nth}"), "completed", ""));
        tape.call("make last", "failed", "error: no rule");
    });
    let (mut client, _folder) = tape.serve();
    let explained = client.call("explain_turn", json!({"session_id": "s"}));
    assert!(each(&explained["steps_that_matter"], "title").contains("make last"), "{explained}");
    assert!(explained["left_out"][0].as_str().unwrap().ends_with("steps; list=steps gives all"));
    let page = client.call("explain_turn", json!({"session_id": "s", "list": "steps", "offset": 5000}));
    let (total, next) = (page["total"].as_u64().unwrap(), 5000 + items(&page["steps"]).len() as u64);
    assert!(total > 10_000 && next > 5050);
    assert_eq!(page["left_out"], format!("{} more; call again with offset={next}", total - next));
}

fn five_megabytes() -> String {
    let line = format!("{}\n", "-".repeat(999));
    format!("{}{}error: the last words", AWKWARD.repeat(5000), line.repeat(5000))
}

#[test]
fn of_five_megabytes_on_a_tape_it_says_where_the_rest_is() {
    let mut tape = Tape::with_session();
    tape.turn("Read it.", |tape| tape.call("cat log", "failed", &five_megabytes()));
    let (mut client, folder) = tape.serve();
    let step = client.call("search_steps", json!({"only_failed": true}))["steps"][0]["step_id"].take();
    let look = client.call("get_step", json!({"session_id": "s", "step_id": step}));
    let tape = folder.path().canonicalize().unwrap().join("tapes/large.jsonl");
    let note = look["left_out"][1].as_str().unwrap();
    assert!(note.ends_with(&format!("as #6 to #6 of the tape {}", tape.display())), "{note}");
}

#[test]
fn five_megabytes_from_a_program_show_their_end_and_can_be_paged() {
    let (it, output, step) = (Debugger::start(), five_megabytes(), "end");
    it.session("s", json!([{"id": step, "event_type": "tool_result", "tool_name": "cat", "result": output}]));
    let mut client = McpClient::start(it.folder.path(), &it.database);
    let look = client.call("get_step", json!({"session_id": "s", "step_id": step}));
    let (start, end) = (look["output_start"].as_str().unwrap(), look["output_end"].as_str().unwrap());
    assert!(output.starts_with(start) && output.ends_with(end) && end.ends_with("the last words"));
    assert!(look["left_out"][0].as_str().unwrap().ends_with(&format!("part=output, offset={}", start.len())));

    let from = |offset: usize| json!({"session_id": "s", "step_id": step, "part": "output", "offset": offset});
    // The fifth byte is inside a character.
    let page = client.call("get_step", from(4));
    assert!(page["offset"] == 3 && output[3..].starts_with(page["output"].as_str().unwrap()));
    let tail = output.len() - 20_000;
    let pages = client.pages("get_step", from(tail), "output");
    assert_eq!(String::from_iter(pages.iter().map(|page| page.as_str().unwrap())), output[tail..]);
}

#[test]
fn huge_titles_and_many_findings_and_turns_are_cut_and_can_all_be_reached() {
    let huge = |start: String| start + &AWKWARD.repeat(300);
    let mut tape = Tape::with_session();
    for turn in 1..=30 {
        tape.turn(&huge(format!("prompt {turn} ")), |tape| {
            let (calls, status) = if turn == 7 { (40, "failed") } else { (1, "completed") };
            for call in 0..calls {
                let word = "x".repeat(call + 1);
                tape.call(&huge(format!("run{turn} {word} ")), status, &huge(format!("error {word} ")));
            }
        });
    }
    let (mut client, _folder) = tape.serve();
    let listed = client.call("list_sessions", json!({}))["sessions"][0].take();
    let explained = client.call("explain_turn", json!({"session_id": "s"}));
    assert!(listed["turn"] == 7 && explained["turn"] == 7 && explained["prompt"].as_str().unwrap().ends_with('…'));
    for list in ["findings", "steps_that_matter", "other_turns"] {
        assert!(!items(&explained[list]).is_empty(), "{list}");
    }
    assert_eq!(items(&explained["left_out"]).len(), 3);

    let counted: u64 = listed["findings"].as_object().unwrap().values().map(|count| count.as_u64().unwrap()).sum();
    let findings = client.all("explain_turn", json!({"session_id": "s", "list": "findings"}), "findings");
    assert!(counted >= 40 && findings.len() as u64 == counted, "{counted}, {}", findings.len());
    let turns = client.all("explain_turn", json!({"session_id": "s", "list": "turns"}), "turns");
    assert!(turns.iter().map(|turn| turn["turn"].as_u64().unwrap()).eq(1..=30));
    assert_eq!(client.all("search_steps", json!({"only_failed": true, "limit": 100}), "steps").len(), 40);
    for step in [&explained["step_id"], &findings[0]["step_ids"][0]] {
        client.call("get_step", json!({"session_id": "s", "step_id": step}));
    }
    for by in ["agent", "tool", "finding"] {
        client.call("get_stats", json!({"since": "all", "by": by, "limit": 100}));
    }
}

#[test]
fn a_run_that_failed_before_its_first_prompt_is_explained() {
    let mut tape = Tape::new();
    tape.add("agent", json!({"id": "new", "error": {"code": -32000, "message": "Authentication required"}}));
    let (mut client, _folder) = tape.serve();
    let listed =
        client.call("list_sessions", json!({"until": "2026-01-02", "has_findings": true}))["sessions"][0].take();
    assert!(listed["outside_turns"].as_str().unwrap().contains("Authentication required"), "{listed}");
    let explained = client.call("explain_turn", json!({"session_id": listed["session_id"]}));
    assert!(explained["turn"].is_null() && explained["outside_turns"][0]["message"] == listed["outside_turns"]);
    assert!(explained["tape"].as_str().is_some_and(|tape| tape.ends_with(".jsonl")), "{explained}");
}
