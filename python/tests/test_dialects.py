"""The real instrumentations, exporting straight to the server."""

import agents
import pytest

OFFICIAL = "opentelemetry.instrumentation.genai.langchain:LangChainInstrumentor"
OPENINFERENCE = "openinference.instrumentation.langchain:LangChainInstrumentor"
OPENLLMETRY = "opentelemetry.instrumentation.langchain:LangchainInstrumentor"
WITH_CONTENT = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY"}
LANGSMITH = {"LANGSMITH_TRACING": "true", "LANGSMITH_TRACING_MODE": "otel"}


@pytest.mark.parametrize(
    ("arguments", "variables"),
    [
        (["pydantic"], {}),
        (["langchain", OFFICIAL], WITH_CONTENT),
        (["langchain", OPENINFERENCE], {}),
        (["langchain", OPENLLMETRY], {}),
        (["langchain"], LANGSMITH),
    ],
    ids=["pydantic", "official", "openinference", "openllmetry", "langsmith"],
)
def test_each_dialect_tells_the_same_story(debugger, program, arguments, variables):
    program(agents.__file__, *arguments, **variables)
    assert debugger.outline().split("\n")[0].startswith("forecaster (")
    [session] = debugger.sessions()
    figures = [session[key] for key in ("title", "status", "total_tokens", "llm_calls", "tool_calls")]
    assert figures == [agents.QUESTION, "completed", 258, 2, 1]
    first, second = debugger.events("llm_response")
    assert first["tool_calls"] == [{"name": "get_weather", "arguments": {"city": "Paris"}}]
    assert (second["model"], second["content"]) == ("fake", "It is sunny.")
    if arguments[0] == "langchain":
        assert (session["id"], first["usage"]["cache_read_tokens"]) == ("thread", 30)
    prompt = [(message["role"], message["content"]) for message in debugger.events("llm_request")[1]["messages"]]
    assert prompt == [("system", "Be brief."), ("user", agents.QUESTION), ("assistant", ""), ("tool", "sunny in Paris")]
    [call], [result] = debugger.events("tool_call"), debugger.events("tool_result")
    assert call["arguments"] == ("Paris" if OPENINFERENCE in arguments else {"city": "Paris"})
    assert (result["tool_name"], result["result"]) == ("get_weather", "sunny in Paris")


def test_autogen_alone_tells_only_of_agents_and_tools(debugger, program):
    program(agents.__file__, "autogen")
    debugger.check("""
        forecaster (autogen) completed: 0 tokens, 0 model, 1 tool, 0 failed
          agent forecaster
            tool get_weather
    """)


def test_a_tool_that_two_instrumentations_trace_is_one(debugger, program):
    program(agents.__file__, "autogen", "openinference.instrumentation.autogen_agentchat:AutogenAgentChatInstrumentor")
    assert debugger.outline().count("tool get_weather") == 1
    assert [session["tool_calls"] for session in debugger.sessions()] == [1]


def test_a_team_is_one_session_with_each_message_counted_once(debugger, program):
    program(agents.__file__, "team")
    [session] = debugger.sessions()
    assert [session[key] for key in ("title", "total_tokens", "llm_calls", "tool_calls")] == [
        agents.QUESTION,
        258,
        2,
        1,
    ]
