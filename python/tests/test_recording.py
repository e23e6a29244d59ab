"""Decorators, contexts, nesting and checkpoints."""

import asyncio
import inspect
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import acpscope
from acpscope import CheckpointError, TraceContext, trace_agent, trace_llm, trace_tool


@trace_tool
def look(word):
    return word.upper()


def test_every_kind_of_function_keeps_its_kind_and_is_a_step(debugger):
    @trace_llm(model="small")
    def stream(prompt):
        yield "Hel"
        look("inner")
        yield {"content": "lo", "usage": {"prompt_tokens": 5, "completion_tokens": 2}}

    @trace_tool(name="pages")
    async def fetch(count):
        for page in range(count):
            yield page

    @trace_agent(name="reader", framework="custom")
    async def run(task):
        for _ in stream("Greet me."):
            look("outer")
        return [page async for page in fetch(2)]

    assert asyncio.run(run("Read.")) == [0, 1]
    assert inspect.isgeneratorfunction(stream)
    assert inspect.isasyncgenfunction(fetch)
    assert inspect.iscoroutinefunction(run)
    debugger.check("""
        reader (custom) completed: 7 tokens, 1 model, 4 tool, 0 failed
          agent reader Read.
            model small Hello
              tool look {"word":"inner"}
            tool look {"word":"outer"}
            tool look {"word":"outer"}
            tool pages {"count":2}
    """)
    assert debugger.events("tool_result")[-1]["result"] == [0, 1]


def test_a_generator_can_be_sent_to_thrown_into_and_closed(debugger):
    @trace_tool
    def echo():
        try:
            yield (yield "first")
        except KeyError:
            yield "caught"
        return "done"

    one, two = echo(), echo()
    assert [next(one), one.send("sent"), one.throw(KeyError()), next(two)] == ["first", "sent", "caught", "first"]
    with pytest.raises(StopIteration, match="done"):
        next(one)
    two.close()
    assert [(it["status"], it["errors"]) for it in debugger.sessions()] == [("completed", 0)] * 2


def test_an_abandoned_async_generator_is_closed_once(debugger, caplog):
    closed, kept = [], []

    @trace_tool
    async def endless():
        try:
            yield 1
        finally:
            await asyncio.sleep(0)
            closed.append(True)

    async def abandon():
        kept.extend(endless() for _ in range(10))
        assert [await anext(it) for it in kept] == [1] * 10

    asyncio.run(abandon())
    assert (len(closed), caplog.text, len(debugger.events("tool_result"))) == (10, "", 10)


OPENAI = {
    "model": "m",
    "choices": [{"message": {"content": "Hi", "tool_calls": [{"function": {"name": "f", "arguments": "{}"}}]}}],
    "usage": {"prompt_tokens": 10, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}},
}
ANTHROPIC = SimpleNamespace(
    model="m",
    content=[SimpleNamespace(type="text", text="Hi"), SimpleNamespace(type="tool_use", name="f", input={})],
    usage=SimpleNamespace(input_tokens=6, output_tokens=2, cache_read_input_tokens=4),
)


@pytest.mark.parametrize("reply", [OPENAI, ANTHROPIC])
def test_replies_are_read_in_the_common_shapes(debugger, reply):
    assert trace_llm(lambda messages: reply)([{"role": "user", "content": "Hello"}]) is reply
    [said] = debugger.events("llm_response")
    assert (said["model"], said["content"], said["tool_calls"]) == ("m", "Hi", [{"name": "f", "arguments": {}}])
    assert said["usage"] == {"input_tokens": 10, "output_tokens": 2, "cache_read_tokens": 4}


def test_an_exception_passes_unchanged_and_is_recorded_once(debugger):
    error = ValueError("no seats")

    @trace_tool
    def book():
        raise error

    with pytest.raises(ValueError, match="no seats") as caught, TraceContext(agent_name="trip"):
        trace_agent(name="inner")(lambda: book())()
    assert caught.value is error
    assert error.__context__ is None
    debugger.check("""
        trip (python) error: 0 tokens, 0 model, 1 tool, 1 failed
          agent trip [error]
            agent inner [error]
              tool book {} [error]
    """)


def test_threads_and_tasks_nest_under_what_started_them(debugger):
    pool, together = ThreadPoolExecutor(1), asyncio.Barrier(8)

    @trace_agent
    async def worker(name):
        await together.wait()
        thread = threading.Thread(target=look, args=[name])
        thread.start()
        thread.join()
        await asyncio.gather(asyncio.to_thread(look, name), asyncio.wrap_future(pool.submit(look, name)))

    async def crew():
        async with TraceContext():
            await asyncio.gather(*map(worker, "abcdefgh"))

    asyncio.run(crew())
    pool.submit(look, "alone").result()
    names = {start["id"]: start["input"] for start in debugger.events("agent_start")}
    pairs = sorted((call["arguments"]["word"], names.get(call["parent_id"])) for call in debugger.events("tool_call"))
    assert pairs == sorted([(name, name) for name in "abcdefgh" * 3] + [("alone", None)])


def test_a_later_run_goes_on_from_a_checkpoint(debugger, program):
    first = program("""
        from acpscope import TraceContext
        with TraceContext("night-run") as trace:
            choice = trace.record_decision("It is cheap.", 1.7, ["a price"], "bus", ["train"])
            trace.record_tool_result("book", error="sold out", duration_ms=5, upstream_event_ids=[choice])
            state = {"page": 1}
            print(trace.create_checkpoint(state, memory=["seen"]))
            state["page"] = 2
            trace.create_checkpoint(state)
    """)
    assert TraceContext.restore(from_session="night-run").state == {"page": 2}
    with TraceContext.restore(first.stdout.strip(), agent_name="morning") as trace:
        assert (trace.state, trace.memory) == ({"page": 1}, ["seen"])
    assert debugger.sessions()[1]["config"]["original_session_id"] == "night-run"
    [decision] = debugger.events("decision")
    assert [decision[key] for key in ("confidence", "evidence", "chosen_action", "alternatives")] == [
        1,
        ["a price"],
        "bus",
        ["train"],
    ]
    with pytest.raises(CheckpointError, match=r"404.*checkpoint"):
        TraceContext.restore("none")


def test_sampling_keeps_what_matters_and_the_totals(debugger):
    acpscope.init(debugger.url, sample_rate=0)
    with TraceContext() as trace:
        look("dull")
        trace_llm(lambda prompt: OPENAI)("Hello")
        trace_tool(name="deciding")(lambda: trace.record_decision("Why not?"))()
        trace.record_tool_result("failing", error="no")
        trace.record_tool_result("slow", duration_ms=9000)
    assert [call["tool_name"] for call in debugger.events("tool_call")] == ["deciding", "failing", "slow"]
    assert [(it["total_tokens"], it["tool_calls"], it["llm_calls"]) for it in debugger.sessions()] == [(12, 4, 1)]
