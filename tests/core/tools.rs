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
