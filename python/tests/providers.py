"""A stand-in for OpenAI's chat and Responses APIs and for Anthropic's messages, on a free loopback port.

Each gives the same reply. The model's name chooses a fault: `refused` gets a 400, `broken` fails in mid-stream, and
`stalled` sends the first word and then waits for the client to hang up.
"""

import http.server
import json
import threading

MODEL = "small-2026"
WORDS = ["Let me ", "look."]
CALLS = [{"name": "weather", "arguments": {"city": "Paris"}}, {"name": "clock", "arguments": {"zone": "CET"}}]
USAGE = {"input_tokens": 30, "output_tokens": 12, "cache_read_tokens": 20}


def halves(call):
    text = json.dumps(call["arguments"])
    return [text[:5], text[5:]]


CHAT_HEAD = {"id": "chat", "created": 1, "model": MODEL}
CHAT_USAGE = {
    "prompt_tokens": 30,
    "completion_tokens": 12,
    "total_tokens": 42,
    "prompt_tokens_details": {"cached_tokens": 20},
}


def chat_call(index, name, arguments):
    return {"id": f"call_{index}", "type": "function", "function": {"name": name, "arguments": arguments}}


def chat_reply():
    calls = [chat_call(index, call["name"], "".join(halves(call))) for index, call in enumerate(CALLS)]
    message = {"role": "assistant", "content": "".join(WORDS), "tool_calls": calls}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
    return {**CHAT_HEAD, "object": "chat.completion", "choices": [choice], "usage": CHAT_USAGE}


def chat_events():
    head = {**CHAT_HEAD, "object": "chat.completion.chunk"}
    deltas = [{"role": "assistant", "content": ""}, *({"content": word} for word in WORDS)]
    for index, call in enumerate(CALLS):
        deltas.append({"tool_calls": [{"index": index, **chat_call(index, call["name"], "")}]})
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": half}}]} for half in halves(call)]
    for delta in deltas:
        yield {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
    yield {**head, "choices": [], "usage": CHAT_USAGE}


def responses_reply():
    part = {"type": "output_text", "text": "".join(WORDS), "annotations": []}
    output = [{"type": "message", "id": "item", "role": "assistant", "status": "completed", "content": [part]}]
    for index, call in enumerate(CALLS):
        ids = {"id": f"item_{index}", "call_id": f"call_{index}"}
        output.append({"type": "function_call", **ids, "name": call["name"], "arguments": "".join(halves(call))})
    usage = {"input_tokens": 30, "output_tokens": 12, "input_tokens_details": {"cached_tokens": 20}}
    return {"id": "reply", "object": "response", "model": MODEL, "output": output, "usage": usage}


def responses_events():
    reply = responses_reply()
    message, *calls = reply["output"]
    yield {"type": "response.created", "response": {**reply, "output": [], "usage": None}}
    yield {"type": "response.output_item.added", "output_index": 0, "item": {**message, "content": []}}
    place = {"item_id": "item", "output_index": 0, "content_index": 0, "logprobs": []}
    yield {"type": "response.content_part.added", **place, "part": {**message["content"][0], "text": ""}}
    for word in WORDS:
        yield {"type": "response.output_text.delta", **place, "delta": word}
    yield {"type": "response.output_text.done", **place, "text": "".join(WORDS)}
    yield {"type": "response.output_item.done", "output_index": 0, "item": message}
    for index, (item, call) in enumerate(zip(calls, CALLS, strict=True), 1):
        place = {"item_id": item["id"], "output_index": index}
        yield {"type": "response.output_item.added", "output_index": index, "item": {**item, "arguments": ""}}
        for half in halves(call):
            yield {"type": "response.function_call_arguments.delta", **place, "delta": half}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": reply}


def messages_reply():
    content = [{"type": "text", "text": "".join(WORDS)}]
    for index, call in enumerate(CALLS):
        content.append({"type": "tool_use", "id": f"call_{index}", "name": call["name"], "input": call["arguments"]})
    usage = {"input_tokens": 10, "output_tokens": 12, "cache_read_input_tokens": 20}
    return {"id": "reply", "type": "message", "role": "assistant", "model": MODEL, "content": content, "usage": usage}


def messages_events():
    reply = messages_reply()
    yield {"type": "message_start", "message": {**reply, "content": [], "usage": reply["usage"] | {"output_tokens": 1}}}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    for word in WORDS:
        yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": word}}
    yield {"type": "content_block_stop", "index": 0}
    for index, (block, call) in enumerate(zip(reply["content"][1:], CALLS, strict=True), 1):
        yield {"type": "content_block_start", "index": index, "content_block": {**block, "input": {}}}
        for half in halves(call):
            delta = {"type": "input_json_delta", "partial_json": half}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    usage = {"input_tokens": 10, "output_tokens": 12}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage}
    yield {"type": "message_stop"}


REPLIES = {"/chat/completions": chat_reply, "/responses": responses_reply, "/v1/messages": messages_reply}
EVENTS = {"/chat/completions": chat_events, "/responses": responses_events, "/v1/messages": messages_events}
FAILURE = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if request["model"] == "refused":
            self.answer(400, "application/json", json.dumps(FAILURE))
        elif request.get("stream"):
            self.answer(200, "text/event-stream", "")
            self.stream(request["model"])
        else:
            self.answer(200, "application/json", json.dumps(REPLIES[self.path]()))

    def answer(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def stream(self, model):
        for number, event in enumerate(EVENTS[self.path]()):
            self.send_event({**event, "sequence_number": number} if self.path == "/responses" else event)
            if WORDS[0] in json.dumps(event) and model == "broken":
                self.send_event(FAILURE)
                return
            if WORDS[0] in json.dumps(event) and model == "stalled":
                self.rfile.read()
                return
        if self.path == "/chat/completions":
            self.wfile.write(b"data: [DONE]\n\n")

    def send_event(self, event):
        name = f"event: {event['type']}\n" if "type" in event else ""
        self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


class Provider(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
