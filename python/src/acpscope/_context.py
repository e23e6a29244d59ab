"""`TraceContext`: a session, and what can be recorded in it by hand."""

import time
import uuid
from collections.abc import Generator, Iterable, Mapping, Sequence
from types import TracebackType
from typing import Any, Self

from ._batch import Item
from ._checkpoint import load_checkpoint
from ._client import client
from ._log import warn_once
from ._nesting import current, inside
from ._session import Session
from ._step import Step, new_id
from ._values import encode, label, number

MAX_CHECKPOINT_CHARS = 32 << 20


class EventId(str):
    """It may be awaited or not, so one line of recording serves plain and async code."""

    def __await__(self) -> Generator[None, None, Self]:
        yield from ()
        return self


class TraceContext:
    """Use it with `with` or `async with`. Inside another it is a nested agent, unless it has a `session_id`."""

    def __init__(
        self,
        session_id: str | None = None,
        agent_name: str = "agent",
        framework: str = "python",
        *,
        input: object = None,
        config: Mapping[str, Any] | None = None,
        tags: Iterable[str] = (),
    ) -> None:
        self.session_id = label(session_id or uuid.uuid4())
        self.agent_name, self.framework = label(agent_name), framework
        #: What `restore` loaded.
        self.state: Any = None
        self.memory: Any = None
        self._is_named, self._input, self._config, self._tags = bool(session_id), input, config, tags
        self._step: Step | None = None
        self._outer: Step | None = None

    @classmethod
    def restore(cls, checkpoint_id: str | None = None, *, from_session: str | None = None, **options: Any) -> Self:
        """A new session with the `state` and `memory` of that checkpoint, or of a session's last one."""
        checkpoint = load_checkpoint(checkpoint_id, session_id=from_session)
        origin = {"restored_from_checkpoint": checkpoint.id, "original_session_id": checkpoint.session_id}
        options["config"] = {**(options.get("config") or {}), **origin}
        context = cls(**options)
        context.state, context.memory = checkpoint.state, checkpoint.memory
        return context

    def __await__(self) -> Generator[None, None, Self]:
        yield from ()
        return self

    def __enter__(self) -> Self:
        outer = self._outer = current()
        parent = outer if outer and (not self._is_named or outer.session.id == self.session_id) else None
        session = (
            parent.session
            if parent
            else Session(self.session_id, self.agent_name, self.framework, self._config, self._tags)
        )
        self.session_id, self._step = session.id, Step(session, parent, "agent", self.agent_name)
        self._step.begin({"input": self._input, "data": self._config if isinstance(self._config, Mapping) else None})
        inside.set(self._step)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        # Not `reset`, which raises if the block ends in another task than it began in.
        inside.set(self._outer)
        if self._step:
            self._step.end({}, error)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.__exit__(kind, error, trace)

    def record_decision(
        self,
        reasoning: str,
        confidence: float | None = None,
        evidence: Sequence[object] | None = None,
        chosen_action: str | None = None,
        alternatives: Sequence[object] | None = None,
        *,
        name: str = "decision",
        upstream_event_ids: Sequence[str] | None = None,
    ) -> EventId:
        """Pass the id that it returns in `upstream_event_ids` of what follows from it, and the page links the two."""
        grounds = {"reasoning": reasoning, "confidence": number(confidence, 1), "evidence": evidence}
        options = {"chosen_action": chosen_action, "alternatives": alternatives}
        return self._record("decision", name, {**grounds, **options, "upstream_event_ids": upstream_event_ids})

    def record_tool_result(
        self,
        tool_name: str,
        result: object = None,
        error: BaseException | str | None = None,
        duration_ms: float | None = None,
        *,
        arguments: object = None,
        upstream_event_ids: Sequence[str] | None = None,
    ) -> EventId:
        """A whole call of a tool that has no decorator."""
        parent = self._parent()
        if parent is None:
            return EventId(new_id())
        step = Step(parent.session, parent, "tool", label(tool_name))
        step.begin({"arguments": arguments})
        raised, said = (error, None) if isinstance(error, BaseException) else (None, error)
        step.end(
            {"result": result, "error": said, "upstream_event_ids": upstream_event_ids},
            raised,
            number(duration_ms) or 0,
        )
        return EventId(step.id)

    def create_checkpoint(self, state: object, memory: object = None, *, name: str = "checkpoint") -> EventId:
        """Returns the id that `restore` takes. What is not JSON comes back as its nearest form in JSON."""
        checkpoint_id, parent = new_id(), self._parent()
        event_id = self._record("checkpoint", name, {"checkpoint_id": checkpoint_id}) if parent else None
        if parent:
            place = {"id": checkpoint_id, "session_id": parent.session.id, "event_id": event_id}
            text = encode(
                {**place, "sequence": next(parent.session.checkpoints), "state": state, "memory": memory},
                MAX_CHECKPOINT_CHARS,
            )
            client().send(Item("checkpoints", text, parent.session.json, time.time()))
        return EventId(checkpoint_id)

    def _record(self, kind: str, name: str, fields: Mapping[str, object]) -> EventId:
        event_id, parent = EventId(new_id()), self._parent()
        if parent:
            parent.record(event_id, kind, label(name), fields)
        return event_id

    def _parent(self) -> Step | None:
        step = current()
        if self._step is None:
            warn_once("nothing is recorded outside a TraceContext or a decorated function")
            return None
        return step if step and step.session is self._step.session else self._step


def current_context() -> TraceContext:
    """The session that the caller is in, for recording by hand. Outside any, what it is given is dropped."""
    step = current()
    context = TraceContext(step.session.id if step else None)
    context._step = step
    return context
