//! Sessions: replay, subagents, running totals and the model.

use crate::harness::{Tape, check};
use expect_test::expect;

#[test]
fn a_replay_takes_in_its_subagents_but_not_a_notice() {
    let tape = r#"
        1 client {"id":1,"method":"session/load","params":{"sessionId":"s"}}
        2 s subagent_update {"sessionId":"kid","title":"Review","state":{"state":"running"}}
        2 kid state_update {"state":"running"}
        2 kid tool_call {"toolCallId":"old","status":"failed"}
        3 s notice {"severity":"info","title":"Loading"}
        4 agent {"id":1,"result":null}
        5 s prompt 2
        6 s subagent_update {"sessionId":"kid","state":{"state":"running"}}
        7 kid tool_call {"toolCallId":"new","status":"completed"}
        8 s subagent_update {"sessionId":"kid","state":{"state":"idle","stopReason":"error"}}
        9 agent {"id":2,"result":{"stopReason":"end_turn"}}"#;
    check(
        Tape::version(1, tape),
        expect![[r#"
            acp_session 0-9
              * acp.notice 3
              * acp.replay 4 updates=3
              initialize 0-0
              session/load 1-4
            invoke_agent 5-9 stop=end_turn
              invoke_agent subagent 6-8 error ERROR(agent_error) stop=error "Review"
                execute_tool other 7-7
        "#]],
    );
}

#[test]
fn v2_replay_lasts_until_its_marker_and_its_snapshot_is_not_billed() {
    let tape = r#"
        1 client {"id":1,"method":"session/resume","params":{"sessionId":"s","replayFrom":{"type":"start"}}}
        2 agent {"id":1,"result":{}}
        3 s tool_call_update {"toolCallId":"old","status":"completed"}
        3 s usage_update {"used":1,"size":9,"cost":{"amount":2,"currency":"USD"}}
        3 s state_update {"state":"idle","stopReason":"end_turn","usage":{"inputTokens":9,"outputTokens":2}}
        4 s replay_complete
        5 s prompt 2
        5 agent {"id":2,"result":{"messageId":"m2"}}
        6 s state_update {"state":"idle","stopReason":"end_turn","usage":{"inputTokens":9,"outputTokens":2}}
        7 s agent_message_chunk {"content":{"type":"text","text":"Hi"}}
        7 s usage_update {"used":1,"size":9,"cost":{"amount":2.5,"currency":"USD"}}
        8 s state_update {"state":"idle","stopReason":"end_turn"}"#;
    check(
        Tape::version(2, tape),
        expect![[r#"
            acp_session 0-8
              * acp.replay 4 updates=3
              initialize 0-0
              session/resume 1-2
            invoke_agent 5-8 stop=end_turn ttft=2000 cost=0.5
        "#]],
    );
}

#[test]
fn a_fork_has_no_baseline_and_a_total_that_falls_is_no_cost() {
    let tape = r#"
        1 client {"id":1,"method":"session/fork","params":{"sessionId":"old"}}
        1 agent {"id":1,"result":{"sessionId":"s"}}
        2 s prompt 2
        2 s usage_update {"used":1,"size":9,"cost":{"amount":5,"currency":"USD"}}
        3 agent {"id":2,"result":{"stopReason":"end_turn"}}
        4 s prompt 3
        4 s usage_update {"used":1,"size":9,"cost":{"amount":6,"currency":"USD"}}
        4 s usage_update {"used":1,"size":9,"cost":null}
        5 agent {"id":3,"result":{"stopReason":"end_turn"}}
        6 s prompt 4
        6 s usage_update {"used":1,"size":9,"cost":{"amount":1,"currency":"USD"}}
        7 agent {"id":4,"result":{"stopReason":"end_turn"}}"#;
    check(
        Tape::version(1, tape),
        expect![[r#"
            acp_session 0-7
              initialize 0-0
              session/fork 1-1
            invoke_agent 2-3 stop=end_turn empty
            invoke_agent 4-5 stop=end_turn empty cost=1.0
            invoke_agent 6-7 stop=end_turn empty
        "#]],
    );
}

#[test]
fn closing_a_session_ends_its_work() {
    let tape = r#"
        1 s prompt 1
        1 agent {"id":1,"result":{"messageId":"m1"}}
        2 s tool_call_update {"toolCallId":"t"}
        2 s subagent_update {"sessionId":"kid"}
        3 client {"id":2,"method":"session/close","params":{"sessionId":"s"}}
        4 agent {"id":2,"result":{}}
        9 other notice"#;
    check(
        Tape::version(2, tape),
        expect![[r#"
            acp_session 0-9
              * acp.notice 9
              initialize 0-0
            invoke_agent 1-4 cancelled cancel-requested tools=2000
              * acp.cancel 3
              execute_tool other 2-4 cancelled
              invoke_agent subagent 2-4 cancelled
              session/close 3-4
        "#]],
    );
}

#[test]
fn the_model_changes_only_when_the_request_succeeds() {
    let tape = r#"
        1 s config_option_update {"configOptions":[{"id":"model","currentValue":"first"}]}
        2 client {"id":1,"method":"session/set_model","params":{"sessionId":"s","modelId":"refused"}}
        2 agent {"id":1,"error":{"code":-32602}}
        3 s prompt 2
        4 agent {"id":2,"result":{"usage":{"inputTokens":9,"outputTokens":2}}}
        5 client {"id":3,"method":"session/set_config_option","params":{"sessionId":"s","configId":"model","value":"second"}}
        5 agent {"id":3,"result":{}}
        6 s prompt 4
        7 agent {"id":4,"result":{"usage":{"inputTokens":9,"outputTokens":2}}}"#;
    check(
        Tape::version(1, tape),
        expect![[r#"
            acp_session 0-7
              initialize 0-0
              session/set_model 2-2 error ERROR(-32602)
              session/set_config_option 5-5
            invoke_agent 3-4 empty in=9 out=2 basis=turn
              chat first 3-4 in=9 out=2 basis=turn
            invoke_agent 6-7 empty in=9 out=2 basis=turn
              chat second 6-7 in=9 out=2 basis=turn
        "#]],
    );
}

#[test]
fn a_killed_turn_has_what_it_had_spent() {
    let tape = r#"
        0 client {"id":0,"method":"initialize","params":{}}
        0 agent {"id":0,"result":{"protocolVersion":1,"agentInfo":{"name":"mistral-vibe"}}}
        0 client {"id":9,"method":"session/new","params":{}}
        0 agent {"id":9,"result":{"sessionId":"s"}}
        1 s prompt 1
        1 s usage_update {"used":1,"cost":{"amount":1},"_meta":{"promptTokens":90,"completionTokens":9}}
        2 agent {"id":1,"result":{"stopReason":"end_turn","usage":{"inputTokens":100,"outputTokens":10}}}
        3 s prompt 2
        4 s usage_update {"used":1,"cost":{"amount":1.5},"_meta":{"promptTokens":300,"completionTokens":30}}"#;
    check(
        Tape::inline(tape),
        expect![[r#"
        acp_session 0-4
          initialize 0-0
          session/new 0-0
        invoke_agent mistral-vibe 1-2 stop=end_turn empty in=100 out=10 basis=session_delta cost=1.0
          chat 1-2 in=100 out=10 basis=session_delta
        invoke_agent mistral-vibe 3-4 unfinished ERROR(unfinished) in=200 out=20 basis=session_delta cost=0.5
          chat 3-4 in=200 out=20 basis=session_delta
    "#]],
    );
}
