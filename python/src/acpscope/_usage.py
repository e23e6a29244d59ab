"""The tokens of a model call, under the names that the providers give them."""

from typing import Any

from ._fields import field, present_fields
from ._values import number

#: Each field of a provider's usage, and our name for it. Of two that give one count, the later wins.
COUNTS = {
    "prompt_tokens": "input_tokens",
    "input_tokens": "input_tokens",
    "completion_tokens": "output_tokens",
    "output_tokens": "output_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
}
_OPENAI_INPUT = {"cached_tokens": "cache_read_tokens", "cache_write_tokens": "cache_write_tokens"}
#: The same for the objects inside a usage.
DETAILS = {
    "prompt_tokens_details": _OPENAI_INPUT,
    "input_tokens_details": _OPENAI_INPUT,
    "input_token_details": {"cache_read": "cache_read_tokens", "cache_creation": "cache_write_tokens"},
    "completion_tokens_details": {"reasoning_tokens": "reasoning_tokens"},
    "output_tokens_details": {"reasoning_tokens": "reasoning_tokens", "thinking_tokens": "reasoning_tokens"},
    "output_token_details": {"reasoning": "reasoning_tokens"},
}


class Usage:
    """A stream may report tokens several times. Each count that a report has replaces the one before."""

    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        self._input_leaves_out_cache = False

    def update(self, given: Any) -> None:
        self._read(given, COUNTS)
        if "cache_read_tokens" in self.counts or "cache_write_tokens" in self.counts:
            self._input_leaves_out_cache |= _is_anthropics(given)
        for name, details in present_fields(given, DETAILS).items():
            self._read(details, DETAILS[name])

    def increase(self, given: Any) -> None:
        """LangChain's chunks each report only what they add."""
        for name, count in read_usage(given).items():
            self.counts[name] = self.counts.get(name, 0) + count

    def totals(self) -> dict[str, int]:
        """Our `input_tokens` includes the cached ones."""
        totals = dict(self.counts)
        if self._input_leaves_out_cache and "input_tokens" in totals:
            totals["input_tokens"] += totals.get("cache_read_tokens", 0) + totals.get("cache_write_tokens", 0)
        return totals

    def _read(self, given: Any, names: dict[str, str]) -> None:
        for name, found in present_fields(given, names).items():
            if (count := number(found)) is not None:
                self.counts[names[name]] = int(count)


def _is_anthropics(usage: Any) -> bool:
    """Gateways put Anthropic's cache counts beside OpenAI's `prompt_tokens`, which includes them already."""
    if field(usage, "prompt_tokens") is not None:
        return False
    return any(field(usage, name) is not None for name in ("cache_read_input_tokens", "cache_creation_input_tokens"))


def read_usage(given: Any) -> dict[str, int]:
    usage = Usage()
    usage.update(given)
    return usage.totals()
