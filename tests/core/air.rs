//! What the adapters report in their own way when the client is JetBrains Air.

use crate::harness::{Tape, check};
use expect_test::expect;
use serde_json::json;

fn failure(revision: u64, severity: &str, category: &str) -> String {
    let record =
        json!({"id": category, "revision": revision, "severity": severity, "category": category, "title": "Busy"});
    format!(r#""_meta":{}"#, json!({"jetbrains": {"air": {"version": 1, "sessionFailure": record}}}))
}

pub fn failures() -> Tape {
    let (retry, fatal) = (failure(1, "warning", "limit"), failure(2, "error", "limit"));
    let (notice, of_another_turn) = (failure(1, "warning", "unknown"), failure(1, "error", "service"));
    let tape = format!(
        r#"
        1 s prompt 1
        2 s session_info_update {{{retry}}}
        3 s session_info_update {{{retry}}}
        4 agent {{"id":1,"result":{{"stopReason":"end_turn",{fatal}}}}}
        5 s prompt 2
        6 s session_info_update {{{of_another_turn}}}
        7 s session_info_update {{{notice}}}
        8 agent {{"id":2,"result":{{"stopReason":"end_turn",{notice}}}}}"#
    );
    Tape::version(1, &tape)
}

#[test]
fn only_an_error_with_the_end_of_a_turn_fails_it_and_its_title_is_content() {
    let trace = check(
        failures(),
        expect![[r#"
        acp_session 0-8
          initialize 0-0
        invoke_agent 1-4 error ERROR(agent_error) stop=end_turn category=limit
          * acp.retry 2
          * acp.notice 2
        invoke_agent 5-8 stop=end_turn empty
          * acp.notice 6
          * acp.notice 7
    "#]],
    );
    assert_eq!(trace.named("invoke_agent")[0].error.as_deref(), Some("the agent reported a failure"));
    assert_eq!(failures().with_content().run().named("invoke_agent")[0].error.as_deref(), Some("Busy"));
}

#[test]
fn a_compaction_is_no_tool_call() {
    let tape = r#"
        1 s prompt 1
        2 s tool_call {"toolCallId":"c","status":"in_progress","_meta":{"jetbrains":{"air":{"contextCompaction":{"version":1}}}}}
        3 s tool_call_update {"toolCallId":"c","status":"in_progress"}
        4 s tool_call_update {"toolCallId":"c","status":"completed"}
        5 s tool_call {"toolCallId":"t","status":"completed","_meta":{"jetbrains":{"air":{"version":1}}}}
        6 agent {"id":1,"result":{"stopReason":"end_turn"}}"#;
    check(
        Tape::version(1, tape),
        expect![[r#"
        acp_session 0-6
          initialize 0-0
        invoke_agent 1-6 stop=end_turn
          * acp.compaction 2 status=in_progress
          * acp.compaction 4 status=completed
          execute_tool other 5-5
    "#]],
    );
}

#[test]
fn a_spawned_subagent_holds_its_calls() {
    let tape = r#"
        1 s prompt 1
        2 s subagent_spawned {"subagentSessionId":"kid","name":"Review"}
        3 kid tool_call {"toolCallId":"t","status":"completed"}
        4 s subagent_state_update {"subagentSessionId":"kid","state":"failed"}
        5 agent {"id":1,"result":{"stopReason":"end_turn"}}"#;
    check(
        Tape::version(1, tape),
        expect![[r#"
        acp_session 0-5
          initialize 0-0
        invoke_agent 1-5 stop=end_turn
          invoke_agent subagent 2-4 error ERROR(agent_error) "Review"
            execute_tool other 3-3
    "#]],
    );
}
