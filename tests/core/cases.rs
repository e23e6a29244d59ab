//! One test for each tape in `fixtures/cases`. `fixtures/README.md` says what each shows.

use crate::harness::{Tape, check};
use acpscope::acp::Basis;
use expect_test::expect;

#[test]
fn agent_dies() {
    check(
        Tape::fixture("cases/agent-dies"),
        expect![[r#"
            acp_session 0-1.5 noise=1
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-1.5 unfinished ERROR(unfinished) user=300 tools=100
              execute_tool execute 1.1-1.5 unfinished "Run checks"
                session/request_permission 1.2-1.5 unfinished ERROR(unfinished) "Run checks"
        "#]],
    );
}

#[test]
fn bom_crlf() {
    let trace = check(
        Tape::fixture("cases/bom-crlf"),
        expect![[r#"
            acp_session 0-2
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2 stop=end_turn ttft=500
        "#]],
    );
    let connection = &trace.named("acp_session")[0].attributes;
    assert!(connection.contains_key("acp.client.name") && connection.contains_key("gen_ai.agent.name"));
}

#[test]
fn cancel_variants() {
    check(
        Tape::fixture("cases/cancel-variants"),
        expect![[r#"
            acp_session 0-8
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2.1 cancelled stop=end_turn cancel-requested tools=1000
              * acp.cancel 2
              execute_tool execute 1.1-2.1 cancelled "Run slow checks"
            invoke_agent demo-agent 3-4.1 cancelled stop=cancelled cancel-requested user=800 tools=200
              * acp.cancel 4
              execute_tool delete 3.1-4.1 cancelled "Remove output"
                session/request_permission 3.2-4 cancelled "Remove output" answer=cancelled
            invoke_agent demo-agent 5-5.6 cancelled cancel-requested
              * acp.cancel 5.5
            invoke_agent demo-agent 7-8 stop=end_turn ttft=500
        "#]],
    );
}

#[test]
fn escape_prefix() {
    check(
        Tape::fixture("cases/escape-prefix"),
        expect![[r#"
            acp_session 0-2 noise=2
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2 stop=end_turn ttft=500
        "#]],
    );
}

#[test]
fn failed_turns() {
    check(
        Tape::fixture("cases/failed-turns"),
        expect![[r#"
            acp_session 0-5
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2 error ERROR(agent_error) stop=error
            invoke_agent demo-agent 3-3.2 stop=end_turn empty
            invoke_agent demo-agent 4-5 error ERROR(-32603) ttft=200
        "#]],
    );
}

#[test]
fn huge_line() {
    check(
        Tape::fixture("cases/huge-line"),
        expect![[r#"
            acp_session 0-2
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2 stop=end_turn tools=300
              execute_tool read 1.1-1.4 "Read data file"
              execute_tool fs/read_text_file 1.2-1.3
        "#]],
    );
}

#[test]
fn load_replay() {
    check(
        Tape::fixture("cases/load-replay"),
        expect![[r#"
            acp_session 0-2
              * acp.replay 0.5 updates=5
              initialize 0-0.1
              session/load 0.2-0.5
            invoke_agent demo-agent 1-2 stop=end_turn ttft=600 tools=300 cost=0.25
              execute_tool execute 1.2-1.5 "Run checks"
        "#]],
    );
}

#[test]
fn load_replay_late() {
    check(
        Tape::fixture("cases/load-replay-late"),
        expect![[r#"
            acp_session 0-6
              initialize 0-0.1
              session/load 0.2-0.25
              execute_tool read 0.31-0.32 error ERROR(tool_error) outside-turn "Read a.txt"
            invoke_agent demo-agent 5-6 stop=end_turn ttft=500
        "#]],
    );
}

#[test]
fn lone_surrogate() {
    let trace = check(
        Tape::fixture("cases/lone-surrogate").with_content(),
        expect![[r#"
            acp_session 0-2
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2 stop=end_turn ttft=600 tools=400
              execute_tool search 1.1-1.5 "List notes"
        "#]],
    );
    expect![[r#"[{"role":"assistant","parts":[{"type":"tool_call","id":"t1","name":"search","arguments":null},{"type":"tool_call_response","id":"t1","response":{"text":"cut here \ufffd"}},{"type":"text","content":"left �� right, literal \\ud83d"}],"finish_reason":"stop"}]"#]].assert_eq(trace.named("invoke_agent")[0].attributes["gen_ai.output.messages"].as_str().unwrap());
}

#[test]
fn outside_turn() {
    check(
        Tape::fixture("cases/outside-turn"),
        expect![[r#"
            acp_session 0-63.5
              initialize 0-0.1
              session/new 0.2-0.3
              execute_tool read 62.5-63 outside-turn "Read queue"
            invoke_agent demo-agent 1-2 stop=end_turn ttft=500
        "#]],
    );
}

#[test]
fn overlapping_prompts() {
    check(
        Tape::fixture("cases/overlapping-prompts"),
        expect![[r#"
            acp_session 0-3
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-3 stop=end_turn ttft=1800 tools=1300
              execute_tool execute 1.2-2.5 "Run checks"
            invoke_agent demo-agent 1.5-1.6 stop=refusal empty
        "#]],
    );
}

#[test]
fn permission_first() {
    check(
        Tape::fixture("cases/permission-first"),
        expect![[r#"
            acp_session 0-4
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-4 stop=end_turn user=1200 tools=500
              session/request_permission 1.2-2.2 "Run checks" answer=allowed
              execute_tool execute 1.2-2.5 "Run checks"
              execute_tool edit 2.6-3 "Edit notes"
                session/request_permission 2.7-2.9 "Edit notes" answer=allowed
              execute_tool other 3.5-3.5 error ERROR(tool_error)
        "#]],
    );
}

#[test]
fn secrets() {
    let trace = check(
        Tape::fixture("cases/secrets").with_content(),
        expect![[r#"
            acp_session 0-2
              initialize 0-0.1
              authenticate 0.11-0.12
              authenticate 0.13-0.14
              providers/set 0.15-0.16
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2 stop=end_turn tools=200
              execute_tool terminal/create 1.2-1.3
              execute_tool terminal/release 1.4-1.5
        "#]],
    );
    assert!(!format!("{trace:?}").contains("CANARY"));
}

#[test]
fn spec_subagent_session() {
    check(
        Tape::fixture("cases/spec-subagent-session"),
        expect![[r#"
            acp_session 0-3
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-3 stop=end_turn tools=1400
              execute_tool other 1.1-2.5 "Delegate survey"
              invoke_agent subagent 1.2-2.2 stop=end_turn "Surveyor"
                execute_tool search 1.3-1.6 "Find test files"
        "#]],
    );
}

#[test]
fn spec_v2_turns() {
    check(
        Tape::fixture("cases/spec-v2-turns"),
        expect![[r#"
            acp_session 0-11
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-3 stop=end_turn ttft=1800 user=1010 tools=390 in=100 out=20 basis=turn
              chat 1-3 in=100 out=20 basis=turn
              execute_tool shell 1.2-2.6 "Run checks"
                session/request_permission 1.3-2.3 "Run checks" answer=allowed
            invoke_agent demo-agent 10-11 error ERROR(-32603) stop=error unprompted
        "#]],
    );
}

#[test]
fn stdin_fragment() {
    check(
        Tape::fixture("cases/stdin-fragment"),
        expect![[r#"
            acp_session 0-2 noise=2
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2 stop=end_turn tools=800
              execute_tool fs/read_text_file 1.2-2 unfinished ERROR(unfinished)
        "#]],
    );
}

#[test]
fn stdout_noise() {
    check(
        Tape::fixture("cases/stdout-noise"),
        expect![[r#"
            acp_session 0-2 noise=3
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2 stop=end_turn ttft=500
        "#]],
    );
}

#[test]
fn string_ids() {
    check(
        Tape::fixture("cases/string-ids"),
        expect![[r#"
            acp_session 0-3
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-3 stop=end_turn user=1000 tools=300
              session/set_mode 1.1-1.2
              execute_tool execute 1.3-2.6 "Run checks"
                session/request_permission 1.4-2.4 "Run checks" answer=allowed
        "#]],
    );
}

#[test]
fn subagent_meta() {
    check(
        Tape::fixture("cases/subagent-meta"),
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
fn tool_never_ends() {
    check(
        Tape::fixture("cases/tool-never-ends"),
        expect![[r#"
            acp_session 0-61
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2 stop=end_turn ttft=800 tools=800
              execute_tool read 1.1-1.1 "Read a.txt"
              execute_tool read 1.2-2 unfinished "Read b.txt"
              execute_tool other 1.3-2 unfinished "Look around"
            invoke_agent demo-agent 60-61 stop=end_turn ttft=500
        "#]],
    );
}

#[test]
fn traceparent() {
    let trace = check(
        Tape::fixture("cases/traceparent"),
        expect![[r#"
            acp_session 0-6
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2 stop=end_turn tools=400
              execute_tool execute 1.1-1.5 "Run checks"
            invoke_agent demo-agent 3-4 stop=end_turn empty
            invoke_agent demo-agent 5-6 stop=end_turn empty
        "#]],
    );
    let turns = trace.named("invoke_agent");
    assert_eq!((turns[0].trace_id, turns[0].parent_id), ([0xaa; 16], Some([0x11; 8])));
    assert!(!turns[0].trace_state.is_empty());
    assert_eq!(turns[1].trace_id, [0xbb; 16]);
    assert!(turns[2].parent_id.is_none() && ![[0; 16], [0xaa; 16], [0xbb; 16]].contains(&turns[2].trace_id));
}

#[test]
fn unanswered_extension() {
    check(
        Tape::fixture("cases/unanswered-extension"),
        expect![[r#"
            acp_session 0-120
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-120 unfinished ERROR(unfinished) cancel-requested tools=400
              * acp.cancel 120
              execute_tool execute 1.1-1.5 "Run checks"
              _demo/pending_input 1.6-120 unfinished ERROR(unfinished)
        "#]],
    );
}

#[test]
fn usage_cumulative() {
    check(
        Tape::fixture("cases/usage-cumulative"),
        expect![[r#"
            acp_session 0-6
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2 stop=end_turn ttft=500 in=1000 out=100 basis=turn
              chat 1-2 in=1000 out=100 basis=turn
            invoke_agent demo-agent 3-4 stop=end_turn ttft=500 in=2200 out=180 basis=turn
              chat 3-4 in=2200 out=180 basis=turn
            invoke_agent demo-agent 5-6 stop=end_turn ttft=500 in=3500 out=300 basis=turn
              chat 5-6 in=3500 out=300 basis=turn
        "#]],
    );
}

#[test]
fn usage_cumulative_read_per_session() {
    let tape = Tape::fixture("cases/usage-cumulative").with_header(|header| header.basis = Basis::named("session"));
    check(
        tape,
        expect![[r#"
            acp_session 0-6
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2 stop=end_turn ttft=500 in=1000 out=100 basis=session_delta
              chat 1-2 in=1000 out=100 basis=session_delta
            invoke_agent demo-agent 3-4 stop=end_turn ttft=500 in=1200 out=80 basis=session_delta
              chat 3-4 in=1200 out=80 basis=session_delta
            invoke_agent demo-agent 5-6 stop=end_turn ttft=500 in=1300 out=120 basis=session_delta
              chat 5-6 in=1300 out=120 basis=session_delta
        "#]],
    );
}

#[test]
fn usage_per_turn() {
    check(
        Tape::fixture("cases/usage-per-turn"),
        expect![[r#"
            acp_session 0-4
              initialize 0-0.1
              session/new 0.2-0.3
            invoke_agent demo-agent 1-2 stop=end_turn ttft=500 in=5010 out=40 basis=turn
              chat 1-2 in=5010 out=40 basis=turn
            invoke_agent demo-agent 3-4 stop=end_turn ttft=500 in=5062 out=60 basis=turn
              chat 3-4 in=5062 out=60 basis=turn
        "#]],
    );
}
