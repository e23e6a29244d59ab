"""Any value as JSON that the server takes. It is written at once, since the program may change the value later."""

import dataclasses
import datetime
import decimal
import enum
import itertools
import json
import math
import os
import traceback
import uuid
from collections.abc import Mapping
from typing import Any

MAX_EVENT_CHARS = 1 << 20
MAX_DEPTH = 40
MAX_ID_BYTES = 256


def encode(value: object, limit: int = MAX_EVENT_CHARS) -> str:
    """Over `limit`, the long strings and lists in it are cut."""
    try:
        text = _encoder.encode(value)
        if len(text) <= limit:
            return text
    except Exception:
        pass  # NaN, a cycle or an odd key: the slow way takes them all.
    return encode_slowly(value, limit)


def encode_slowly(value: object, limit: int = MAX_EVENT_CHARS) -> str:
    return json.dumps(_Plain(limit).of(value, ()), separators=(",", ":"))


def _convert(value: Any) -> object:
    if isinstance(value, type):
        return describe(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, uuid.UUID | os.PathLike | decimal.Decimal):
        return str(value)
    if isinstance(value, bytes | bytearray):
        return f"<{len(value)} bytes>"
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    # Asked of the class, so that a mock or a lazy proxy is not called.
    return value.model_dump() if hasattr(type(value), "model_dump") else describe(value)


_encoder = json.JSONEncoder(default=_convert, allow_nan=False, separators=(",", ":"))


class _Plain:
    """Copies a value into JSON's own types. Each part may use half of the room that is left, so all get some."""

    def __init__(self, room: int) -> None:
        self.room = room

    def of(self, value: Any, around: tuple[int, ...]) -> object:
        self.room -= 8
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, float):
            return value if math.isfinite(value) else repr(value)
        if value is None or isinstance(value, int):
            return value if value is None or value.bit_length() < 1024 else "<a huge number>"
        if id(value) in around or len(around) > MAX_DEPTH:
            return "<cycle>" if id(value) in around else "<too deep>"
        around = (*around, id(value))
        try:
            if isinstance(value, dict | list | tuple):
                return self.container(value, around)
            return self.of(_convert(value), around)
        except Exception:
            return self.text(describe(value))

    def text(self, value: str) -> str:
        kept = max(self.room // 2, MAX_ID_BYTES)
        self.room -= min(len(value), kept)
        return value if len(value) <= kept else f"{value[:kept]}… ({len(value) - kept} more characters)"

    def container(self, value: Any, around: tuple[int, ...]) -> object:
        # An event's own fields are always kept.
        floor = self.room // 2 if len(around) > 1 else -math.inf
        keys = itertools.takewhile(lambda _: self.room > floor, list(value))
        if isinstance(value, dict):
            members = {
                self.text(key if isinstance(key, str) else describe(key)): self.of(value[key], around) for key in keys
            }
            return members | ({"…": f"{len(value) - len(members)} more"} if len(members) < len(value) else {})
        items = [self.of(item, around) for item in keys]
        return items + ([f"… ({len(value) - len(items)} more)"] if len(items) < len(value) else [])


def describe(value: object) -> str:
    try:
        return repr(value)
    except Exception:
        return f"<{type(value).__name__}>"


def label(value: object) -> str:
    """A name or an id, as the server takes them."""
    text = (str(value) if isinstance(value, str | uuid.UUID) else describe(value))[:MAX_ID_BYTES]
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return text.encode()[:MAX_ID_BYTES].decode(errors="ignore")


def number(value: Any, most: float = 1e15) -> float | None:
    try:
        return None if value is None or math.isnan(value) else min(max(float(value), 0.0), most)
    except Exception:
        return None


def failure(error: BaseException) -> dict[str, object]:
    name = type(error).__name__
    try:
        told = traceback.TracebackException.from_exception(error)
    except Exception:
        return {"error": name, "stack_trace": "".join(traceback.format_tb(error.__traceback__))}
    return {"error": f"{name}: {told}" if str(told) else name, "stack_trace": "".join(told.format())}
