//! Turns in orders that no fixture has.

use crate::harness::{Tape, check};
use expect_test::expect;

#[test]
fn v2_prompts_that_share_one_stretch_of_work_are_billed_once_and_not_empty() {
    let tape = r#"
        1 client {"id":1,"method":"session/prompt","params":{"sessionId":"s"}}
        1 agent {"id":1,"result":{"messageId":"a"}}
        2 client {"id":2,"method":"session/prompt","params":{"sessionId":"s"}}
        2 agent {"id":2,"result":{"messageId":"b"}}
        3 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Both done."}}}}
        4 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"state_update","state":"idle","stopReason":"end_turn","usage":{"inputTokens":9,"outputTokens":2}}}}"#;
    check(
        Tape::inline(tape),
        expect![[r#"
            acp_session 0-4
            invoke_agent 1-4 stop=end_turn ttft=2000 in=9 out=2 basis=turn
              chat 1-4 in=9 out=2 basis=turn
            invoke_agent 2-4 stop=end_turn
        "#]],
    );
}

#[test]
fn one_trace_for_the_connection_holds_its_turns() {
    let tape = Tape::fixture("cases/subagent-meta")
        .with_header(|header| header.identity.trace_per = acpscope::telemetry::TracePer::Connection);
    check(
        tape,
        expect![[r#"
            acp_session 0-3
              initialize 0-0.1
              session/new 0.2-0.3
              invoke_agent demo-agent 1-3 stop=end_turn tools=1400
                execute_tool Task 1.1-2.5 "Survey the tests"
                  execute_tool Glob 1.3-1.6 "Find test files"
                execute_tool Read 1.4-1.7 "Read notes"
        "#]],
    );
}
