//! Tool calls in orders that no fixture has.

use crate::harness::{Tape, check};
use expect_test::expect;

#[test]
fn a_permission_alone_makes_no_tool_and_no_tool_time() {
    let tape = r#"
        1 client {"id":1,"method":"session/prompt","params":{"sessionId":"s"}}
        2 agent {"id":1,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"t"},"options":[{"optionId":"y","kind":"allow_once"}]}}
        3 client {"id":1,"result":{"outcome":{"outcome":"selected","optionId":"y"}}}
        9 agent {"id":1,"result":{"stopReason":"end_turn"}}"#;
    check(
        Tape::inline(tape),
        expect![[r#"
            acp_session 0-9
            invoke_agent 1-9 stop=end_turn user=1000
              session/request_permission 2-3 answer=allowed
        "#]],
    );
}

#[test]
fn a_finished_id_starts_a_new_call_only_when_announced() {
    let tape = r#"
        1 client {"id":1,"method":"session/prompt","params":{"sessionId":"s"}}
        2 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"t","title":"First"}}}
        3 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"t","kind":"read","status":"completed"}}}
        4 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call_update","toolCallId":"t","status":"failed"}}}
        5 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"t","title":"Second"}}}
        6 agent {"id":1,"result":{"stopReason":"end_turn"}}
        7 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call_update","toolCallId":"t","status":"completed"}}}"#;
    check(
        Tape::inline(tape),
        expect![[r#"
            acp_session 0-7
            invoke_agent 1-6 stop=end_turn tools=2000
              execute_tool read 2-3 "First"
              execute_tool other 5-7 "Second"
        "#]],
    );
}

#[test]
fn a_permission_left_over_from_an_earlier_turn_does_not_claim_a_later_call() {
    let tape = r#"
        1 s prompt 1
        2 agent {"id":1,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"t"},"options":[{"optionId":"a","kind":"reject_always"},{"optionId":"b","kind":"allow_always"}]}}
        3 client {"id":1,"result":{"outcome":"selected","optionId":"a"}}
        4 agent {"id":1,"result":{"stopReason":"end_turn"}}
        5 s prompt 2
        6 s tool_call {"toolCallId":"t"}
        7 s tool_call_update {"toolCallId":"t","status":"failed"}
        8 agent {"id":2,"result":{"stopReason":"end_turn"}}"#;
    check(
        Tape::version(1, tape),
        expect![[r#"
            acp_session 0-8
              initialize 0-0
            invoke_agent 1-4 stop=end_turn user=1000
              session/request_permission 2-3 rejected answer=rejected
            invoke_agent 5-8 stop=end_turn tools=1000
              execute_tool other 6-7 error ERROR(tool_error)
        "#]],
    );
}

#[test]
fn null_keeps_a_field_in_v1() {
    let tape = r#"
        1 s tool_call {"toolCallId":"t","title":"Look","kind":"read"}
        2 s tool_call_update {"toolCallId":"t","title":null,"kind":null,"status":"completed"}"#;
    check(
        Tape::version(1, tape),
        expect![[r#"
            acp_session 0-2
              initialize 0-0
              execute_tool read 1-2 outside-turn "Look"
        "#]],
    );
}

#[test]
fn null_clears_a_field_in_v2_and_an_unknown_status_is_running() {
    let tape = r#"
        1 s tool_call_update {"toolCallId":"t","title":"Look","kind":"read"}
        2 s tool_call_update {"toolCallId":"t","title":null,"kind":null,"status":"paused"}
        3 s tool_call_update {"toolCallId":"t","status":"pondering"}
        4 s tool_call_update {"toolCallId":"t","status":"cancelled"}"#;
    check(
        Tape::version(2, tape),
        expect![[r#"
            acp_session 0-4
              initialize 0-0
              execute_tool other 1-4 cancelled outside-turn
        "#]],
    );
}

#[test]
fn v2_cancels_one_call_and_spares_the_background() {
    let tape = r#"
        1 s prompt 1
        1 agent {"id":1,"result":{"messageId":"m1"}}
        2 s tool_call_update {"toolCallId":"a","name":"asked"}
        2 s tool_call_update {"toolCallId":"b","name":"by_terminal","content":[{"type":"terminal","terminalId":"x"}]}
        2 s tool_call_update {"toolCallId":"c","name":"spared"}
        2 s tool_call_update {"toolCallId":"d","name":"with_turn"}
        3 client {"id":2,"method":"tool_call/cancel","params":{"sessionId":"s","toolCallId":"a"}}
        3 client {"id":3,"method":"terminal/cancel","params":{"sessionId":"s","terminalId":"x"}}
        3 agent [{"id":2,"result":{}},{"id":3,"result":{}}]
        4 s tool_call_update {"toolCallId":"a","status":"failed"}
        4 s tool_call_update {"toolCallId":"b","status":"failed"}
        5 client {"method":"session/cancel","params":{"sessionId":"s"}}
        6 s state_update {"state":"idle","stopReason":"cancelled","background":[{"type":"tool_call","toolCallId":"c"}]}
        7 s tool_call_update {"toolCallId":"c","status":"failed"}"#;
    check(
        Tape::version(2, tape),
        expect![[r#"
            acp_session 0-7
              initialize 0-0
            invoke_agent 1-6 cancelled stop=cancelled cancel-requested tools=4000
              * acp.cancel 5
              execute_tool asked 2-4 cancelled
              execute_tool by_terminal 2-4 cancelled
              execute_tool spared 2-7 error ERROR(tool_error)
              execute_tool with_turn 2-6 cancelled
              tool_call/cancel 3-3
              terminal/cancel 3-3
        "#]],
    );
}

#[test]
fn an_exit_code_reaches_a_call_that_shows_its_terminal_late() {
    let tape = r#"
        1 s tool_call_update {"toolCallId":"t","kind":"execute"}
        2 s terminal_update {"terminalId":"x","exitStatus":{"exitCode":3}}
        3 s tool_call_update {"toolCallId":"t","status":"completed","content":[{"type":"terminal","terminalId":"x"}]}"#;
    check(
        Tape::version(2, tape),
        expect![[r#"
            acp_session 0-3
              initialize 0-0
              execute_tool execute 1-3 error ERROR(tool_error) outside-turn exit=3
        "#]],
    );
}

#[test]
fn open_permissions_overlap_and_a_v2_command_subject_finds_its_call() {
    let tape = r#"
        1 s prompt 1
        1 agent {"id":1,"result":{"messageId":"m1"}}
        2 s tool_call_update {"toolCallId":"a"}
        2 s tool_call_update {"toolCallId":"b"}
        3 agent {"id":1,"method":"session/request_permission","params":{"sessionId":"s","subject":{"type":"command","toolCallId":"a"},"options":[{"optionId":"a","kind":"reject_always"},{"optionId":"b","kind":"allow_always"}]}}
        4 agent {"id":2,"method":"session/request_permission","params":{"sessionId":"s","subject":{"type":"tool_call","toolCall":{"toolCallId":"b"}},"options":[{"optionId":"a","kind":"reject_always"},{"optionId":"b","kind":"allow_always"}]}}
        5 client {"id":2,"result":{"outcome":{"outcome":"selected","optionId":"b"}}}
        6 client {"id":1,"result":{"outcome":{"outcome":"selected","optionId":"a"}}}
        7 s tool_call_update {"toolCallId":"a","status":"failed"}
        7 s tool_call_update {"toolCallId":"b","status":"failed"}
        8 s state_update {"state":"idle","stopReason":"end_turn"}"#;
    check(
        Tape::version(2, tape),
        expect![[r#"
            acp_session 0-8
              initialize 0-0
            invoke_agent 1-8 stop=end_turn user=3000 tools=2000
              execute_tool other 2-7 rejected
                session/request_permission 3-6 rejected answer=rejected
              execute_tool other 2-7 error ERROR(tool_error)
                session/request_permission 4-5 answer=allowed
        "#]],
    );
}
