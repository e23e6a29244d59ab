"""A model's reply, in the shapes of OpenAI, Anthropic and LangChain, as objects or as dictionaries."""

from collections.abc import Mapping
from typing import Any

from ._values import number

USAGE = {
    "input_tokens": ("input_tokens", "prompt_tokens"),
    "output_tokens": ("output_tokens", "completion_tokens"),
    "cache_read_tokens": (
        "cache_read_input_tokens",
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "input_token_details.cache_read",
    ),
    "cache_write_tokens": ("cache_creation_input_tokens", "input_token_details.cache_creation"),
    "reasoning_tokens": (
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "output_token_details.reasoning",
    ),
}
#: Anthropic's `input_tokens` leaves these out.
BESIDE_INPUT = ("cache_read_input_tokens", "cache_creation_input_tokens")


def first(value: Any, *paths: str) -> Any:
    for path in paths:
        found = value
        for part in path.split("."):
            if isinstance(found, dict):
                found = found.get(part)
            elif isinstance(found, (list, tuple)):
                found = found[0] if found and part == "0" else None
            else:
                found = found.get(part) if isinstance(found, Mapping) else getattr(found, part, None)
            if found is None:
                break
        if found is not None and not (callable(found) and not isinstance(found, str)):
            return found
    return None


def read_usage(given: Any) -> dict[str, int]:
    counts = {ours: number(first(given, *theirs)) for ours, theirs in USAGE.items()} if given else {}
    usage = {key: int(count) for key, count in counts.items() if count is not None}
    if "input_tokens" in usage and first(given, "prompt_tokens") is None:
        usage["input_tokens"] += sum(int(number(first(given, key)) or 0) for key in BESIDE_INPUT)
    return usage


class Reply:
    """Takes a whole reply, or the chunks of one."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._calls: list[dict[str, object]] = []
        self._usage: dict[str, int] = {}
        self._rest: dict[str, object] = {}

    def add(self, given: Any) -> None:
        if given is None or isinstance(given, str):
            return self._texts.append(given or "")
        message = first(given, "choices.0.message", "choices.0.delta") or given
        content = first(message, "output_text", "content", "text", "delta.text")
        blocks = content if isinstance(content, list) else [content]
        self._texts.extend(text for block in blocks if isinstance(text := first(block, "text") or block, str))
        calls = [block for block in blocks if first(block, "type") == "tool_use"] + list(
            first(message, "tool_calls") or ()
        )
        self._calls.extend(
            {"name": name, "arguments": first(call, "function.arguments", "args", "input")}
            for call in calls
            if (name := first(call, "function.name", "name"))
        )
        self._usage |= read_usage(first(given, "usage", "usage_metadata", "message.usage"))
        if isinstance(model := first(given, "model", "response_metadata.model_name", "message.model"), str):
            self._rest["model"] = model
        if (cost := number(first(given, "cost_usd", "usage.cost"))) is not None:
            self._rest["cost_usd"] = cost
        self._rest["content"] = given if content is None and not self._usage and not self._calls else None
        return None

    def fields(self) -> dict[str, object]:
        """A reply of no shape that we know is kept whole."""
        text = "".join(self._texts) or self._rest.get("content")
        return {**self._rest, "content": text, "tool_calls": self._calls or None, "usage": self._usage or None}
