//! Several servers on one database.

use crate::Database;
use crate::debugger::{Debugger, Listener, each};
use crate::support::{Running, wrap};
use serde_json::{Value, json};
use std::thread::scope;

fn start_at_once<const N: usize>() -> [Debugger; N] {
    let database = Database::new();
    scope(|scope| [(); N].map(|()| scope.spawn(|| Debugger::start_on(database.clone()))).map(|it| it.join().unwrap()))
}

#[test]
fn servers_that_start_at_once_write_one_session_and_count_each_event_once() {
    let servers = start_at_once::<4>();
    let event = |id| json!({"id": id, "event_type": "llm_response", "usage": {"input_tokens": 1}});
    scope(|scope| {
        for (server, it) in servers.iter().enumerate() {
            let send =
                move |nth| it.session("s", json!([event(format!("{server}-{nth}")), event(format!("all-{nth}"))]));
            scope.spawn(move || (0..20).for_each(send));
        }
    });
    for it in &servers {
        let whole = it.get("/api/sessions/s/trace");
        assert_eq!(json!([whole["session"]["event_count"], whole["session"]["total_tokens"]]), json!([100, 100]));
        let mut sequences =
            Vec::from_iter(each(&whole["events"], "sequence").split(' ').map(|it| it.parse::<u32>().unwrap()));
        sequences.sort();
        assert_eq!(sequences, Vec::from_iter(1..=100));
    }
}

#[test]
fn a_stream_on_one_server_hears_what_another_is_sent() {
    let [one, other] = start_at_once();
    one.session("s", json!([]));
    let mut live = Listener::open(&other, "s", "");
    one.add("s", json!([{"id": "news", "event_type": "x"}]));
    assert_eq!(live.next().2["id"], "news");
    one.call("DELETE", "/api/sessions/s", &Value::Null);
    assert_eq!(live.next().2["deleted"], true);
}

#[test]
fn a_server_does_not_end_a_session_whose_tape_is_anothers() {
    let [mut one, mut other] = start_at_once();
    let mut proxy =
        Running::start(&mut wrap(&["--no-export", "--tape-dir", one.tapes().to_str().unwrap()], "cat >/dev/null"));
    proxy.send(format!("{}\n", json!({"id": 1, "method": "session/prompt", "params": {"sessionId": "s"}})));
    other.wait_for_session(|session| session["id"] == "s");
    // From another machine, that folder cannot be seen.
    one.process = None;
    std::fs::rename(one.tapes(), one.folder.path().join("unseen")).unwrap();
    other.restart();
    // A tape is read only after the look for vanished ones.
    other.upload(&std::fs::read("fixtures/real/claude-tools.jsonl").unwrap());
    assert_eq!(other.get("/api/sessions/s")["session"]["status"], "running");
    one.restart();
    other.wait_for_session(|session| session["id"] == "s" && session["status"] == "completed");
}
