"""A call of a `@trace_llm` function. If the function returns a stream, the call lasts until that stream ends."""

import atexit
import os
import time
import weakref
from typing import Any

from ._log import harmless
from ._replies import Reply
from ._step import Step
from ._streams import follow, follow_in_place
from ._wrapping import Call

_add, _add_chunk, _fields = harmless(Reply.add), harmless(Reply.add_chunk), harmless(Reply.fields)


class ModelCall(Call):
    def __init__(self, step: Step, model: object) -> None:
        self.step, self._model, self._reply = step, model, Reply()
        self._began = self._last_heard = time.perf_counter()
        self._has_yielded = self.has_ended = False

    def yielded(self, item: Any) -> None:
        self._last_heard = time.perf_counter()
        is_first, self._has_yielded = not self._has_yielded, True
        # Under `contextlib.contextmanager`, a generator yields the stream itself.
        if not (is_first and follow_in_place(item, self)):
            _add_chunk(self._reply, item)

    def returned(self, result: Any) -> Any:
        self._last_heard = time.perf_counter()
        stream = follow(result, self)
        if stream is not None:
            return stream
        self.ended(result, None)
        return result

    def ended(self, result: Any, error: BaseException | None) -> None:
        _add(self._reply, result)
        self._end(error, None)

    def end_when_dropped(self, stream: object) -> None:
        """For a caller that neither reads `stream` to its end nor closes it. This replaces any earlier stream."""
        _streaming[self] = weakref.ref(stream, lambda _: self.dropped())

    def dropped(self) -> None:
        """The garbage collector may come much later, so the call is timed to its last chunk."""
        self._end(None, (self._last_heard - self._began) * 1000)

    def _end(self, error: BaseException | None, duration_ms: float | None) -> None:
        if not self.has_ended:
            self.has_ended = True
            _streaming.pop(self, None)
            self.step.end({"model": self._model, **(_fields(self._reply) or {})}, error, duration_ms)


#: The calls whose streams are open.
_streaming: dict[ModelCall, weakref.ref[object]] = {}


# Exit handlers run in reverse order, so this one runs before the client's, which sends what is waiting.
@atexit.register
def _end_open_streams() -> None:
    for call in list(_streaming):
        call.dropped()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_streaming.clear)
