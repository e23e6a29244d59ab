"""`@trace_llm` around the real `openai` and `anthropic` packages."""

import asyncio
import contextlib
import functools
import gc
import operator

import anthropic
import openai
import pytest
from providers import CALLS, MODEL, USAGE, WORDS, Provider

from acpscope import TraceContext, trace_agent, trace_llm

QUESTION = [{"role": "user", "content": "Weather in Paris?"}]
ERRORS = (openai.APIError, anthropic.APIError)


class Api:
    """`create` and `stream` of one API, each of which needs only a model."""

    def __init__(self, client, resource, **request):
        self.client = client
        methods = operator.attrgetter(resource)(client)
        self.create = functools.partial(methods.create, **request)
        self.stream = functools.partial(methods.stream, **request)


def connect(name, url, is_async=False):
    package = anthropic if name == "messages" else openai
    http_client = (package.DefaultAsyncHttpxClient if is_async else package.DefaultHttpxClient)(trust_env=False)
    options = {"base_url": url, "api_key": "unused", "max_retries": 0, "timeout": 30, "http_client": http_client}
    if name == "messages":
        client = (anthropic.AsyncAnthropic if is_async else anthropic.Anthropic)(**options)
        return Api(client, name, messages=QUESTION, max_tokens=100)
    client = (openai.AsyncOpenAI if is_async else openai.OpenAI)(**options)
    return Api(client, name, input=QUESTION) if name == "responses" else Api(client, name, messages=QUESTION)


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture(params=["chat.completions", "responses", "messages"])
def api_name(request):
    return request.param


@pytest.fixture
def api(api_name, provider):
    api = connect(api_name, provider.url)
    with api.client:
        yield api


@pytest.fixture
def run_async(api_name, provider, caplog):
    async def connected(scenario):
        api = connect(api_name, provider.url, is_async=True)
        async with api.client:
            return await scenario(api)

    yield lambda scenario: asyncio.run(connected(scenario))
    assert [record.getMessage() for record in caplog.get_records("call")] == []


def check_whole_replies(debugger, count):
    replies = debugger.events("llm_response")
    said = [[reply.get(key) for key in ("model", "content", "tool_calls", "usage", "error")] for reply in replies]
    assert said == [[MODEL, "".join(WORDS), CALLS, USAGE, None]] * count
    assert sum(session["total_tokens"] for session in debugger.sessions()) == 42 * count


def check_first_words(debugger, count):
    """The model never said how many tokens it wrote."""
    replies = debugger.events("llm_response")
    assert [(reply["model"], reply["content"]) for reply in replies] == [(MODEL, WORDS[0])] * count
    assert not any("output_tokens" in (reply.get("usage") or {}) for reply in replies)
    return replies


def read_first_word(stream):
    for chunk in stream:
        if WORDS[0] in repr(chunk):
            break


async def await_first_word(stream):
    while WORDS[0] not in repr(await anext(stream)):
        pass


def final(stream):
    names = ("get_final_completion", "get_final_response", "get_final_message")
    return next(getattr(stream, name) for name in names if hasattr(stream, name))()


def test_each_way_of_calling_records_the_whole_reply(debugger, api):
    @trace_llm
    def chunks():
        yield from api.create(model="small", stream=True)

    @trace_llm
    def events_and_then_the_reply():
        with api.stream(model="small") as stream:
            yield from stream
            yield final(stream)

    def yield_stream():
        with api.stream(model="small") as stream:
            yield stream

    create, manager = trace_llm(api.create), trace_llm(api.stream)
    untraced = list(api.create(model="small", stream=True))
    assert create(model="small") == api.create(model="small")
    assert list(chunks()) == untraced
    assert list(create(model="small", stream=True)) == untraced
    assert list(trace_llm(lambda: (it for it in api.create(model="small", stream=True)))()) == untraced
    assert [it.model_dump() for it in untraced] == list(
        trace_llm(lambda: (it.model_dump() for it in api.create(model="small", stream=True)))()
    )
    with create(model="small", stream=True) as stream:
        assert [next(stream), *stream] == untraced
    *events, reply = events_and_then_the_reply()
    with manager(model="small") as stream:
        assert [event.type for event in stream] == [event.type for event in events]
    inside = contextlib.contextmanager(trace_llm(yield_stream))
    outside = trace_llm(contextlib.contextmanager(yield_stream))
    for opened in (manager(model="small"), inside(), outside()):
        with opened as stream:
            assert final(stream) == reply
    check_whole_replies(debugger, 11)
    assert debugger.events("llm_request")[0]["messages"] == QUESTION


def test_each_async_way_of_calling_records_the_whole_reply(debugger, run_async):
    async def scenario(api):
        @trace_llm
        async def create(**options):
            return await api.create(model="small", **options)

        @trace_llm
        async def chunks():
            async for chunk in await api.create(model="small", stream=True):
                yield chunk

        @trace_llm
        async def events():
            async with api.stream(model="small") as stream:
                async for event in stream:
                    yield event

        untraced = [chunk async for chunk in await api.create(model="small", stream=True)]
        assert await create() == await api.create(model="small")
        assert [chunk async for chunk in chunks()] == untraced
        assert [chunk async for chunk in await create(stream=True)] == untraced
        async with await trace_llm(api.create)(model="small", stream=True) as stream:
            assert [await anext(stream), *[chunk async for chunk in stream]] == untraced
        types = [event.type async for event in events()]
        async with trace_llm(api.stream)(model="small") as stream:
            assert [event.type async for event in stream] == types
        async with trace_llm(api.stream)(model="small") as stream:
            assert (await final(stream)).model == MODEL

    run_async(scenario)
    check_whole_replies(debugger, 7)


def test_a_caller_that_reads_only_the_text_still_leaves_calls_and_tokens(debugger, provider):
    api = connect("messages", provider.url)
    with api.client, trace_llm(api.stream)(model="small") as stream:
        assert list(stream.text_stream) == WORDS
    check_whole_replies(debugger, 1)


def test_the_caller_gets_the_very_stream_and_a_manager_of_the_same_class(debugger, api):
    stream, manager = api.create(model="small", stream=True), api.stream(model="small")
    assert trace_llm(lambda: stream)() is stream
    assert debugger.events("llm_response") == []
    list(stream)
    assert "close" not in vars(stream.response)
    traced = trace_llm(lambda: manager)()
    assert isinstance(traced, type(manager))
    assert not hasattr(traced, "__aenter__")


def test_a_stream_may_be_read_in_parts_after_its_agent_has_returned(debugger, api):
    stream = trace_agent(lambda: trace_llm(api.create)(model="small", stream=True))()
    read_first_word(stream)
    assert WORDS[1] in repr(next(stream))
    list(stream)
    check_whole_replies(debugger, 1)


def test_a_stream_that_is_left_early_is_closed_and_keeps_what_was_read(debugger, api):
    closed = trace_llm(api.create)(model="stalled", stream=True)
    read_first_word(closed)
    closed.close()
    with trace_llm(api.create)(model="stalled", stream=True) as exited:
        read_first_word(exited)
    with trace_llm(api.stream)(model="stalled") as managed:
        read_first_word(managed)
    assert closed.response.is_closed
    assert exited.response.is_closed
    check_first_words(debugger, 3)
    assert [session["status"] for session in debugger.sessions()] == ["completed"] * 3


def test_a_dropped_stream_frees_its_connection_without_the_garbage_collector(debugger, api):
    gc.disable()
    try:
        stream = trace_llm(api.create)(model="stalled", stream=True)
        response = stream.response
        read_first_word(stream)
        del stream
        assert response.is_closed
    finally:
        gc.enable()
    check_first_words(debugger, 1)


def test_an_async_stream_may_be_closed_or_cancelled(debugger, run_async):
    async def scenario(api):
        create = functools.partial(trace_llm(api.create), model="stalled", stream=True)
        closed = await create()
        await await_first_word(closed)
        await closed.close()
        assert closed.response.is_closed
        async with trace_llm(api.stream)(model="stalled") as managed:
            await await_first_word(managed)
        cancelled = await create()
        await await_first_word(cancelled)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(cancelled), 0.05)
        assert cancelled.response.is_closed

    run_async(scenario)
    assert [reply.get("outcome") for reply in check_first_words(debugger, 3)] == [None, None, "cancelled"]


def test_a_stream_that_is_open_at_exit_is_recorded(debugger, program):
    program("""
        import acpscope
        stream = acpscope.trace_llm(lambda: (word for word in ["Let me ", "look."]))()
        next(stream)
    """)
    assert [reply["content"] for reply in debugger.events("llm_response")] == ["Let me "]


def test_the_providers_errors_reach_the_caller_and_fail_the_call(debugger, api):
    with pytest.raises(ERRORS, match="Overloaded"):
        list(trace_llm(api.create)(model="broken", stream=True))
    with pytest.raises(ERRORS, match="Overloaded"), trace_llm(api.stream)(model="broken") as stream:
        final(stream)
    assert all("Overloaded" in reply["error"] for reply in check_first_words(debugger, 2))
    with pytest.raises(ERRORS, match="Overloaded"), trace_llm(api.stream)(model="refused"):
        pass
    assert [(session["status"], session["errors"]) for session in debugger.sessions()] == [("error", 1)] * 3


def test_the_providers_errors_reach_an_async_caller(debugger, run_async):
    async def scenario(api):
        with pytest.raises(ERRORS, match="Overloaded"):
            [chunk async for chunk in await trace_llm(api.create)(model="broken", stream=True)]
        for model in ("broken", "refused"):
            with pytest.raises(ERRORS, match="Overloaded"):
                async with trace_llm(api.stream)(model=model) as stream:
                    await final(stream)

    run_async(scenario)
    assert [(session["status"], session["errors"]) for session in debugger.sessions()] == [("error", 1)] * 3


def test_the_callers_own_error_is_not_the_models(debugger, api):
    with pytest.raises(KeyError), TraceContext(), trace_llm(api.stream)(model="stalled") as stream:  # noqa: PT012
        read_first_word(stream)
        raise KeyError
    assert check_first_words(debugger, 1)[0].get("error") is None
    assert debugger.events("agent_end")[0]["error"] == "KeyError"
