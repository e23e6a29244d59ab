//! Other programs' spans. `python/tests` has the real instrumentations; these are the cases that they do not send.

use crate::debugger::{Debugger, each};
use expect_test::{Expect, expect};
use serde_json::{Value, json};

/// The tape of `beside_a_tape` begins then too.
const START: u64 = 1_800_000_000_000;

fn attributes(members: &Value) -> Value {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
    let value = |it: &Value| if it.is_u64() { json!({"intValue": it}) } else { json!({"stringValue": text(it)}) };
    members.as_object().unwrap().iter().map(|(key, it)| json!({"key": key, "value": value(it)})).collect()
}

/// A span's id is one digit, and its parent's is 0 if it has none.
fn span(name: &str, [id, parent]: [u8; 2], [from_ms, to_ms]: [u64; 2], members: Value) -> Value {
    let (hex, nanos) = (|id: u8| id.to_string().repeat(16), |ms| format!("{}000000", START + ms));
    json!({
        "traceId": "a".repeat(32), "spanId": hex(id), "parentSpanId": (parent > 0).then(|| hex(parent)), "name": name,
        "startTimeUnixNano": nanos(from_ms), "endTimeUnixNano": nanos(to_ms), "attributes": attributes(&members),
    })
}

fn failed(mut span: Value, message: &str) -> Value {
    span["status"] = json!({"code": 2, "message": message});
    span
}

fn post(it: &Debugger, spans: &[Value]) {
    it.call("POST", "/v1/traces", &json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}));
}

fn outline(it: &Debugger) -> String {
    let [session] = &it.sessions()[..] else { panic!("{:?}", it.sessions()) };
    let [tokens, models, tools, errors] =
        ["total_tokens", "llm_calls", "tool_calls", "errors"].map(|key| &session[key]);
    let mut lines = vec![format!("{tokens} tokens, {models} model, {tools} tool, {errors} failed")];
    let drawn = it.get(&format!("/api/sessions/{}/steps", session["id"].as_str().unwrap()));
    for step in drawn["steps"].as_array().unwrap() {
        let words = ["kind", "name", "title", "outcome"].into_iter().filter_map(|key| step[key].as_str());
        let words = Vec::from_iter(words.filter(|word| !["", "ok"].contains(word))).join(" ");
        lines.push("  ".repeat(step["depth"].as_u64().unwrap() as usize) + &words);
    }
    lines.extend(drawn["findings"].as_array().unwrap().iter().map(|it| format!("{} {}", it["kind"], it["message"])));
    lines.join("\n") + "\n"
}

/// The session is the same whether the spans come together, or singly in either order, and when they come twice.
fn check(spans: &[Value], expected: Expect) -> Debugger {
    let [together, forwards, backwards] = [(); 3].map(|()| Debugger::start());
    post(&together, spans);
    spans.chunks(1).for_each(|span| post(&forwards, span));
    spans.chunks(1).rev().chain(spans.chunks(1)).for_each(|span| post(&backwards, span));
    expected.assert_eq(&outline(&together));
    assert_eq!([outline(&forwards), outline(&backwards)], [outline(&together), outline(&together)]);
    together
}

fn first(it: &Debugger, kind: &str) -> Value {
    it.get(&format!("/api/sessions/s/traces?full=true&event_type={kind}"))["traces"][0].clone()
}

#[test]
fn the_older_conventions_number_their_messages() {
    let members = json!({
        "session.id": "s", "gen_ai.request.model": "m", "gen_ai.usage.prompt_tokens": 9, "gen_ai.usage.completion_tokens": 3,
        "gen_ai.prompt.2.role": "system", "gen_ai.prompt.2.content": "Be brief.",
        "gen_ai.prompt.10.role": "user", "gen_ai.prompt.10.content": "Hello?", "gen_ai.completion.0.content": "Hello.",
    });
    let it = check(
        &[span("openai.chat", [1, 0], [0, 9], members)],
        expect![[r#"
        12 tokens, 1 model, 0 tool, 0 failed
        model openai.chat Hello.
    "#]],
    );
    assert_eq!(each(&first(&it, "llm_request")["messages"], "content"), "Be brief. Hello?");
}

#[test]
fn or_put_them_in_span_events() {
    let members = json!({"session.id": "s", "gen_ai.operation.name": "chat"});
    let mut chat = span("chat m", [1, 0], [0, 9], members);
    let event = |name, members| json!({"name": name, "attributes": attributes(&members)});
    chat["events"] = json!([
        event("gen_ai.system.message", json!({"content": "Be brief."})),
        event("gen_ai.user.message", json!({"content": "Hello?"})),
        event("gen_ai.choice", json!({"message": {"content": "Hello."}})),
    ]);
    let it = check(
        &[chat],
        expect![[r#"
        0 tokens, 1 model, 0 tool, 0 failed
        model chat m Hello.
    "#]],
    );
    assert_eq!(each(&first(&it, "llm_request")["messages"], "role"), "system user");
}

#[test]
fn a_trace_that_names_its_session_late_leaves_what_others_added() {
    let (it, trace) = (Debugger::start(), "a".repeat(32));
    post(&it, &[span("early", [2, 1], [1, 2], json!({}))]);
    it.add(&trace, json!([{"event_type": "x", "name": "mine"}]));
    post(&it, &[span("late", [1, 0], [0, 9], json!({"session.id": "s"}))]);
    let names = |session: &str| each(&it.get(&format!("/api/sessions/{session}/traces"))["traces"], "name");
    assert_eq!([names(&trace), names("s")], ["mine", "late early late"]);
}

#[test]
fn what_nested_spans_repeat_counts_once() {
    let with = |operation: &str, tokens: u64| json!({"session.id": "s", "gen_ai.operation.name": operation, "gen_ai.usage.input_tokens": tokens});
    let tool = json!({"session.id": "s", "openinference.span.kind": "TOOL", "tool.name": "book"});
    let spans = [
        failed(span("planner", [1, 0], [0, 99], with("invoke_agent", 30)), "sold out"),
        span("framework's chat", [2, 1], [10, 29], with("chat", 10)),
        span("client's chat", [3, 2], [11, 28], with("chat", 10)),
        span("chat", [4, 1], [30, 39], with("chat", 20)),
        failed(span("book", [5, 1], [40, 49], tool), "sold out"),
    ];
    check(
        &spans,
        expect![[r#"
        30 tokens, 2 model, 1 tool, 1 failed
        agent planner error
          model framework's chat
            model client's chat
          model chat
          tool book error
        "tool_failed" "“book” failed, saying “sold out”."
    "#]],
    );
}

#[test]
fn an_agents_total_stands_if_nothing_under_it_has_one() {
    let agent = json!({"session.id": "s", "gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 30});
    let unknown = failed(span("SELECT", [2, 1], [1, 2], json!({"session.id": "s", "db.system": "sqlite"})), "locked");
    let it = check(
        &[span("planner", [1, 0], [0, 9], agent), unknown],
        expect![[r#"
        30 tokens, 0 model, 0 tool, 1 failed
        agent planner
          span SELECT locked error
        "step_failed" "“SELECT” failed, saying “locked”."
    "#]],
    );
    assert_eq!(first(&it, "span")["data"]["db.system"], "sqlite");
}

#[test]
fn beside_a_tape_an_agents_own_spans_go_inside_its_turn() {
    let header = json!({"tape": 1, "id": "1".repeat(32), "started": "2027-01-15T08:00:00Z"});
    let tape = format!("{header}\n{}", std::fs::read_to_string("fixtures/real/claude-tools.jsonl").unwrap());
    let with = |operation: &str| {
        json!({"session.id": "3d3d9845-f31c-4002-94ae-e6ba976bc552", "gen_ai.operation.name": operation,
            "gen_ai.tool.call.id": "toolu_23782_2_0", "gen_ai.usage.input_tokens": if operation == "chat" { json!(5000) } else { json!("") }})
    };
    let spans = [
        span("interaction", [1, 0], [14500, 23500], with("invoke_agent")),
        span("chat", [2, 1], [14600, 17500], with("chat")),
        span("Read", [3, 1], [18500, 19500], with("execute_tool")),
    ];
    let [tape_first, spans_first] = [(); 2].map(|()| Debugger::start());
    post(&spans_first, &spans);
    [&tape_first, &spans_first].into_iter().for_each(|it| _ = it.upload(tape.as_bytes()));
    post(&tape_first, &spans);
    expect![[r#"
        15265 tokens, 1 model, 3 tool, 0 failed
        note connection
        request initialize
        request session/new
        note mode default
        turn prompt Fix the typo in greet.py and run it.
          model chat
          reply reply Let me look at the file.
          tool Read greet.py
          tool Edit greet.py
            wait permission Edit greet.py
          tool Bash python3 greet.py && touch ran.txt
            wait permission python3 greet.py && touch ran.txt
          reply reply Fixed the typo and ran it.
          end end of turn Fix the typo in greet.py and run it.
        note connection
    "#]]
    .assert_eq(&outline(&tape_first));
    assert_eq!(outline(&spans_first), outline(&tape_first));
}

fn check_fixture(name: &str, expected: Expect) -> Debugger {
    let it = Debugger::start();
    let body = std::fs::read(format!("fixtures/spans/{name}.json")).unwrap();
    it.call("POST", "/v1/traces", &serde_json::from_slice(&body).unwrap());
    expected.assert_eq(&outline(&it));
    it
}

#[test]
fn a_call_that_two_instrumentations_report_counts_once() {
    check_fixture(
        "two-instrumentors",
        expect![[r#"
        2560 tokens, 2 model, 0 tool, 0 failed
        agent helper
          model chat demo-model
          model openai.chat
          model chat demo-model
    "#]],
    );
}

#[test]
fn the_vercel_sdks_tools_are_read_in_both_spellings() {
    let it = check_fixture(
        "vercel-tools",
        expect![[r#"
        760 tokens, 2 model, 2 tool, 0 failed
        agent ai.generateText Is order 42 on its way?
          model ai.generateText.doGenerate Is order 42 on its way?
          tool trackParcel {"parcel":"P-42"}
          tool findOrder {"order":42}
          model ai.generateText.doGenerate Yes, it is due on Friday.
    "#]],
    );
    let session = it.sessions()[0]["id"].as_str().unwrap().to_owned();
    let events = |kind| it.get(&format!("/api/sessions/{session}/traces?full=true&event_type={kind}"))["traces"].take();
    assert_eq!(each(&events("tool_call"), "arguments"), r#"{"parcel":"P-42"} {"order":42}"#);
    assert_eq!(each(&events("tool_result"), "result"), r#"{"state":"shipped"} {"due":"Friday"}"#);
}

#[test]
fn a_loop_is_found_in_spans() {
    check_fixture(
        "tool-loop",
        expect![[r#"
        5550 tokens, 6 model, 6 tool, 0 failed
        agent helper
          model chat demo-model
          tool load_guide {"topic":"refunds"}
          model chat demo-model
          tool load_guide {"topic":"refunds"}
          model chat demo-model
          tool load_guide {"topic":"refunds"}
          model chat demo-model
          tool load_guide {"topic":"refunds"}
          model chat demo-model
          tool load_guide {"topic":"refunds"}
          model chat demo-model
          tool load_guide {"topic":"refunds"}
        "repeated_call" "“load_guide {\"topic\":\"refunds\"}” was called 6 times, and gave the same result each time."
    "#]],
    );
}

#[test]
fn a_call_with_nothing_around_it_ends_its_session() {
    let chat = |parent| span("chat", [2, parent], [0, 9], json!({"gen_ai.operation.name": "chat"}));
    for (span, status) in [(chat(0), "completed"), (failed(chat(0), "overloaded"), "error"), (chat(1), "running")] {
        let it = Debugger::start();
        post(&it, &[span]);
        assert_eq!(it.sessions()[0]["status"], status);
    }
}

#[test]
fn a_cause_is_earlier_and_on_the_failing_steps_own_line() {
    let event = |id: &str, kind: &str, parent: &str, ms: u32| {
        let timestamp = format!("2026-01-05T10:00:0{}.{:03}Z", ms / 1000, ms % 1000);
        json!({"id": id, "event_type": kind, "parent_id": parent, "timestamp": timestamp, "name": id, "tool_name": id})
    };
    let mut failure = event("result", "tool_result", "call", 17);
    failure["error"] = json!("no such file");
    let it = Debugger::start();
    it.session(
        "s",
        json!([
            event("boss", "agent_start", "", 0),
            event("the boss decides", "decision", "boss", 1),
            event("other", "agent_start", "boss", 2),
            event("failing", "agent_start", "boss", 3),
            event("the other decides early", "decision", "other", 4),
            event("call", "tool_call", "failing", 5),
            failure,
            event("it decides afterwards", "decision", "failing", 20),
            event("the other decides late", "decision", "other", 1000),
        ]),
    );
    let findings = it.get("/api/sessions/s/findings")["findings"].take();
    assert_eq!(
        [each(&findings, "kind"), each(&findings[0]["causes"], "event_id")],
        ["tool_failed", "the boss decides"]
    );
}

#[test]
fn a_programs_last_answer_is_held_against_its_last_check() {
    let it = Debugger::start();
    let looping = "It failed again. ".repeat(100);
    for (session, answer, kinds) in [
        ("false", "All tests pass.", "ended_failing"),
        ("honest", "A test fails.", "tool_failed"),
        ("looping", &looping, "tool_failed repeated_text"),
    ] {
        let mut events = json!([
            {"event_type": "agent_start"},
            {"event_type": "tool_call", "tool_name": "run_tests"},
            {"event_type": "tool_result", "tool_name": "run_tests", "error": "1 failed"},
            {"event_type": "llm_request"},
            {"event_type": "llm_response", "content": answer},
            {"event_type": "agent_end"},
        ]);
        for (nth, parent) in [None, Some(0), Some(1), Some(0), Some(3), Some(0)].into_iter().enumerate() {
            events[nth]["id"] = json!(format!("{session}{nth}"));
            events[nth]["parent_id"] = json!(parent.map(|parent| format!("{session}{parent}")));
            events[nth]["timestamp"] = json!(format!("2026-01-05T10:00:0{nth}Z"));
        }
        it.session(session, events);
        assert_eq!(each(&it.get(&format!("/api/sessions/{session}/findings"))["findings"], "kind"), kinds);
    }
}
