"""The tool calls that a model asks for, which a stream sends in pieces."""

import dataclasses
import json
from typing import Any

from ._fields import first, text_field

ID = ("call_id", "id")
NAME = ("function.name", "custom.name", "name")
ARGUMENTS = ("function.arguments", "custom.input", "arguments", "args", "input")


@dataclasses.dataclass
class _ToolCall:
    id: str
    name: str = ""
    #: The arguments, if they came as a value.
    value: object = None
    #: The arguments, if they came as text.
    pieces: list[str] = dataclasses.field(default_factory=list)


class ToolCalls:
    def __init__(self) -> None:
        #: By id, or by a key of its own for a call that has none.
        self._calls: dict[object, _ToolCall] = {}
        self._at_index: dict[int, _ToolCall] = {}

    def add(self, given: Any, index: object = None) -> None:
        """A whole call, which replaces one with the same id; or, with an index, a piece of the call at that index."""
        call_id = text_field(given, *ID)
        call = self._at_index.get(index) if isinstance(index, int) else None
        # Some providers give every call the index 0.
        if call is None or (call_id and call.id and call_id != call.id):
            call = self._calls[call_id or object()] = _ToolCall(call_id)
            if isinstance(index, int):
                self._at_index[index] = call
        call.name = call.name or text_field(given, *NAME)
        arguments = first(given, *ARGUMENTS)
        if isinstance(arguments, str):
            call.pieces.append(arguments)
        elif arguments is not None:
            call.value = arguments

    def add_arguments(self, index: object, piece: str) -> None:
        if isinstance(index, int) and index in self._at_index:
            self._at_index[index].pieces.append(piece)

    def as_json(self) -> list[dict[str, object]]:
        calls: list[dict[str, object]] = []
        for call in self._calls.values():
            if call.name:
                text = "".join(call.pieces)
                calls.append({"name": call.name, "arguments": parse_arguments(text) if text else call.value})
        return calls


def parse_arguments(text: str) -> object:
    """Arguments that are not JSON, as when a reply is cut short, stay text."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
