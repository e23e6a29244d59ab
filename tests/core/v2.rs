//! What ACP v2 and the later additions to v1 bring: message ids, plans, states, elicitation and MCP over ACP.

use crate::harness::{Tape, Trace, check};
use expect_test::expect;
use serde_json::{Value, json};

fn turn_attribute(trace: &Trace, key: &str) -> Value {
    trace.named("invoke_agent").last().unwrap().attributes.get(key).cloned().unwrap_or_default()
}

/// Each update is its variant, a message id and its content. Gives the turn's parts and its last reply.
#[track_caller]
fn check_messages(updates: &[(&str, &str, Value)], parts: &[&str], last_reply: Option<&str>) {
    let mut lines = "1 s prompt 1\n".to_owned();
    for (variant, id, content) in updates {
        let fields = match *variant {
            "tool_call_update" => json!({"toolCallId": id, "status": "completed"}),
            _ => json!({"messageId": id, "content": content}),
        };
        lines += &format!("2 s {variant} {fields}\n");
    }
    let trace = Tape::version(2, &lines).with_content().run();
    let output: Value =
        serde_json::from_str(turn_attribute(&trace, "gen_ai.output.messages").as_str().unwrap()).unwrap();
    let texts = output[0]["parts"].as_array().unwrap().iter().filter_map(|part| part["content"].as_str());
    assert_eq!(Vec::from_iter(texts), parts);
    assert_eq!(turn_attribute(&trace, "output.value").as_str(), last_reply);
}

fn chunk<'a>(id: &'a str, text: &str) -> (&'a str, &'a str, Value) {
    ("agent_message_chunk", id, json!({"type": "text", "text": text}))
}

#[test]
fn chunks_join_the_message_that_they_name() {
    let interleaved = [chunk("a", "On"), chunk("b", "Tw"), chunk("a", "e"), chunk("b", "o"), chunk("a", "!")];
    check_messages(&interleaved, &["One!", "Two"], Some("Two"));
    let around_a_call = [chunk("a", "On"), ("tool_call_update", "t", Value::Null), chunk("a", "e")];
    check_messages(&around_a_call, &["One"], Some("One"));
    let restated =
        [chunk("a", "x"), chunk("b", "Two"), ("agent_message", "a", json!([{"type": "text", "text": "On"}]))];
    check_messages(&[&restated[..], &[chunk("a", "e")]].concat(), &["One", "Two"], Some("Two"));
}

#[test]
fn a_retracted_message_is_left_out() {
    for nothing in [json!([]), Value::Null] {
        let retract = |id| ("agent_message", id, nothing.clone());
        check_messages(&[chunk("a", "One"), chunk("b", "Two"), retract("b")], &["One"], Some("One"));
        check_messages(&[chunk("a", "One"), chunk("b", "Two"), retract("a")], &["Two"], Some("Two"));
        check_messages(&[chunk("a", "One"), retract("a"), chunk("a", "Two")], &["Two"], Some("Two"));
        check_messages(&[chunk("a", "One"), retract("unknown")], &["One"], Some("One"));
    }
    check_messages(&[chunk("a", "One"), ("agent_message_chunk", "a", Value::Null)], &["One"], Some("One"));
}

#[test]
fn each_plan_is_changed_and_removed_by_its_id() {
    let tape = r#"
        1 s prompt 1
        2 s plan_update {"plan":{"type":"items","planId":"a","entries":[{"content":"Look","status":"pending"}]}}
        3 s plan_update {"plan":{"type":"markdown","planId":"b","content":"Ou"}}
        4 s plan_update {"plan":{"type":"items","planId":"a","entries":[{"content":"Look","status":"completed"}]}}
        5 s plan_update {"plan":{"type":"markdown","planId":"b","content":""},"_meta":{"jetbrains":{"air":{"contentDelta":"tline"}}}}
        6 s plan_removed {"planId":"a"}"#;
    let trace = Tape::version(2, tape).with_content().run();
    let plans = trace.named("invoke_agent")[0].events.iter().map(|event| event.2["acp.plan.text"].as_str().unwrap());
    let expected = [
        "[pending] Look\n",
        "[pending] Look\n[] Ou\n",
        "[completed] Look\n[] Ou\n",
        "[completed] Look\n[] Outline\n",
        "[] Outline\n",
    ];
    assert_eq!(Vec::from_iter(plans), expected);
}

#[test]
fn a_title_is_content_and_stays_until_it_is_replaced_or_cleared() {
    let tape = r#"
        1 s prompt 1
        1 s session_info_update {"title":"First"}
        1 s session_info_update {"updatedAt":"2026-01-01T00:00:00Z"}
        2 agent {"id":1,"result":{"stopReason":"end_turn"}}
        3 client {"id":2,"method":"session/set_title","params":{"sessionId":"s","title":"Second"}}
        3 agent {"id":2,"result":{}}
        3 client {"id":3,"method":"session/set_title","params":{"sessionId":"s","title":"Refused"}}
        3 agent {"id":3,"error":{"code":-32602}}
        4 s prompt 4
        5 agent {"id":4,"result":{"stopReason":"end_turn"}}
        6 s session_info_update {"title":null}
        7 s prompt 5"#;
    let titles = |trace: Trace| {
        Value::from_iter(trace.named("invoke_agent").iter().map(|turn| json!(turn.attributes.get("acp.session.title"))))
    };
    assert_eq!(titles(Tape::version(1, tape).with_content().run()), json!(["First", "Second", null]));
    assert_eq!(titles(Tape::version(1, tape).run()), json!([null, null, null]));
}

pub fn signals() -> Tape {
    let tape = r#"
        1 s prompt 1
        2 s tool_call {"toolCallId":"a","content":[{"type":"terminal","terminalId":"1"}]}
        2 agent {"id":1,"method":"terminal/wait_for_exit","params":{"sessionId":"s","terminalId":"1"}}
        3 client {"id":1,"result":{"exitCode":null,"signal":"SIGKILL"}}
        3 s tool_call_update {"toolCallId":"a","status":"completed"}
        4 s terminal_update {"terminalId":"2","exitStatus":{"signal":"SIGSEGV"}}
        4 s tool_call {"toolCallId":"b","status":"completed","content":[{"type":"terminal","terminalId":"2"}]}
        5 s tool_call {"toolCallId":"c","status":"completed","_meta":{"terminal_exit":{"signal":"SIGTERM"}}}
        6 s terminal_update {"terminalId":"3","exitStatus":{"exitCode":0,"signal":null}}
        6 s tool_call {"toolCallId":"d","status":"completed","content":[{"type":"terminal","terminalId":"3"}]}
        7 agent {"id":1,"result":{"stopReason":"end_turn"}}"#;
    Tape::version(1, tape)
}

#[test]
fn a_command_that_a_signal_ended_has_failed() {
    check(
        signals(),
        expect![[r#"
        acp_session 0-7
          initialize 0-0
        invoke_agent 1-7 stop=end_turn tools=1000
          execute_tool terminal/wait_for_exit 2-3 error ERROR(tool_error) signal=SIGKILL
          execute_tool other 2-3 error ERROR(tool_error) signal=SIGKILL
          execute_tool other 4-4 error ERROR(tool_error) signal=SIGSEGV
          execute_tool other 5-5 error ERROR(tool_error) signal=SIGTERM
          execute_tool other 6-6 exit=0
    "#]],
    );
}

#[test]
fn requires_action_is_time_waiting_for_the_user() {
    let tape = r#"
        1 s prompt 1
        1 agent {"id":1,"result":{"messageId":"m"}}
        1 s subagent_update {"sessionId":"kid","state":{"state":"running"}}
        2 kid state_update {"state":"requires_action"}
        2 s subagent_update {"sessionId":"kid","state":{"state":"requires_action"}}
        3 s subagent_update {"sessionId":"kid","title":"Review"}
        12 kid state_update {"state":"running"}
        20 kid state_update {"state":"requires_action"}
        120 kid state_update {"state":"idle"}
        130 s state_update {"state":"requires_action"}
        1130 s state_update {"state":"running"}
        1140 s state_update {"state":"idle","stopReason":"end_turn"}"#;
    assert_eq!(turn_attribute(&Tape::version(2, tape).run(), "acp.time.user_ms"), 1_110_000);
}

pub fn elicitations() -> Tape {
    let tape = r#"
        1 s prompt 1
        2 s tool_call {"toolCallId":"t"}
        3 agent {"id":1,"method":"elicitation/create","params":{"sessionId":"s","toolCallId":"t","mode":"form","message":"Sure?"}}
        4 client {"id":1,"result":{"action":"decline"}}
        5 s tool_call_update {"toolCallId":"t","status":"failed"}
        10 agent {"id":2,"method":"elicitation/create","params":{"sessionId":"s","mode":"url","elicitationId":"e"}}
        20 client {"id":2,"result":{"action":"accept"}}
        120 agent {"method":"elicitation/complete","params":{"elicitationId":"e"}}
        130 agent {"method":"elicitation/complete","params":{"elicitationId":"unknown"}}
        140 agent {"id":1,"result":{"stopReason":"end_turn"}}"#;
    Tape::version(1, tape)
}

#[test]
fn an_elicitation_sits_under_its_call_and_a_url_waits_for_the_user() {
    check(
        elicitations(),
        expect![[r#"
        acp_session 0-140
          initialize 0-0
        invoke_agent 1-140 stop=end_turn user=111000 tools=2000
          execute_tool other 2-5 rejected
            elicitation/create 3-4 rejected answer=rejected
          elicitation/create 10-20 answer=allowed
    "#]],
    );
}

pub fn mcp_calls() -> Tape {
    let tape = r#"
        1 s prompt 1
        1 agent {"id":1,"method":"mcp/message","params":{"sessionId":"s","method":"tools/list"}}
        1 client {"id":1,"result":{"result":{"tools":[]}}}
        2 s tool_call {"toolCallId":"t"}
        2 agent {"id":2,"method":"mcp/message","params":{"sessionId":"s","toolCallId":"t","method":"tools/call","params":{"name":"find","arguments":{"q":1}}}}
        3 client {"id":2,"result":{"result":{"content":[],"isError":false}}}
        3 s tool_call_update {"toolCallId":"t","status":"completed"}
        4 agent {"id":3,"method":"mcp/message","params":{"sessionId":"s","method":"tools/call","params":{"name":"flagged"}}}
        5 client {"id":3,"result":{"result":{"content":[],"isError":true}}}
        6 agent {"id":4,"method":"mcp/message","params":{"sessionId":"s","method":"tools/call","params":{"name":"unknown"}}}
        7 client {"id":4,"result":{"error":{"code":-32602,"message":"No such tool"}}}
        8 agent {"id":5,"method":"mcp/message","params":{"sessionId":"s","method":"tools/call","params":{"name":"bare"}}}
        9 client {"id":5,"result":{"content":[],"isError":true}}
        10 agent {"id":1,"result":{"stopReason":"end_turn"}}"#;
    Tape::version(1, tape)
}

#[test]
fn a_tool_call_inside_mcp_message_is_a_tool() {
    let trace = check(
        mcp_calls().with_content(),
        expect![[r#"
        acp_session 0-10
          initialize 0-0
        invoke_agent 1-10 stop=end_turn tools=4000
          mcp/message 1-1
          execute_tool other 2-3
            execute_tool find 2-3
          execute_tool flagged 4-5 error ERROR(tool_error)
          execute_tool unknown 6-7 error ERROR(-32602)
          execute_tool bare 8-9 error ERROR(tool_error)
    "#]],
    );
    let call = &trace.named("execute_tool find")[0].attributes;
    assert_eq!(call["gen_ai.tool.call.arguments"], r#"{"q":1}"#);
    assert_eq!(call["gen_ai.tool.call.result"], r#"{"content":[],"isError":false}"#);
}

pub fn child_usage() -> Tape {
    let tape = r#"
        0 client {"id":9,"method":"session/new","params":{}}
        0 agent {"id":9,"result":{"sessionId":"s"}}
        1 s prompt 1
        2 s subagent_update {"sessionId":"kid","state":{"state":"running"}}
        2 kid usage_update {"used":7,"size":9,"cost":{"amount":1,"currency":"USD"}}
        3 kid state_update {"state":"idle","usage":{"inputTokens":5,"outputTokens":3,"cachedReadTokens":1,"cachedWriteTokens":1,"thoughtTokens":1}}
        3 s subagent_update {"sessionId":"kid","state":{"state":"idle","usage":{"inputTokens":5,"outputTokens":3}}}
        4 kid state_update {"state":"running"}
        4 kid usage_update {"used":8,"size":9,"cost":{"amount":1.25,"currency":"USD"}}
        5 kid state_update {"state":"idle"}
        6 s usage_update {"used":2,"size":9,"cost":{"amount":4,"currency":"USD"}}
        6 s state_update {"state":"idle","stopReason":"end_turn","usage":{"inputTokens":50,"outputTokens":30}}"#;
    Tape::version(2, tape)
}

#[test]
fn a_child_sessions_usage_is_its_subagents_and_is_not_added_to_the_turn() {
    check(
        child_usage(),
        expect![[r#"
        acp_session 0-6
          initialize 0-0
          session/new 0-0
        invoke_agent 1-6 stop=end_turn in=50 out=30 basis=turn cost=4.0
          chat 1-6 in=50 out=30 basis=turn
          invoke_agent subagent 2-3 in=7 out=3 basis=turn cost=1.0
          invoke_agent subagent 4-5 cost=0.25
    "#]],
    );
}
