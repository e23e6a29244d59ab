"""Watches a stream that a function has returned, as its caller reads it. Nothing is read ahead of the caller."""

from __future__ import annotations

import inspect
import weakref
from types import AsyncGeneratorType, GeneratorType
from typing import TYPE_CHECKING, Any

from ._log import harmless
from ._wrapping import relay

if TYPE_CHECKING:
    from ._model_call import ModelCall

#: How the names of the classes end: those of the SDKs' `stream()` helpers, and those of `contextlib`.
MANAGERS = ("StreamManager", "GeneratorContextManager")


@harmless
def follow(result: Any, call: ModelCall) -> Any:
    """Returns what the caller gets in place of `result`, or None if that is no stream."""
    kind = type(result)
    if kind is dict or kind is str:
        return None
    if kind is AsyncGeneratorType or (kind is GeneratorType and not result.gi_suspended):
        generator = relay(result, call)
        call.end_when_dropped(generator)
        return generator
    if kind.__name__.endswith(MANAGERS):
        manager = _AsyncStreamManager(result, call) if hasattr(kind, "__aenter__") else _StreamManager(result, call)
        call.end_when_dropped(manager)
        return manager
    return result if follow_in_place(result, call) else None


@harmless
def follow_in_place(stream: Any, call: ModelCall) -> bool:
    """Follows a stream of the `openai` or `anthropic` package, and returns whether it is one.

    A wrapper around it would miss what `text_stream` or `get_final_message` reads. Every way of reading ends at one
    private generator, so that is replaced. A stream that lacks it is not followed.
    """
    if not hasattr(type(stream), "__stream__"):
        return False
    raw = getattr(stream, "_raw_stream", stream)
    chunks, response = raw._iterator, raw.response
    if not (inspect.isgenerator(chunks) or inspect.isasyncgen(chunks)):
        return False
    generator = relay(chunks, call)
    _end_when_closed(response, generator, call)
    raw._iterator = generator
    call.end_when_dropped(generator)
    return True


def _end_when_closed(response: Any, generator: Any, call: ModelCall) -> None:
    """Every way of closing a stream closes its HTTP response."""
    method, is_running = ("aclose", "ag_running") if inspect.isasyncgen(generator) else ("close", "gi_running")
    close = getattr(response, method)
    was_replaced = method in vars(response)
    # A strong reference would keep the connection of a dropped stream open.
    weak_generator = weakref.ref(generator)

    def close_and_end() -> Any:
        if was_replaced:
            setattr(response, method, close)
        else:
            vars(response).pop(method, None)
        # While the generator runs, the stream is ending or failing, and the generator is about to tell which.
        if not getattr(weak_generator(), is_running, False):
            call.ended(None, None)
        return close()

    setattr(response, method, close_and_end)


class _Manager:
    """Stands in for a context manager that gives a stream. The request is only made when it is entered."""

    def __init__(self, manager: Any, call: ModelCall) -> None:
        self._manager, self._call = manager, call

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """For `isinstance`."""
        return self._manager.__class__

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_manager"), name)

    def _entered(self, stream: Any) -> Any:
        return stream if self._call.has_ended else self._call.returned(stream)


class _StreamManager(_Manager):
    def __enter__(self) -> Any:
        try:
            stream = self._manager.__enter__()
        except BaseException as error:
            self._call.ended(None, error)
            raise
        return self._entered(stream)

    def __exit__(self, *ending: Any) -> Any:
        try:
            return self._manager.__exit__(*ending)
        finally:
            self._call.ended(None, None)


class _AsyncStreamManager(_Manager):
    async def __aenter__(self) -> Any:
        try:
            stream = await self._manager.__aenter__()
        except BaseException as error:
            self._call.ended(None, error)
            raise
        return self._entered(stream)

    async def __aexit__(self, *ending: Any) -> Any:
        try:
            return await self._manager.__aexit__(*ending)
        finally:
            self._call.ended(None, None)
