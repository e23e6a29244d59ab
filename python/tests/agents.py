"""One small agent in each framework, on its fake model. As a program, it runs one with that OpenTelemetry dialect."""

import asyncio
import importlib
import sys

QUESTION = "Weather in Paris?"


def get_weather(city: str) -> str:
    """The weather in a city."""
    return f"sunny in {city}"


def pydantic_agent(tool=get_weather):
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai.usage import RequestUsage

    def answer(messages, _):
        if len(messages) == 1:
            return ModelResponse(
                [ToolCallPart("get_weather", {"city": "Paris"})], usage=RequestUsage(input_tokens=100, output_tokens=20)
            )
        return ModelResponse([TextPart("It is sunny.")], usage=RequestUsage(input_tokens=130, output_tokens=8))

    return Agent(FunctionModel(answer, model_name="fake"), name="forecaster", instructions="Be brief.", tools=[tool])


def langchain_agent(tool=get_weather):
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
    from langchain_core.messages import AIMessage

    class Scripted(FakeMessagesListChatModel):
        model: str = "fake"

        def bind_tools(self, *_, **__):
            return self

    def usage(given, made):
        return {
            "input_tokens": given,
            "output_tokens": made,
            "total_tokens": given + made,
            "input_token_details": {"cache_read": 30},
        }

    call = {"name": "get_weather", "args": {"city": "Paris"}, "id": "c1"}
    script = [
        AIMessage("", tool_calls=[call], usage_metadata=usage(100, 20)),
        AIMessage("It is sunny.", usage_metadata=usage(130, 8)),
    ]
    return create_agent(Scripted(responses=script), [tool], system_prompt="Be brief.", name="forecaster")


def autogen_agent(tool=get_weather):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_core import FunctionCall
    from autogen_core.models import CreateResult, ModelInfo, RequestUsage
    from autogen_ext.models.replay import ReplayChatCompletionClient

    call = FunctionCall(id="c1", name="get_weather", arguments='{"city": "Paris"}')
    script = [
        CreateResult(finish_reason="function_calls", content=[call], usage=RequestUsage(100, 20), cached=False),
        CreateResult(finish_reason="stop", content="It is sunny.", usage=RequestUsage(130, 8), cached=False),
    ]
    can = ModelInfo(vision=False, function_calling=True, json_output=False, family="unknown", structured_output=False)
    model = ReplayChatCompletionClient(script, model_info=can)
    return AssistantAgent("forecaster", model, tools=[tool], reflect_on_tool_use=True)


def autogen_team(tool=get_weather):
    from autogen_agentchat.teams import RoundRobinGroupChat

    return RoundRobinGroupChat([autogen_agent(tool)], max_turns=1)


def run_with_opentelemetry(framework, *instrumentors):
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor

    # Each span in a request of its own is the harder case.
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    for module, name in (it.split(":") for it in instrumentors):
        getattr(importlib.import_module(module), name)().instrument()
    if framework == "pydantic":
        agent = pydantic_agent()
        agent.instrument = True
        agent.run_sync(QUESTION)
    elif framework == "langchain":
        from langchain_core.tracers.langchain import wait_for_all_tracers

        langchain_agent().invoke({"messages": [("user", QUESTION)]}, {"configurable": {"thread_id": "thread"}})
        wait_for_all_tracers()
    else:
        asyncio.run((autogen_team() if framework == "team" else autogen_agent()).run(task=QUESTION))


if __name__ == "__main__":
    run_with_opentelemetry(*sys.argv[1:])
