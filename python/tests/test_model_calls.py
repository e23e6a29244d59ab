"""How `@trace_llm` reads a function's arguments, and the rarer shapes of a reply."""

import openai
from langchain_core.messages import AIMessage, AIMessageChunk

from acpscope import trace_llm

SYSTEM = {"role": "system", "content": "Be brief."}
USER = {"role": "user", "content": "Why?"}
EARLIER = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
PARTS = [{"type": "text", "text": "Why?"}]

#: A function, its arguments, and the messages and settings that are recorded.
REQUESTS = [
    (lambda system, user: 0, ["Be brief.", "Why?"], [SYSTEM, USER], None),
    (lambda user_prompt, system_prompt: 0, ["Why?", "Be brief."], [SYSTEM, USER], None),
    (lambda instructions, input: 0, ["Be brief.", "Why?"], [SYSTEM, USER], None),
    (lambda messages, system="": 0, [[USER], "Be brief."], [SYSTEM, USER], None),
    (lambda messages, system="Be brief.": 0, [[USER]], [SYSTEM, USER], None),
    (lambda messages, system="Be brief.": 0, [[USER], None], [USER], None),
    (lambda messages, system="": 0, [(USER,)], [USER], None),
    (lambda messages, instructions: 0, [[USER], openai.omit], [USER], None),
    (lambda history, question: 0, [EARLIER, "Why?"], [*EARLIER, USER], None),
    (lambda messages, user: 0, [EARLIER, "Why?"], [*EARLIER, USER], None),
    (lambda messages, user: 0, [[USER], "u42"], [USER], {"user": "u42"}),
    (lambda prompt, user: 0, ["Why?", "u42"], [USER], {"user": "u42"}),
    (lambda messages, label: 0, [[USER], "retry"], [USER], {"label": "retry"}),
    (lambda system, q: 0, ["Be brief.", "Why?"], [SYSTEM, USER], None),
    (lambda seed, q, tools: 0, [7, "Why?", ["look"]], [USER], {"seed": 7, "tools": ["look"]}),
    (lambda persona, topic: 0, ["A poet", "Rain"], None, {"persona": "A poet", "topic": "Rain"}),
    (lambda content: 0, [PARTS], [{"role": "user", "content": PARTS}], None),
    (lambda message: 0, [USER], [USER], None),
    (lambda *given: 0, ["Why?"], [USER], None),
    (lambda body: 0, [{"system": "Be brief.", "messages": [USER], "seed": 7}], [SYSTEM, USER], {"seed": 7}),
]


def test_arguments_are_read_by_their_names(debugger):
    for function, arguments, _, _ in REQUESTS:
        trace_llm(function)(*arguments)
    recorded = [(request.get("messages"), request.get("settings")) for request in debugger.events("llm_request")]
    assert recorded == [(messages, settings) for _, _, messages, settings in REQUESTS]


def test_the_model_is_the_one_passed_or_the_decorators_or_the_default(debugger):
    def ask(prompt, model_name="default"):
        return "Because."

    trace_llm(model="named")(ask)("Why?", "passed")
    trace_llm(model="named")(ask)("Why?")
    trace_llm(ask)("Why?")
    assert [request["model"] for request in debugger.events("llm_request")] == ["passed", "named", "default"]


def chat(delta, index=0):
    return {"choices": [{"index": index, "delta": delta}]}


def chat_call(call_id, name, arguments):
    return chat({"tool_calls": [{"index": 0, "id": call_id, "function": {"name": name, "arguments": arguments}}]})


def langchain_chunk(name, arguments, given, made):
    call = {"name": name, "args": arguments, "id": name, "index": 0}
    usage = {"input_tokens": given, "output_tokens": made, "total_tokens": given + made}
    return AIMessageChunk("", tool_call_chunks=[call], usage_metadata=usage)


LOOK = [{"name": "look", "arguments": {"at": 1}}]
LOOK_BLOCK = {"type": "tool_use", "id": "1", "name": "look", "input": {"at": 1}}
THOUGHT = {"type": "reasoning", "summary": [{"text": "Hm."}]}

#: What a function yields, and the fields that are recorded.
REPLIES = [
    ([chat({"content": "Yes"}), chat({"content": "No"}, index=1), chat({"content": "."})], {"content": "Yes."}),
    ([chat({"content": "ha"}), chat({"content": "ha"})], {"content": "haha"}),
    (["Ye", "s", {"choices": [{"message": {"content": "Yes"}}]}], {"content": "Yes"}),
    ([{"choices": []}, chat({"role": "assistant"})], {}),
    ([chat({"refusal": "I cannot."})], {"content": "I cannot."}),
    ([{"type": "text", "text": "Yes", "snapshot": "Yes"}], {"content": "Yes"}),
    ([chat_call("1", "look", '{"at":')], {"tool_calls": [{"name": "look", "arguments": '{"at":'}]}),
    ([chat_call("1", "look", '{"at":1}'), chat_call("2", "look", '{"at":1}')], {"tool_calls": LOOK * 2}),
    ([{"type": "content_block_delta", "delta": {"thinking": "Hm."}}], {"reasoning": "Hm."}),
    ([{"object": "response", "output": [THOUGHT]}], {"reasoning": "Hm."}),
    (
        [{"type": "response.failed", "response": {"object": "response", "error": {"message": "It broke."}}}],
        {"error": "It broke."},
    ),
    (
        [langchain_chunk("look", '{"at"', 9, 1), langchain_chunk(None, ": 1}", 0, 4)],
        {"tool_calls": LOOK, "usage": {"input_tokens": 9, "output_tokens": 5}},
    ),
    ([AIMessage([LOOK_BLOCK], tool_calls=[{"id": "1", "name": "look", "args": {"at": 1}}])], {"tool_calls": LOOK}),
    ([{"type": "invoice", "total": 3}], {"content": {"type": "invoice", "total": 3}}),
]


def test_the_rarer_shapes_of_a_reply(debugger):
    @trace_llm
    def ask(number):
        yield from REPLIES[number][0]

    for number in range(len(REPLIES)):
        list(ask(number))
    keys = ("content", "reasoning", "tool_calls", "usage", "error")
    recorded = [{key: reply[key] for key in keys if reply.get(key)} for reply in debugger.events("llm_response")]
    assert recorded == [fields for _, fields in REPLIES]


def test_a_structured_answer_that_resembles_a_reply_is_kept_whole(debugger):
    answers = [{"type": "error", "message": "Disk full"}, {"type": "citation"}, {"choices": ["red", "blue"]}]
    for answer in answers:
        trace_llm(lambda prompt, answer: answer)("Why?", answer)
    replies = debugger.events("llm_response")
    assert [(reply["content"], reply.get("error")) for reply in replies] == [(answer, None) for answer in answers]


def test_a_generator_that_returns_its_whole_text_says_it_once(debugger):
    @trace_llm
    def ask(prompt):
        yield from ["Be", "cause."]
        return "Because."

    list(ask("Why?"))
    assert debugger.events("llm_response")[0]["content"] == "Because."
