//! The live stream.

use crate::debugger::Debugger;
use crate::support::{DEADLINE, Running, wrap};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

struct Listener(BufReader<TcpStream>);

impl Listener {
    fn open(it: &Debugger, session: &str, headers: &str) -> Listener {
        let mut stream = TcpStream::connect(&it.url["http://".len()..]).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        write!(stream, "GET /api/sessions/{session}/stream HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n").unwrap();
        let mut reader = BufReader::new(stream);
        assert!((&mut reader).lines().any(|line| line.unwrap() == ": open"));
        Listener(reader)
    }

    /// The next message's id, name and data.
    fn next(&mut self) -> (String, String, Value) {
        let (mut id, mut name) = (String::new(), String::new());
        for line in (&mut self.0).lines() {
            match line.unwrap().split_once(": ") {
                Some(("id", value)) => id = value.into(),
                Some(("event", value)) => name = value.into(),
                Some(("data", value)) => return (id, name, serde_json::from_str(value).unwrap()),
                _ => {}
            }
        }
        panic!("the stream ended")
    }
}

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
