use crate::support::{Running, acpscope};
use crate::tapes::*;
use serde_json::{Value, json};

/// Replays `tape` to a client whose whole conversation must be `live`, and returns the exit status and stderr.
#[track_caller]
fn check(tape: &[Line], live: &[Line]) -> (Option<i32>, String) {
    let tape = write(tape);
    let mut replay = Running::start(acpscope().arg("replay").arg(tape.path()));
    for (from, message) in live {
        match *from {
            CLIENT => replay.send(format!("{message}\n")),
            AGENT => assert_eq!(serde_json::from_str::<Value>(&replay.line()).unwrap(), *message),
            _ => _ = replay.wait(),
        }
    }
    replay.close_stdin();
    let finished = replay.finish();
    assert_eq!(finished.text(), "");
    (finished.code, finished.stderr)
}

#[track_caller]
fn check_departure(tape: &[Line], live: &[Line], note: &str) {
    let (code, stderr) = check(tape, live);
    assert!(code == Some(0) && stderr.contains(note), "{code:?}: {stderr}");
}

fn turn(id: impl Into<Value> + Copy, text: &str) -> [Line; 3] {
    [(CLIENT, prompt(id, "old", text)), (AGENT, chunk("old", &format!("re: {text}"))), (AGENT, stop(id, "end_turn"))]
}

fn error(id: i32, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

#[test]
fn answers_carry_the_clients_ids_in_the_clients_order() {
    let tape = opening_and([turn(2, "one"), turn(3, "two")].concat());
    assert_eq!(check(&tape, &opening_and([turn("b", "two"), turn(2, "one")].concat())), (Some(0), String::new()));
}

#[test]
fn an_omitted_request_is_named() {
    let login = [(CLIENT, request(9, "authenticate", json!({}))), (AGENT, result(9, json!({})))];
    let tape = opening_and(login.into_iter().chain(turn(2, "one")));
    check_departure(&tape, &opening_and(turn(2, "one")), "the first being the authenticate at 0.4 s");
}

#[test]
fn added_requests_are_answered() {
    let live = opening_and([
        (CLIENT, request(5, "session/set_mode", json!({"sessionId": "old"}))),
        (AGENT, result(5, json!({}))),
        (CLIENT, request(6, "_vendor/ping", json!({}))),
        (AGENT, error(6, -32601, "the tape has no further _vendor/ping")),
        (CLIENT, prompt(7, "old", "one")),
        (AGENT, error(7, -32603, "the tape has no further session/prompt")),
    ]);
    check_departure(&opening_and([]), &live, "a _vendor/ping that is not on the tape");
}

#[test]
fn a_loaded_session_keeps_the_clients_id_and_folder() {
    let reply = |session, text| [(CLIENT, prompt(2, session, "one")), (AGENT, chunk(session, text))];
    let tape =
        opening_and(reply("old", "old /old/project/a /old/projects").into_iter().chain([(AGENT, stop(2, "end_turn"))]));
    let mut live =
        opening_and(reply("mine", "old /new/a /old/projects").into_iter().chain([(AGENT, stop(2, "end_turn"))]));
    live[2].1 = request(1, "session/load", json!({"sessionId": "mine", "cwd": "/new"}));
    live[3].1 = result(1, json!({"sessionId": "mine"}));
    check_departure(&tape, &live, "sent session/load in place of the session/new at 0.2 s");
}

#[test]
fn what_the_client_cannot_do_is_left_out() {
    let read = request(0, "fs/read_text_file", json!({"sessionId": "old", "path": "/a"}));
    let mut tape = opening_and(turn(2, "one"));
    tape.splice(5..5, [(AGENT, read), (CLIENT, result(0, json!({"content": ""})))]);
    let mut live = opening_and(turn(2, "one"));
    live[0].1 = request(0, "initialize", json!({"protocolVersion": 1}));
    check_departure(&tape, &live, "lacks the capability for the fs/read_text_file at 0.5 s");
}

#[test]
fn a_cancel_that_never_comes_is_not_waited_for() {
    let live = opening_and([(CLIENT, prompt(2, "old", "one")), (AGENT, stop(2, "cancelled"))]);
    let mut tape = live.clone();
    tape.insert(5, (CLIENT, cancel("old")));
    check_departure(&tape, &live, "left out the session/cancel at 0.5 s");
}

#[test]
fn a_cancel_that_is_not_on_the_tape_ends_the_turn() {
    let asking = [(CLIENT, prompt(2, "old", "one")), (AGENT, permission(0, "old", json!({"toolCallId": "a"})))];
    let tape = [&asking[..], &[(CLIENT, chosen(0, "yes")), (AGENT, stop(2, "end_turn"))]].concat();
    let live = [&asking[..], &[(CLIENT, cancel("old")), (AGENT, stop(2, "cancelled"))]].concat();
    check_departure(&opening_and(tape), &opening_and(live), "cancelled a turn that goes on in the tape");
}

#[test]
fn a_turn_that_the_tape_never_ends_gets_an_error() {
    let problem = "the tape has no answer to the session/prompt at 0.4 s";
    let live = opening_and([(CLIENT, prompt(2, "old", "one")), (AGENT, error(2, -32603, problem))]);
    check_departure(&live[..5], &live, problem);
}

#[test]
fn a_crash_is_repeated() {
    let tape = opening_and([(CLIENT, prompt(2, "old", "one")), (AGENT, chunk("old", "oh")), ("exit", json!(139))]);
    assert_eq!(check(&tape, &tape).0, Some(139));
}

#[test]
fn pace_keeps_an_answer_back() {
    let mut tape = opening_and([(CLIENT, prompt(2, "old", "one"))]);
    tape.extend(vec![(AGENT, chunk("old", "a")); 5]);
    let file = write(&tape);
    let mut replay = Running::start(acpscope().args(["replay", "--pace"]).arg(file.path()));
    let start = std::time::Instant::now();
    replay.send(format!("{}\n", tape[4].1));
    (0..5).for_each(|_| _ = replay.line());
    // Only a lower bound, which no load can break.
    assert!(start.elapsed().as_millis() >= 500);
}
