//! The live stream.

use crate::debugger::{Debugger, Listener};
use crate::support::{Running, wrap};
use serde_json::json;

#[test]
fn it_sends_what_is_new_and_resumes_after_an_id() {
    let it = Debugger::start();
    it.session("s", json!([{"id": "old", "event_type": "x"}]));
    let mut live = Listener::open(&it, "s", "");
    it.send("POST", "/api/traces", &[], b"{\"session_id\":\"s\",\"id\":\"new\",\"event_type\":\"x\",\"data\":{\n\n}}");
    it.call("POST", "/api/checkpoints", &json!({"session_id": "s", "id": "k"}));
    it.call("PUT", "/api/sessions/s", &json!({"status": "completed"}));
    let heard = [(); 3].map(|()| live.next());
    assert_eq!(
        heard.each_ref().map(|(_, name, data)| format!("{name} {}", data["id"])),
        [r#"trace "new""#, r#"checkpoint "k""#, r#"session_end "s""#]
    );
    for (last, next) in [("old", 0), (&heard[0].0, 1), (&heard[1].0, 2)] {
        assert_eq!(Listener::open(&it, "s", &format!("Last-Event-ID: {last}\r\n")).next(), heard[next]);
    }
}

#[test]
fn a_reader_that_takes_nothing_holds_up_no_writer_and_misses_nothing() {
    let it = Debugger::start();
    it.session("s", json!([]));
    let mut slow = Listener::open(&it, "s", "");
    // More than the sockets' buffers hold.
    it.add("s", (0..12_000).map(|_| json!({"event_type": "x", "filler": "-".repeat(700)})).collect());
    it.add("s", json!([{"event_type": "x"}]));
    assert!((1..=12_001).all(|sequence| slow.next().2["sequence"] == sequence));
}

#[test]
fn a_running_call_on_a_live_tape_is_sent_and_then_its_end() {
    let it = Debugger::start();
    let update = |fields| json!({"method": "session/update", "params": {"sessionId": "s", "update": fields}});
    let call =
        |status| update(json!({"sessionUpdate": "tool_call", "toolCallId": "t", "title": "build", "status": status}));
    let answer = json!({"id": 1, "result": {"stopReason": "end_turn"}});
    let agent =
        format!("read a; read a; echo '{}'; read a; echo '{}'; echo '{answer}'", call("pending"), call("failed"));
    let mut proxy = Running::start(&mut wrap(&["--no-export", "--tape-dir", it.tapes().to_str().unwrap()], &agent));
    proxy.send(format!("{}\n", json!({"id": 1, "method": "session/prompt", "params": {"sessionId": "s"}})));
    it.wait_for_session(|session| session["id"] == "s" && session["status"] == "running");
    let mut live = Listener::open(&it, "s", "");
    proxy.send("\n");
    let (_, _, opened) = live.next();
    assert_eq!(json!([opened["event_type"], opened["summary"]["title"]]), json!(["tool_call", "build"]));
    proxy.send("\n");
    let names = std::iter::repeat_with(|| live.next())
        .map(|(_, name, data)| data["event_type"].as_str().unwrap_or(&name).to_owned());
    let names = Vec::from_iter(names.take_while(|name| name != "session_end").filter(|name| name != "llm_request"));
    assert_eq!(names, ["tool_result", "checkpoint", "checkpoint", "agent_end"]);
}

#[test]
fn a_stream_frees_its_slot_when_its_reader_leaves() {
    let it = Debugger::start();
    it.session("s", json!([]));
    // The connection that made the session has the 256th slot.
    for _ in 0..2 {
        let listeners = Vec::from_iter((0..255).map(|_| Listener::open(&it, "s", "")));
        listeners.into_iter().for_each(Listener::leave);
    }
}
