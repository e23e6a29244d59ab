"""Which step the running code is inside. Tasks inherit that by themselves; threads need help."""

from __future__ import annotations

import concurrent.futures
import contextvars
import functools
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

if TYPE_CHECKING:
    from ._step import Step

P = ParamSpec("P")
T = TypeVar("T")

inside: contextvars.ContextVar[Step | None] = contextvars.ContextVar("acpscope_step")
#: Each gives the step that a framework says is running, for frameworks that keep track of that themselves.
finders: list[Callable[[], Step | None]] = []


def current() -> Step | None:
    try:
        step = inside.get()
    except LookupError:
        step = getattr(threading.current_thread(), "_acpscope_step", None)
        # A worker may outlive the run that happened to start it.
        step = step if step and step.session.is_open else None
    for find in finders:
        found = find()
        if found and (step is None or found.number > step.number):
            step = found
    return step


def bind(function: Callable[P, T]) -> Callable[P, T]:
    """Returns a function that runs inside the current step, on whichever thread it is called."""
    return functools.wraps(function)(functools.partial(_run_inside, current(), function))


def _run_inside(step: Step | None, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    token = inside.set(step)
    try:
        return function(*args, **kwargs)
    finally:
        inside.reset(token)


@functools.cache
def follow_threads() -> None:
    start = threading.Thread.start
    submit: Callable[..., Any] = concurrent.futures.ThreadPoolExecutor.submit

    @functools.wraps(start)
    def start_inside(self: threading.Thread) -> None:
        vars(self)["_acpscope_step"] = current()
        start(self)

    @functools.wraps(submit)
    def submit_inside(self: Any, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if type(self).__name__ == "InterpreterPoolExecutor":
            # It pickles what it is given.
            return submit(self, function, *args, **kwargs)
        return submit(self, functools.partial(_run_inside, current(), function), *args, **kwargs)

    threading.Thread.start = start_inside  # type: ignore[method-assign]
    concurrent.futures.ThreadPoolExecutor.submit = submit_inside  # type: ignore[method-assign]
