"""Runs a function of any of Python's four kinds inside a step. The wrapper is of the same kind."""

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Any, Protocol, TypeVar, cast

from ._nesting import inside
from ._step import Step

F = TypeVar("F", bound=Callable[..., Any])


class Call(Protocol):
    """One call that is being traced. Its methods never raise."""

    step: Step

    def yielded(self, item: Any) -> None: ...
    def ended(self, result: Any, error: BaseException | None) -> None: ...

    def returned(self, result: Any) -> Any:
        """A function that is no generator has returned. This gives what its caller gets."""
        self.ended(result, None)
        return result


#: Given the arguments. It returns None to leave the call alone.
Begin = Callable[[tuple[Any, ...], dict[str, Any]], Call | None]


def wrap(function: F, begin: Begin) -> F:
    body = (
        function if inspect.isroutine(function) or isinstance(function, functools.partial) else type(function).__call__
    )
    if inspect.isasyncgenfunction(body):
        wrapper = _async_generator(function, begin)
    elif inspect.isgeneratorfunction(body):
        wrapper = _generator(function, begin)
    else:
        wrapper = (_coroutine if inspect.iscoroutinefunction(body) else _plain)(function, begin)
    return cast(F, functools.wraps(function)(wrapper))


def relay(inner: Generator[Any, Any, Any] | AsyncGenerator[Any, Any], call: Call) -> Any:
    """A generator of the same kind as `inner`, which passes everything on and tells `call` of it."""
    wrapper = _async_generator if inspect.isasyncgen(inner) else _generator
    return wrapper(lambda: inner, lambda args, kwargs: call)()


class _Running:
    """Entered for each stretch of the function's own code, so a generator's consumer is never inside its step."""

    def __init__(self, call: Call | None) -> None:
        self.call = call
        self._within: Step | None = call.step if call else None

    def __enter__(self) -> None:
        if self.call:
            self._token = inside.set(self._within)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self.call:
            self._within = inside.get(None)
            try:
                inside.reset(self._token)
            except ValueError:
                # The garbage collector is closing a coroutine that was abandoned, from some other context.
                return

    def yielded(self, item: Any) -> Any:
        if self.call:
            self.call.yielded(item)
        return item

    def ended(self, result: Any = None, error: BaseException | None = None) -> Any:
        if self.call:
            self.call.ended(result, error)
        return result

    def returned(self, result: Any) -> Any:
        return self.call.returned(result) if self.call else result


def _plain(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    def traced(*args: Any, **kwargs: Any) -> Any:
        running = _Running(begin(args, kwargs))
        try:
            with running:
                result = function(*args, **kwargs)
        except BaseException as error:
            running.ended(error=error)
            raise
        # An async function under a plain decorator has only begun.
        return _finish(running, lambda: result) if inspect.iscoroutine(result) else running.returned(result)

    return traced


def _coroutine(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    async def traced(*args: Any, **kwargs: Any) -> Any:
        return await _finish(_Running(begin(args, kwargs)), lambda: function(*args, **kwargs))

    return traced


async def _finish(running: _Running, coroutine: Callable[[], Any]) -> Any:
    try:
        with running:
            result = await coroutine()
    except BaseException as error:
        running.ended(error=error)
        raise
    return running.returned(result)


def _generator(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    def traced(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner = function(*args, **kwargs)
        running, resume, sent = _Running(begin(args, kwargs)), inner.send, None
        while True:
            try:
                with running:
                    item = resume(sent)
            except StopIteration as stop:
                return running.ended(stop.value)
            except BaseException as error:
                running.ended(error=error)
                raise
            try:
                resume, sent = inner.send, (yield running.yielded(item))
            except BaseException as thrown:
                resume, sent = inner.throw, thrown

    return traced


def _async_generator(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    async def traced(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*args, **kwargs)
        running, resumption = _Running(begin(args, kwargs)), _first_step(inner)
        while True:
            try:
                with running:
                    item = await resumption
            except StopAsyncIteration:
                running.ended()
                return
            except BaseException as error:
                running.ended(error=error)
                raise
            try:
                resumption = inner.asend((yield running.yielded(item)))
            except BaseException as thrown:
                resumption = inner.athrow(thrown)

    return traced


def _first_step(inner: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """The event loop must not learn of `inner`, or at shutdown it would close it while its wrapper does too."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return inner.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
