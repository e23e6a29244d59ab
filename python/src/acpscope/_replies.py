"""A model's reply, in the shapes of OpenAI, Anthropic and LangChain, as objects or as dictionaries."""

from typing import Any

from ._fields import field, first, list_field, text_field
from ._tool_calls import ToolCalls
from ._usage import Usage
from ._values import number

#: The types of Anthropic's content blocks, and of the items of OpenAI's Responses, that call a tool.
TOOL_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "function_call", "custom_tool_call", "mcp_call")
ANTHROPIC_EVENTS = (
    "message_start",
    "message_delta",
    "message_stop",
    "content_block_start",
    "content_block_delta",
    "content_block_stop",
)
#: The `stream()` helpers of both SDKs follow each of the API's events with ones of these types, which repeat it.
HELPER_EVENTS = (
    "content.delta",
    "content.done",
    "refusal.delta",
    "refusal.done",
    "logprobs.content.delta",
    "logprobs.content.done",
    "logprobs.refusal.delta",
    "logprobs.refusal.done",
    "tool_calls.function.arguments.delta",
    "tool_calls.function.arguments.done",
    "input_json",
    "citation",
    "signature",
)


class Reply:
    """Takes a whole reply, or the chunks of one."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._reasoning: list[str] = []
        #: The text of the helpers' events, for a function that yields only those.
        self._repeated_texts: list[str] = []
        self._calls = ToolCalls()
        self._usage = Usage()
        #: The model, the cost and an error, each if the reply names it.
        self._facts: dict[str, object] = {}
        self._unknown: object = None

    def add(self, given: Any) -> None:
        """What a function returned."""
        if isinstance(given, str):
            _extend(self._texts, given, is_whole=True)
        elif given is not None and not self._add_reply(given, is_whole=True):
            self._unknown = given

    def add_chunk(self, chunk: Any) -> None:
        """What a function or a stream yielded."""
        if isinstance(chunk, str):
            self._texts.append(chunk)
            return
        kind = text_field(chunk, "type")
        if chunk is None or (kind and self._add_event(kind, chunk)):
            return
        # Many of OpenAI's chunks have choices and no content.
        if not self._add_reply(chunk, is_whole=kind == "message") and field(chunk, "choices") is None:
            self._unknown = chunk

    def fields(self) -> dict[str, object]:
        """A reply of no shape that we know is kept whole."""
        text = "".join(self._texts) or "".join(self._repeated_texts)
        calls, usage = self._calls.as_json(), self._usage.totals()
        fields = {
            **self._facts,
            "content": text or (None if calls or usage else self._unknown),
            "tool_calls": calls or None,
            "usage": usage or None,
        }
        if reasoning := "".join(self._reasoning):
            fields["reasoning"] = reasoning
        return fields

    def _add_event(self, kind: str, event: Any) -> bool:
        """Returns whether it is an event of a stream that we know."""
        if kind.startswith("response."):
            self._add_responses_event(kind, event)
        elif kind in ANTHROPIC_EVENTS:
            self._add_anthropic_event(kind, event)
        elif kind == "chunk" and field(event, "chunk") is not None:
            self._add_reply(field(event, "chunk"), is_whole=False)
        elif kind in HELPER_EVENTS or (kind in ("text", "thinking") and field(event, "snapshot") is not None):
            if kind in ("text", "content.delta"):
                self._repeated_texts.append(text_field(event, "text", "delta"))
        elif kind == "error" and (message := text_field(event, "message", "error.message")):
            self._facts["error"] = message
        else:
            return False
        return True

    def _add_responses_event(self, kind: str, event: Any) -> None:
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            self._texts.append(text_field(event, "delta"))
        elif kind in ("response.reasoning_summary_text.delta", "response.reasoning_text.delta"):
            self._reasoning.append(text_field(event, "delta"))
        elif kind in ("response.function_call_arguments.delta", "response.custom_tool_call_input.delta"):
            self._calls.add_arguments(field(event, "output_index"), text_field(event, "delta"))
        elif kind == "response.output_item.added" and text_field(event, "item.type") in TOOL_CALLS:
            self._calls.add(field(event, "item"), field(event, "output_index"))
        elif kind == "response.output_item.done" and text_field(event, "item.type") in TOOL_CALLS:
            self._calls.add(field(event, "item"))
        elif (response := field(event, "response")) is not None:
            self._add_reply(response, is_whole=True)

    def _add_anthropic_event(self, kind: str, event: Any) -> None:
        if kind == "content_block_delta":
            delta = field(event, "delta")
            self._texts.append(text_field(delta, "text"))
            self._reasoning.append(text_field(delta, "thinking"))
            self._calls.add_arguments(field(event, "index"), text_field(delta, "partial_json"))
        elif kind == "content_block_start" and text_field(event, "content_block.type") in TOOL_CALLS:
            self._calls.add(field(event, "content_block"), field(event, "index"))
        elif kind == "message_start":
            self._add_figures(field(event, "message"))
            # The output has not begun, so this count would be wrong for a stream that is left early.
            self._usage.counts.pop("output_tokens", None)
        elif kind == "message_delta":
            self._add_figures(event)

    def _add_reply(self, given: Any, is_whole: bool) -> bool:
        """A reply or a message, or a chunk in the same shape. Returns whether it has content that we know."""
        self._add_figures(given)
        # The chunks of several choices are interleaved, and only the first choice is recorded.
        for choice in list_field(given, "choices"):
            if not field(choice, "index"):
                if (message := field(choice, "message")) is not None:
                    return self._add_message(message, is_whole=True)
                return self._add_message(field(choice, "delta") or choice, is_whole)
        if text_field(given, "object") == "response":
            self._add_blocks(list_field(given, "output"), is_whole=True)
            if error := text_field(given, "error.message"):
                self._facts["error"] = error
            return True
        return self._add_message(given, is_whole)

    def _add_figures(self, given: Any) -> None:
        if (usage := first(given, "usage", "usage_metadata", "message.usage")) is not None:
            if text_field(given, "type") == "AIMessageChunk":
                self._usage.increase(usage)
            else:
                self._usage.update(usage)
        if model := text_field(given, "model", "response_metadata.model_name", "message.model"):
            self._facts["model"] = model
        if (cost := number(first(given, "cost_usd", "usage.cost"))) is not None:
            self._facts["cost_usd"] = cost

    def _add_message(self, message: Any, is_whole: bool) -> bool:
        """Returns whether it has content in a form that we know."""
        if reasoning := text_field(message, "reasoning_content"):
            _extend(self._reasoning, reasoning, is_whole)
        # LangChain's chunks have both lists, and the second is only a guess at each piece's arguments.
        calls = list_field(message, "tool_call_chunks") or list_field(message, "tool_calls")
        for call in calls:
            self._calls.add(call, None if is_whole else field(call, "index"))
        content = first(message, "output_text", "content", "text", "delta.text", "refusal")
        if isinstance(content, str):
            _extend(self._texts, content, is_whole)
        elif isinstance(content, list):
            # LangChain lists a call both among the blocks and by itself.
            blocks = [block for block in content if not (calls and text_field(block, "type") in TOOL_CALLS)]
            self._add_blocks(blocks, is_whole)
        elif text := text_field(content, "text"):
            _extend(self._texts, text, is_whole)
        else:
            return False
        return True

    def _add_blocks(self, blocks: list[Any] | tuple[Any, ...], is_whole: bool) -> None:
        """Anthropic's content blocks, or the output items of OpenAI's Responses."""
        texts: list[str] = []
        reasoning: list[str] = []
        for block in blocks:
            kind = text_field(block, "type")
            if kind in TOOL_CALLS:
                self._calls.add(block)
            elif kind == "message":
                texts.extend(text_field(part, "text", "refusal") for part in list_field(block, "content"))
            elif kind in ("thinking", "reasoning"):
                reasoning.append(text_field(block, "thinking", "reasoning"))
                parts = list_field(block, "summary") or list_field(block, "content")
                reasoning.extend(text_field(part, "text") for part in parts)
            else:
                texts.append(block if isinstance(block, str) else text_field(block, "text"))
        _extend(self._texts, "".join(texts), is_whole)
        _extend(self._reasoning, "".join(reasoning), is_whole)


def _extend(pieces: list[str], text: str, is_whole: bool) -> None:
    """A whole reply that follows its own chunks takes their place."""
    if is_whole and text.startswith("".join(pieces)):
        pieces.clear()
    pieces.append(text)
