"""An agent's run, a model call or a tool call: one event as it begins, and one as it ends."""

import collections
import itertools
import os
import random
import time
from collections.abc import Mapping
from typing import Any, Literal

from ._batch import Item
from ._client import client
from ._log import harmless
from ._session import Session
from ._values import encode, failure, number

Kind = Literal["agent", "model", "tool", "node"]
Fields = Mapping[str, Any]

#: The types of its events. A node of a graph has only one, sent as it ends.
EVENTS = {
    "agent": ("agent_start", "agent_end"),
    "model": ("llm_request", "llm_response"),
    "tool": ("tool_call", "tool_result"),
}
#: A step remembers this many exceptions of the steps inside it, until it ends.
RECENT_ERRORS = 4

# Not the module's generator, which the program may have seeded.
_random = random.Random()
_numbers = itertools.count()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


def new_id() -> str:
    """It has the form of a span's id, so that a framework's span can name it as its parent."""
    return f"{_random.getrandbits(64):016x}"


class Step:
    """One that may be sampled out holds its first event back until it, or a step inside it, proves worth keeping."""

    def __init__(self, session: Session, parent: "Step | None", kind: Kind, name: str, step_id: str = "") -> None:
        self.session, self.parent, self.kind, self.name = session, parent, kind, name
        self.id, self.number = step_id or new_id(), next(_numbers)
        #: An adapter made it, so a decorator on the same tool need not.
        self.is_adapters = False
        #: The calls inside it that an adapter has begun, but cannot be around while they run.
        self.awaited: list[Step] = []
        self._started, self._clock = time.time(), time.perf_counter()
        self._held: Item | None = None
        self._errors: collections.deque[BaseException] = collections.deque(maxlen=RECENT_ERRORS)

    @harmless
    def begin(self, fields: Fields) -> None:
        if self.kind == "node":
            return
        self._held = self._item(self.id, self.parent, EVENTS[self.kind][0], self.name, fields, self._started)
        if self.kind == "agent" or _random.random() < client().sample_rate:
            self.keep()

    def end(self, fields: Fields, error: BaseException | None = None, duration_ms: float | None = None) -> None:
        self._record_end(fields, error, duration_ms)
        self._errors.clear()
        if self.parent is None:
            self.session.end(has_failed=is_failure(error))

    @harmless
    def _record_end(self, fields: Fields, error: BaseException | None, duration_ms: float | None) -> None:
        elapsed = (time.perf_counter() - self._clock) * 1000
        fields = {**fields, **self._ending(error), "duration_ms": elapsed if duration_ms is None else duration_ms}
        self.session.count(self.kind, fields)
        if self._held and importance(fields) < client().min_importance:
            return
        self.keep()
        if self.kind == "node":
            return client().send(self._item(self.id, self.parent, "span", self.name, fields, self._started))
        client().send(self._item(f"{self.id}.end", self, EVENTS[self.kind][1], self.name, fields, time.time()))

    @harmless
    def record(self, event_id: str, kind: str, name: str, fields: Fields) -> None:
        """An event inside this step."""
        self.keep()
        client().send(self._item(event_id, self, kind, name, fields, time.time()))

    def keep(self) -> None:
        step: Step | None = self
        while step and (step._held or step.kind == "node" or step is self):
            held, step._held = step._held, None
            if held:
                client().send(held)
            step = step.parent

    def pass_on(self, error: BaseException) -> None:
        if self.parent:
            self.parent._errors.append(error)

    def _ending(self, error: BaseException | None) -> Fields:
        """An exception is recorded by the first step that it ends. Those around it only end badly."""
        if error is None:
            return {}
        if not is_failure(error):
            return {} if isinstance(error, GeneratorExit | SystemExit) else {"outcome": "cancelled"}
        self.pass_on(error)
        return {"outcome": "error"} if any(error is known for known in self._errors) else failure(error)

    def _item(self, event_id: str, parent: "Step | None", kind: str, name: str, fields: Fields, at: float) -> Item:
        event = {"id": event_id, "session_id": self.session.id, "parent_id": parent and parent.id, "event_type": kind}
        if self.kind == "tool" and kind.startswith("tool_"):
            event["tool_name"] = name
        return Item("events", encode({**event, "name": name, **fields}), self.session.json, at)


def importance(fields: Fields) -> float:
    """Of the end of a call, as the server works it out."""

    def excess(key: str, floor: float, full: float) -> float:
        amount = number(fields.get(key)) or 0
        return 0.15 * min(amount / full, 1) if amount > floor else 0

    failed = fields.get("error") or fields.get("outcome")
    return min(1, 0.5 + (0.4 if failed else 0) + excess("cost_usd", 0.01, 0.1) + excess("duration_ms", 1000, 10_000))


def begin(parent: Step | None, kind: Kind, name: str, fields: Fields, framework: str = "python") -> Step:
    """Outside any session, a step is one of its own."""
    step = Step(parent.session if parent else Session(None, name, framework), parent, kind, name)
    step.begin(fields)
    return step


def is_failure(error: BaseException | None) -> bool:
    return isinstance(error, Exception) or (isinstance(error, SystemExit) and bool(error.code))
