"""The real frameworks, through the adapters."""

import asyncio
import functools
from typing import TypedDict

import agents
import pytest
from agents import QUESTION

from acpscope import AutoGenAdapter, LangChainAdapter, PydanticAIAdapter, current_context, trace_tool

ASKED = {"messages": [("user", QUESTION)]}


@pytest.fixture(autouse=True)
def _no_update_check(monkeypatch):
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")


@trace_tool
def get_weather(city: str) -> str:
    """It is decorated too, and records something of its own."""
    current_context().record_decision("It is near.", 0.9, [], "ask the local station")
    return agents.get_weather(city)


@functools.wraps(agents.get_weather)
def broken(city):
    raise LookupError("no such city")


def test_pydantic_ai(debugger):
    adapter = PydanticAIAdapter(agents.pydantic_agent(get_weather)).instrument()

    async def converse():
        async with adapter.trace() as session:
            await adapter.agent.run(QUESTION)
            await session.record_decision("That will do.", chosen_action="stop")

    asyncio.run(converse())
    debugger.check("""
        forecaster (pydantic_ai) completed: 258 tokens, 2 model, 1 tool, 0 failed
          agent forecaster
            agent forecaster Weather in Paris?
              model fake calls get_weather
              tool get_weather {"city":"Paris"}
                decision decision ask the local station
              model fake It is sunny.
            decision decision stop
    """)


@pytest.mark.parametrize("is_async", [True, False])
def test_langchain(debugger, is_async):
    adapter = LangChainAdapter(agents.langchain_agent(get_weather))
    result = asyncio.run(adapter.arun(ASKED)) if is_async else adapter.run(ASKED)
    assert result["messages"][-1].content == "It is sunny."
    debugger.check("""
        forecaster (langchain) completed: 258 tokens, 2 model, 1 tool, 0 failed
          agent forecaster Weather in Paris?
            span model
              model fake calls get_weather
            span tools
              tool get_weather {"city":"Paris"}
                decision decision ask the local station
            span model
              model fake It is sunny.
    """)
    assert [it["role"] for it in debugger.events("llm_request")[1]["messages"]] == [
        "system",
        "user",
        "assistant",
        "tool",
    ]


def test_a_graph_that_pauses_has_not_failed_and_goes_on_in_its_session(debugger):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph
    from langgraph.types import Command, interrupt

    class Order(TypedDict):
        approved: bool

    builder = StateGraph(Order).add_node("ask", lambda _: {"approved": interrupt("Pay?")}).add_edge(START, "ask")
    graph, thread = builder.compile(InMemorySaver(), name="shop"), {"configurable": {"thread_id": "order-1"}}
    LangChainAdapter(graph).run({"approved": False}, config=thread)
    with LangChainAdapter(graph).trace("order-1"):
        assert graph.invoke(Command(resume=True), thread) == {"approved": True}
    [session] = debugger.sessions()
    assert [session[key] for key in ("id", "status", "errors")] == ["order-1", "completed", 0]
    assert [(it["name"], it.get("output")) for it in debugger.events("span")] == [
        ("ask", None),
        ("ask", {"approved": True}),
    ]


def test_an_autogen_team(debugger):
    result = asyncio.run(AutoGenAdapter(agents.autogen_team(get_weather)).instrument().arun(QUESTION))
    assert result.messages[-1].content == "It is sunny."
    debugger.check("""
        RoundRobinGroupChat (autogen) completed: 258 tokens, 2 model, 1 tool, 0 failed
          agent RoundRobinGroupChat Weather in Paris?
            agent forecaster Weather in Paris?
              model model calls get_weather
              tool get_weather {"city":"Paris"}
                decision decision ask the local station
              model model It is sunny.
    """)


@pytest.mark.parametrize(
    ("adapter", "make", "given"),
    [(PydanticAIAdapter, agents.pydantic_agent, QUESTION), (LangChainAdapter, agents.langchain_agent, ASKED)],
)
def test_a_tools_exception_passes_through_and_is_one_failure(debugger, adapter, make, given):
    traced = adapter(make(broken))
    with pytest.raises(LookupError, match="no such city"), traced.trace():
        asyncio.run(traced.arun(given))
    [session], [result] = debugger.sessions(), debugger.events("tool_result")
    assert (session["status"], session["errors"], result["error"]) == ("error", 1, "LookupError: no such city")
    assert "in broken" in result["stack_trace"]


def test_autogen_tells_its_model_of_a_failed_tool(debugger):
    asyncio.run(AutoGenAdapter(agents.autogen_agent(broken)).arun(QUESTION))
    assert [result["error"] for result in debugger.events("tool_result")] == ["no such city"]
    assert [(it["status"], it["errors"], it["total_tokens"]) for it in debugger.sessions()] == [("completed", 1, 258)]
