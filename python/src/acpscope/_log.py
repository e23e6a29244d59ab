"""Our own troubles are logged, once for each kind, and never raised."""

import functools
import logging
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_said: set[str] = set()


def warn_once(message: str, *details: object) -> None:
    if message not in _said:
        _said.add(message)
        logging.getLogger("acpscope").warning("acpscope: " + message, *details)


def harmless(function: Callable[P, T]) -> Callable[P, T | None]:
    """For our code that reads the program's values, which may do anything."""

    @functools.wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T | None:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            warn_once(f"something went unrecorded in {function.__name__}: %s", type(error).__name__)
            return None

    return guarded
