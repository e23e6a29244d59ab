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

#[test]
fn v2_an_idle_that_restates_ends_nothing_and_one_with_news_does() {
    let tape = r#"
        1 s prompt 1
        1 s state_update {"state":"running"}
        2 s tool_call_update {"toolCallId":"bg","status":"in_progress"}
        3 s state_update {"state":"idle","stopReason":"end_turn","usage":{"inputTokens":9,"outputTokens":2}}
        3 agent {"id":1,"result":{"messageId":"m1"}}
        4 s prompt 2
        4 agent {"id":2,"result":{}}
        5 s tool_call_update {"toolCallId":"bg","status":"completed"}
        5 s state_update {"state":"idle","stopReason":"end_turn","usage":{"inputTokens":9,"outputTokens":2}}
        6 s state_update {"state":"dozing"}
        6 s state_update {"state":"unknown"}
        7 s state_update {"state":"idle"}
        8 s state_update {"state":"idle","stopReason":"refusal"}"#;
    check(
        Tape::version(2, tape),
        expect![[r#"
            acp_session 0-8
              initialize 0-0
            invoke_agent 1-3 stop=end_turn tools=1000 in=9 out=2 basis=turn
              chat 1-3 in=9 out=2 basis=turn
              execute_tool other 2-5
            invoke_agent 4-8 stop=refusal empty
        "#]],
    );
}

#[test]
fn v2_a_refused_prompt_fails_and_a_retried_one_is_no_new_turn() {
    let tape = r#"
        1 s prompt 1
        2 agent {"id":1,"error":{"code":-32602}}
        3 client {"id":2,"method":"session/prompt","params":{"sessionId":"s","idempotencyKey":"k"}}
        3 agent {"id":2,"result":{"messageId":"m2"}}
        4 s agent_message_chunk {"content":{"type":"text","text":"Hi"}}
        5 client {"id":3,"method":"session/prompt","params":{"sessionId":"s","idempotencyKey":"k"}}
        5 agent {"id":3,"result":{"messageId":"m2"}}
        6 s state_update {"state":"idle","stopReason":null,"usage":null}"#;
    check(
        Tape::version(2, tape),
        expect![[r#"
            acp_session 0-6
              initialize 0-0
            invoke_agent 1-2 error ERROR(-32602)
            invoke_agent 3-6 ttft=1000
              session/prompt 5-5
        "#]],
    );
}

#[test]
fn v1_takes_no_notice_of_states_or_other_unknown_things() {
    let tape = r#"
        1 s prompt 1
        2 s state_update {"state":"running"}
        2 s async_task_spawned {"id":7}
        3 s agent_message_chunk {"content":{"type":"text","text":"Hi"}}
        3 agent {"method":"_vendor/news","params":null}
        4 s state_update {"state":"idle","stopReason":"end_turn"}
        5 agent {"id":1,"error":null,"result":{"stopReason":"tired","usage":{"inputTokens":9,"outputTokens":2}}}"#;
    check(
        Tape::version(1, tape),
        expect![[r#"
            acp_session 0-5
              initialize 0-0
            invoke_agent 1-5 stop=tired ttft=2000 in=9 out=2 basis=turn
              chat 1-5 in=9 out=2 basis=turn
        "#]],
    );
}

#[test]
fn a_cancel_counts_however_it_is_sent() {
    let tape = r#"
        1 s prompt 1
        2 client {"id":null,"method":"session/cancel","params":{"sessionId":"s"}}
        3 agent {"id":1,"result":{"stopReason":"end_turn"}}
        4 s prompt 2
        5 client {"id":3,"method":"session/cancel","params":{"sessionId":"s"}}
        5 agent {"id":3,"result":null}
        6 agent {"id":2,"result":{"stopReason":"end_turn"}}
        7 s prompt 4
        8 client {"method":"$/cancel_request","params":{"requestId":4}}
        9 agent {"id":4,"result":{"stopReason":"end_turn"}}
        10 s prompt 5
        11 agent {"method":"$/cancel_request","params":{"requestId":5}}
        11 s agent_message_chunk {"content":{"type":"text","text":"Hi"}}
        12 agent {"id":5,"result":{"stopReason":"end_turn"}}"#;
    check(
        Tape::version(1, tape),
        expect![[r#"
            acp_session 0-12
              initialize 0-0
            invoke_agent 1-3 cancelled stop=end_turn cancel-requested
              * acp.cancel 2
            invoke_agent 4-6 cancelled stop=end_turn cancel-requested
              * acp.cancel 5
              session/cancel 5-5
            invoke_agent 7-9 cancelled stop=end_turn cancel-requested
              * acp.cancel 8
            invoke_agent 10-12 stop=end_turn ttft=1000
        "#]],
    );
}

#[test]
fn a_question_is_the_users_time_whether_it_names_the_session_or_the_prompt() {
    let tape = r#"
        1 s prompt 1
        2 agent {"id":1,"method":"elicitation/create","params":{"sessionId":"s","mode":"form"}}
        3 client {"id":1,"result":{"action":"decline"}}
        4 agent {"id":2,"method":"elicitation/create","params":{"requestId":1,"mode":"url"}}
        6 client {"id":2,"result":{"action":"accept"}}
        7 agent {"method":"elicitation/complete","params":{"elicitationId":"e"}}
        8 agent {"id":1,"result":{"stopReason":"end_turn"}}"#;
    check(
        Tape::version(1, tape),
        expect![[r#"
            acp_session 0-8
              initialize 0-0
            invoke_agent 1-8 stop=end_turn user=3000
              elicitation/create 2-3 rejected answer=rejected
              elicitation/create 4-6 answer=allowed
        "#]],
    );
}

#[test]
fn batches_and_interleaved_sessions_keep_their_own_turns() {
    let tape = r#"
        1 client [{"id":1,"method":"session/prompt","params":{"sessionId":"a"}},7,{"id":"1","method":"session\/prompt","params":{"sessionId":"b"}}]
        2 a tool_call {"toolCallId":"t","kind":"read"}
        3 b tool_call {"toolCallId":"t","kind":"edit"}
        4 b tool_call_update {"toolCallId":"t","status":"failed"}
        5 a tool_call_update {"toolCallId":"t","status":"completed"}
        6 agent [{"id":"1","result":{"stopReason":"max_tokens"}},{"id":1.0,"result":{"stopReason":"end_turn","_meta":{"quota":{"token_count":{"input_tokens":9,"output_tokens":2}}}}}]"#;
    check(
        Tape::version(1, tape),
        expect![[r#"
            acp_session 0-6
              initialize 0-0
            invoke_agent 1-6 stop=max_tokens tools=1000
              execute_tool edit 3-4 error ERROR(tool_error)
            invoke_agent 1-6 stop=end_turn tools=3000 in=9 out=2 basis=turn
              chat 1-6 in=9 out=2 basis=turn
              execute_tool read 2-5
        "#]],
    );
}

#[test]
fn plans_notices_and_compactions_are_events() {
    let tape = r#"
        1 s prompt 1
        2 s plan {"entries":[{"status":"pending"},{"status":"new"}]}
        3 s plan_update {"plan":{"type":"markdown","planId":"p","content":"Go"}}
        4 s plan_removed {"planId":"p"}
        5 s compaction_summary_chunk {"compactionId":"c"}
        6 s compaction_summary_chunk {"compactionId":"c"}
        7 s compaction_update {"compactionId":"c","status":"completed"}
        8 s notice {"severity":"warning","title":"Slow"}
        9 agent {"id":1,"result":{"stopReason":"end_turn"}}"#;
    check(
        Tape::version(1, tape),
        expect![[r#"
            acp_session 0-9
              initialize 0-0
            invoke_agent 1-9 stop=end_turn
              * acp.plan 2 entries=2
              * acp.plan 3 entries=3
              * acp.plan 4 entries=2
              * acp.compaction 5 status=in_progress
              * acp.compaction 7 status=completed
              * acp.notice 8
        "#]],
    );
}
