//! Real agents, each with its own habits. A new row in the quirks table needs a tape here.

use crate::harness::{Tape, check};
use expect_test::expect;

#[test]
fn claude_load() {
    check(
        Tape::fixture("real/claude-load"),
        expect![[r#"
            acp_session 0-18.6
              * acp.replay 14.1 updates=8
              initialize 0.04-5.74
              session/load 5.74-14.1
            invoke_agent @agentclientprotocol/claude-agent-acp 15.11-18.6 stop=end_turn ttft=3077 in=6000 out=56 basis=turn
              chat claude-opus-5-5 15.11-18.6 in=6000 out=56 basis=turn
        "#]],
    );
}

#[test]
fn claude_subagent() {
    check(
        Tape::fixture("real/claude-subagent"),
        expect![[r#"
            acp_session 0-23.84
              initialize 0.02-3.5
              session/new 3.5-11.64
            invoke_agent @agentclientprotocol/claude-agent-acp 11.95-21.65 stop=end_turn ttft=9550 tools=3910 in=15000 out=265 basis=turn cost=0.0596
              chat claude-opus-5-5 11.95-21.65 in=15000 out=265 basis=turn
              execute_tool Agent 16.99-20.9 "Review greet.py"
                execute_tool Read 19.41-19.75 "Read greet.py"
            invoke_agent @agentclientprotocol/claude-agent-acp 22.06-23.84 stop=end_turn ttft=1523 in=13000 out=113 basis=turn cost=0.04932
              chat claude-opus-5-5 22.06-23.84 in=13000 out=113 basis=turn
        "#]],
    );
}

#[test]
fn claude_subagent_sessions() {
    check(
        Tape::fixture("real/claude-subagent-sessions"),
        expect![[r#"
            acp_session 0-23.18
              initialize 0.03-6.38
              session/new 6.38-14.2
            invoke_agent @agentclientprotocol/claude-agent-acp 14.5-23.18 stop=end_turn ttft=8518 tools=301 in=15000 out=265 basis=turn cost=0.0596
              chat claude-opus-5-5 14.5-23.18 in=15000 out=265 basis=turn
              invoke_agent subagent 19.01-22.43 stop=end_turn "Review greet.py"
                execute_tool Read 21.26-21.56 "Read greet.py"
        "#]],
    );
}

#[test]
fn claude_tools() {
    check(
        Tape::fixture("real/claude-tools"),
        expect![[r#"
            acp_session 0-24.74
              initialize 0.05-6.08
              session/new 6.08-14.04
            invoke_agent @agentclientprotocol/claude-agent-acp 14.34-24.74 stop=end_turn ttft=3872 user=1003 tools=3333 in=15000 out=265 basis=turn cost=0.0596
              chat claude-opus-5-5 14.34-24.74 in=15000 out=265 basis=turn
              execute_tool Read 18.31-20.18 "Read greet.py"
              execute_tool Edit 20.85-21.93 "Edit greet.py"
                session/request_permission 21.27-21.77 "Edit greet.py" answer=allowed
              execute_tool Bash 22.64-24.03 "python3 greet.py && touch ran.txt"
                session/request_permission 23.02-23.52 "python3 greet.py && touch ran.txt" answer=allowed
        "#]],
    );
}

#[test]
fn claude_v2_tools() {
    check(
        Tape::fixture("real/claude-v2-tools"),
        expect![[r#"
            acp_session 0-27.46
              initialize 0.04-4.18
              session/new 4.18-10.83
            invoke_agent @agentclientprotocol/claude-agent-acp 11.13-20.32 stop=end_turn ttft=2884 user=1069 tools=3011 in=15000 out=265 basis=turn cost=0.0596
              chat claude-opus-5-5 11.13-20.32 in=15000 out=265 basis=turn
              execute_tool Read 14.13-15.57 "Read greet.py"
              execute_tool Edit 16.37-17.47 "Edit greet.py"
                session/request_permission 16.77-17.27 "Edit greet.py" answer=allowed
              execute_tool Bash 18.26-19.81 "python3 greet.py && touch ran.txt" exit=0
                session/request_permission 18.81-19.31 "python3 greet.py && touch ran.txt" answer=allowed
            invoke_agent @agentclientprotocol/claude-agent-acp 20.72-25.44 stop=end_turn ttft=1132 in=30000 out=230 basis=turn cost=0.1132
              * acp.plan 22.3 entries=1
              * acp.plan 22.4 entries=1
              * acp.plan 23.67 entries=1
              * acp.plan 23.97 entries=1
              chat claude-opus-5-5 20.72-25.44 in=30000 out=230 basis=turn
            invoke_agent @agentclientprotocol/claude-agent-acp 25.84-27.46 error ERROR(-32603) stop=error ttft=1571
        "#]],
    );
}

#[test]
fn codex_cancel() {
    check(
        Tape::fixture("real/codex-cancel"),
        expect![[r#"
            acp_session 0-17.16
              initialize 0.04-4.68
              session/new 4.68-5.21
            invoke_agent @agentclientprotocol/codex-acp 5.53-7.41 cancelled stop=cancelled cancel-requested ttft=1163
              * acp.cancel 7.3
            invoke_agent @agentclientprotocol/codex-acp 7.81-9.46 cancelled stop=cancelled cancel-requested ttft=642 user=503 tools=135 in=3000 out=53 basis=turn
              * acp.cancel 9.21
              chat gpt-5.5 7.81-9.46 in=3000 out=53 basis=turn
              execute_tool execute 8.69-9.32 cancelled "rm -r build"
                session/request_permission 8.71-9.21 cancelled "rm -r build" answer=cancelled
            invoke_agent @agentclientprotocol/codex-acp 9.87-14.02 cancelled stop=cancelled cancel-requested user=536 tools=2648 in=4000 out=54 basis=turn
              * acp.cancel 13.85
              chat gpt-5.5 9.87-14.02 in=4000 out=54 basis=turn
              execute_tool execute 10.84-14.02 cancelled "python3 slow.py"
                session/request_permission 10.85-11.38 "python3 slow.py" answer=allowed
            invoke_agent @agentclientprotocol/codex-acp 14.42-15.6 stop=end_turn ttft=902 in=5000 out=55 basis=turn
              chat gpt-5.5 14.42-15.6 in=5000 out=55 basis=turn
            invoke_agent @agentclientprotocol/codex-acp 16-17.16 unfinished ERROR(unfinished) ttft=664
        "#]],
    );
}

#[test]
fn codex_error() {
    check(
        Tape::fixture("real/codex-error"),
        expect![[r#"
            acp_session 0-11.73
              initialize 0.02-5.08
              session/new 5.08-5.55
            invoke_agent @agentclientprotocol/codex-acp 5.86-6.88 error ERROR(agent_error) stop=end_turn ttft=744
            invoke_agent @agentclientprotocol/codex-acp 7.28-7.95 stop=end_turn ttft=540 in=2000 out=52 basis=turn
              chat gpt-5.5 7.28-7.95 in=2000 out=52 basis=turn
            invoke_agent @agentclientprotocol/codex-acp 8.35-9.97 stop=end_turn ttft=1343 in=3000 out=53 basis=turn
              chat gpt-5.5 8.35-9.97 in=3000 out=53 basis=turn
            invoke_agent @agentclientprotocol/codex-acp 10.37-11.73 stop=end_turn ttft=801 in=4000 out=54 basis=turn
              chat gpt-5.5 10.37-11.73 in=4000 out=54 basis=turn
        "#]],
    );
}

#[test]
fn codex_reject_fail() {
    check(
        Tape::fixture("real/codex-reject-fail"),
        expect![[r#"
            acp_session 0-12.37
              initialize 0.03-5.85
              session/new 5.85-6.38
            invoke_agent @agentclientprotocol/codex-acp 6.68-8.95 cancelled stop=cancelled ttft=977 user=507 tools=142
              execute_tool execute 8.14-8.78 rejected "rm -r build"
                session/request_permission 8.18-8.69 rejected "rm -r build" answer=rejected
            invoke_agent @agentclientprotocol/codex-acp 9.35-12.37 stop=end_turn ttft=2826 tools=347 in=19000 out=269 basis=turn
              chat gpt-5.5 9.35-12.37 in=19000 out=269 basis=turn
              execute_tool exec_command 10.31-10.46 error ERROR(tool_error) "Read file '/home/user/project/missing.txt'" exit=1
              execute_tool exec_command 11.16-11.36 error ERROR(tool_error) "python3 check.py" exit=3
        "#]],
    );
}

#[test]
fn codex_v2_tools() {
    check(
        Tape::fixture("real/codex-v2-tools"),
        expect![[r#"
            acp_session 0-15.82
              initialize 0.02-5.96
              session/new 5.96-6.79
            invoke_agent @agentclientprotocol/codex-acp 7.09-12.54 stop=end_turn ttft=1408 user=1035 tools=854 in=13000 out=213 basis=turn
              chat gpt-5.5 7.09-12.54 in=13000 out=213 basis=turn
              execute_tool exec_command 9.08-9.19 "Read file '/home/user/project/greet.py'" exit=0
              execute_tool edit 9.65-10.62 "Edit files"
                session/request_permission 9.73-10.23 "Edit files" answer=allowed
              execute_tool exec_command 11.04-11.85 "python3 greet.py && touch ran.txt" exit=0
                session/request_permission 11.05-11.55 "python3 greet.py && touch ran.txt" answer=allowed
            invoke_agent @agentclientprotocol/codex-acp 12.94-14.86 stop=end_turn ttft=708 in=21000 out=171 basis=turn
              * acp.plan 13.79 entries=2
              * acp.plan 14.24 entries=2
              chat gpt-5.5 12.94-14.86 in=21000 out=171 basis=turn
            invoke_agent @agentclientprotocol/codex-acp 15.26-15.82 error ERROR(-32603) stop=error ttft=506
        "#]],
    );
}

#[test]
fn fastagent_cancel() {
    check(
        Tape::fixture("real/fastagent-cancel"),
        expect![[r#"
            acp_session 0-52.35
              initialize 0.07-42.72
              session/new 42.72-43.02
            invoke_agent fast-agent-acp 43.33-44.84 cancelled stop=cancelled cancel-requested ttft=823
              * acp.cancel 44.76
            invoke_agent fast-agent-acp 45.24-46.52 cancelled stop=cancelled cancel-requested ttft=354 user=503 tools=393
              * acp.cancel 46.47
              execute_tool execute 45.63-46.52 cancelled "execute"
                session/request_permission 45.97-46.47 cancelled "execute" answer=cancelled
            invoke_agent fast-agent-acp 46.93-50.66 cancelled stop=cancelled cancel-requested user=501 tools=2846
              * acp.cancel 50.61
              execute_tool execute 47.31-50.66 cancelled "execute"
                session/request_permission 47.6-48.1 "execute" answer=allowed
              execute_tool terminal/create 48.1-48.16
              execute_tool terminal/wait_for_exit 48.2-52.35 unfinished ERROR(unfinished)
            invoke_agent fast-agent-acp 51.09-51.61 stop=end_turn ttft=438
            invoke_agent fast-agent-acp 52.01-52.35 unfinished ERROR(unfinished) ttft=339
        "#]],
    );
}

#[test]
fn fastagent_tools() {
    check(
        Tape::fixture("real/fastagent-tools"),
        expect![[r#"
            acp_session 0-44.73
              initialize 0.03-41.9
              session/new 41.9-42.03
            invoke_agent fast-agent-acp 42.33-44.73 stop=end_turn ttft=505 tools=848
              execute_tool read_text_file 43.14-43.15 "environment/read_text_file"
              execute_tool edit_file 43.65-43.67 "environment/edit_file"
              execute_tool bash 43.91-44.73 unfinished "bash"
        "#]],
    );
}

#[test]
fn gemini_cancel() {
    check(
        Tape::fixture("real/gemini-cancel"),
        expect![[r#"
            acp_session 0-37.68
              initialize 0.02-24.2
              session/new 24.2-25.14
            invoke_agent gemini-cli 25.44-27.04 cancelled stop=cancelled cancel-requested ttft=718
              * acp.cancel 26.76
            invoke_agent gemini-cli 27.44-29.28 cancelled stop=cancelled cancel-requested ttft=256 user=501 tools=24
              * acp.cancel 29.26
              execute_tool run_shell_command 28.76-29.28 cancelled "rm -r build"
                session/request_permission 28.76-29.26 cancelled "rm -r build" answer=cancelled
            invoke_agent gemini-cli 29.69-34.21 cancelled stop=cancelled cancel-requested user=504 tools=3446
              * acp.cancel 33.24
              execute_tool run_shell_command 30.21-34.16 "python3 slow.py"
                session/request_permission 30.24-30.74 "python3 slow.py" answer=allowed
            invoke_agent gemini-cli 34.61-35.25 stop=end_turn ttft=592 in=4000 out=54 basis=turn
              chat gemini-2.5-pro 34.61-35.25 in=4000 out=54 basis=turn
            invoke_agent gemini-cli 35.65-37.68 stop=max_turn_requests ttft=266
        "#]],
    );
}

#[test]
fn gemini_tools() {
    check(
        Tape::fixture("real/gemini-tools"),
        expect![[r#"
            acp_session 0-31.15
              initialize 0.03-24.04
              session/new 24.04-24.93
            invoke_agent gemini-cli 25.23-31.15 stop=end_turn ttft=591 user=1009 tools=1260 in=10000 out=210 basis=turn
              chat gemini-2.5-pro 25.23-31.15 in=10000 out=210 basis=turn
              execute_tool read_file 26.65-26.71 "greet.py"
              execute_tool replace 27.5-28.11 "greet.py: Helo => Hello"
                session/request_permission 27.52-28.02 "greet.py: Helo => Hello" answer=allowed
              execute_tool run_shell_command 29.22-30.82 "python3 greet.py && touch ran.txt"
                session/request_permission 29.22-29.73 "python3 greet.py && touch ran.txt" answer=allowed
        "#]],
    );
}

#[test]
fn opencode_overlap() {
    check(
        Tape::fixture("real/opencode-overlap"),
        expect![[r#"
            acp_session 0-43.17
              initialize 0.02-15.09
              session/new 15.09-29.16
            invoke_agent OpenCode 29.46-43.17 stop=end_turn ttft=9481 in=3000 out=53 basis=last_call cost=0.0056
              chat mock-model 29.46-43.17 in=3000 out=53 basis=last_call
            invoke_agent OpenCode 39.25-43.17 stop=end_turn
        "#]],
    );
}

#[test]
fn opencode_reject_fail() {
    check(
        Tape::fixture("real/opencode-reject-fail"),
        expect![[r#"
            acp_session 0-43.4
              initialize 0.05-16.95
              session/new 16.95-28.24
            invoke_agent OpenCode 28.54-37.71 stop=end_turn ttft=7914 user=501 tools=649 in=2000 out=52 basis=last_call cost=0.00234
              chat mock-model 28.54-37.71 in=2000 out=52 basis=last_call
              execute_tool bash 36.46-37.61 rejected "rm -r build"
                session/request_permission 36.67-37.17 rejected "rm -r build" answer=rejected
            invoke_agent OpenCode 38.11-43.4 stop=end_turn ttft=5145 user=503 tools=1023 in=6000 out=56 basis=last_call cost=0.01856
              chat mock-model 38.11-43.4 in=6000 out=56 basis=last_call
              execute_tool read 39.68-39.89 error ERROR(tool_error) "read"
              execute_tool bash 40.22-41.54 error ERROR(tool_error) "python3 check.py" exit=3
                session/request_permission 40.48-40.98 "python3 check.py" answer=allowed
              execute_tool no_such_tool 42.35-42.35 "Invalid Tool"
        "#]],
    );
}

#[test]
fn qwen_load() {
    check(
        Tape::fixture("real/qwen-load"),
        expect![[r#"
            acp_session 0-32.09
              * acp.replay 24.26 updates=11
              initialize 0.03-22.84
              session/load 22.84-24.26
            invoke_agent qwen-code 25.28-32.09 stop=end_turn ttft=4024 in=7000 out=57 basis=sum_of_calls
              chat mock-model 25.28-32.09 in=7000 out=57 basis=sum_of_calls
        "#]],
    );
}

#[test]
fn qwen_reject_fail() {
    check(
        Tape::fixture("real/qwen-reject-fail"),
        expect![[r#"
            acp_session 0-41.63
              initialize 0.03-21.22
              session/new 21.22-22.07
            invoke_agent qwen-code 22.37-29.11 stop=end_turn ttft=4734 user=528 tools=1220 in=1000 out=51 basis=sum_of_calls
              chat mock-model 22.37-29.11 in=1000 out=51 basis=sum_of_calls
              execute_tool run_shell_command 27.26-29.01 rejected "rm -r build (Run a command)"
                session/request_permission 28.41-28.94 rejected "rm -r build (Run a command)" answer=rejected
              craft/drainMidTurnQueue 29.03-29.03 rejected
            invoke_agent qwen-code 29.52-39.65 stop=end_turn ttft=5112 user=501 tools=2043 in=14000 out=214 basis=sum_of_calls
              chat mock-model 29.52-39.65 in=14000 out=214 basis=sum_of_calls
              execute_tool read_file 30.43-30.74 error ERROR(tool_error) "ReadFile: missing.txt"
              execute_tool run_shell_command 31.39-33.41 error ERROR(tool_error) "python3 check.py (Run a command)" exit=3
                session/request_permission 31.65-32.15 "python3 check.py (Run a command)" answer=allowed
              execute_tool no_such_tool 34.01-34.23 error ERROR(tool_error) "no_such_tool"
        "#]],
    );
}

#[test]
fn qwen_subagent() {
    check(
        Tape::fixture("real/qwen-subagent"),
        expect![[r#"
            acp_session 0-35.37
              initialize 0.02-20.53
              session/new 20.53-21.08
            invoke_agent qwen-code 21.39-31.75 stop=end_turn ttft=8254 user=502 tools=3795 in=10000 out=210 basis=sum_of_calls
              chat mock-model 21.39-31.75 in=10000 out=210 basis=sum_of_calls
              execute_tool agent 25.04-29.34 "Agent: Review greet.py"
                session/request_permission 25.27-25.78 "Review greet.py" answer=allowed
                execute_tool read_file 28.9-29.01 "ReadFile: greet.py"
              craft/drainMidTurnQueue 29.37-29.37 rejected
            invoke_agent qwen-code 32.15-34.65 stop=end_turn ttft=597 in=7000 out=57 basis=sum_of_calls
              chat mock-model 32.15-34.65 in=7000 out=57 basis=sum_of_calls
        "#]],
    );
}

#[test]
fn vibe_cancel() {
    check(
        Tape::fixture("real/vibe-cancel"),
        expect![[r#"
            acp_session 0-46.21
              initialize 0.03-25.25
              session/new 25.25-32.34
            invoke_agent @mistralai/mistral-vibe 32.65-36.08 cancelled stop=cancelled cancel-requested ttft=2580
              * acp.cancel 35.85
            invoke_agent @mistralai/mistral-vibe 36.51-38.75 cancelled stop=cancelled cancel-requested ttft=585 user=515 tools=568 in=3000 out=53 basis=session_delta cost=0.00326
              * acp.cancel 38.33
              chat mock-model 36.51-38.75 in=3000 out=53 basis=session_delta
              execute_tool bash 37.62-38.71 cancelled "bash: rm -r build"
                session/request_permission 37.82-38.33 cancelled "bash: rm -r build" answer=cancelled
            invoke_agent @mistralai/mistral-vibe 39.16-43.57 cancelled stop=cancelled cancel-requested user=501 tools=2705 in=4000 out=54 basis=session_delta cost=0.00418
              * acp.cancel 43.29
              chat mock-model 39.16-43.57 in=4000 out=54 basis=session_delta
              execute_tool bash 40.23-43.44 cancelled "bash: python3 slow.py"
                session/request_permission 40.28-40.79 "bash: python3 slow.py" answer=allowed
            invoke_agent @mistralai/mistral-vibe 43.98-44.83 stop=end_turn ttft=617 in=5000 out=55 basis=session_delta cost=0.0051
              chat mock-model 43.98-44.83 in=5000 out=55 basis=session_delta
            invoke_agent @mistralai/mistral-vibe 45.24-46.21 unfinished ERROR(unfinished) ttft=440
        "#]],
    );
}

#[test]
fn vibe_load() {
    check(
        Tape::fixture("real/vibe-load"),
        expect![[r#"
            acp_session 0-38.54
              * acp.replay 36.04 updates=8
              initialize 0.14-28.88
              session/load 28.88-36.04
            invoke_agent @mistralai/mistral-vibe 37.04-38.54 stop=end_turn ttft=1280 in=5000 out=55 basis=session_delta cost=0.0051
              chat mock-model 37.04-38.54 in=5000 out=55 basis=session_delta
        "#]],
    );
}

#[test]
fn zedcodex_tools() {
    check(
        Tape::fixture("real/zedcodex-tools"),
        expect![[r#"
            acp_session 0-6.17
              initialize 0.03-0.99
              session/new 0.99-1.09
            invoke_agent codex-acp 1.39-6.17 stop=end_turn ttft=682 user=1002 tools=1233
              execute_tool read 2.35-2.8 "Read greet.py" exit=0
              execute_tool edit 3.16-4.36 "Edit /home/user/project/greet.py"
                session/request_permission 3.17-3.67 "Edit /home/user/project/greet.py" answer=allowed
              session/request_permission 5-5.5 "python3 greet.py && touch ran.txt" answer=allowed
              execute_tool execute 5-5.59 "python3 greet.py && touch ran.txt" exit=0
        "#]],
    );
}

#[test]
fn every_agents_tokens_come_out_in_one_convention() {
    for (agent, input, output, basis) in [
        ("claude", 15_000, 265, "turn"),
        ("codex", 13_000, 213, "turn"),
        ("gemini", 10_000, 210, "turn"),
        ("qwen", 10_000, 210, "sum_of_calls"),
        ("vibe", 10_000, 210, "session_delta"),
        ("opencode", 5_000, 55, "last_call"),
    ] {
        let trace = Tape::fixture(&format!("real/{agent}-tools")).run();
        let turn = &trace.named("invoke_agent")[0].attributes;
        let found =
            ["gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "acp.usage.basis"].map(|key| &turn[key]);
        assert_eq!(serde_json::json!(found), serde_json::json!([input, output, basis]), "{agent}");
    }
}

#[test]
fn fastagent_gives_its_exit_code_in_the_output() {
    let trace = Tape::fixture("real/fastagent-clientio").run();
    assert_eq!(trace.named("execute_tool execute")[1].attributes["process.exit.code"], 3);
}

#[test]
fn codex_names_an_mcp_tool_in_its_input() {
    let trace = Tape::fixture("real/codex-mcp-traceparent").run();
    assert_eq!(trace.named("execute_tool lookup_ticket").len(), 1);
}
