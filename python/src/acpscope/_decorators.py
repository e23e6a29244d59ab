"""`@trace_agent`, `@trace_tool` and `@trace_llm`."""

import inspect
from collections.abc import Callable
from typing import Any, Protocol, TypeVar, overload

from ._client import client
from ._log import harmless
from ._model_call import ModelCall
from ._nesting import current
from ._prompts import read_request, request_defaults
from ._step import Fields, Kind, Step, begin
from ._values import label
from ._wrapping import Call, wrap

F = TypeVar("F", bound=Callable[..., Any])

#: Of what a generator yields.
MAX_ITEMS = 10_000


class _Call(Call):
    def __init__(self, step: Step) -> None:
        self.step = step
        self._items: list[Any] = []

    def yielded(self, item: Any) -> None:
        if len(self._items) < MAX_ITEMS:
            self._items.append(item)

    def ended(self, result: Any, error: BaseException | None) -> None:
        items = self._items if result is None else None
        whole = "".join(items) if items and all(type(item) is str for item in items) else items or result
        self.step.end({"result": whole}, error)


class _AdaptersCall(_Call):
    def ended(self, result: Any, error: BaseException | None) -> None:
        """The adapter ends it."""


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def _given(kind: Kind, arguments: dict[str, Any]) -> Fields:
    if kind == "tool":
        return {"arguments": arguments}
    return {"input": next(iter(arguments.values())) if len(arguments) == 1 else arguments or None}


def _trace(function: F, kind: Kind, name: str | None, framework: str, model: str | None) -> F:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(_trace(function.__func__, kind, name, framework, model))
    name = label(name or getattr(function, "__name__", type(function).__name__))
    parameters = _parameters(function)
    positional = [it.name for it in parameters if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)]
    defaults = request_defaults(parameters, model)

    @harmless
    def begin_call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call | None:
        parent = current()
        if client().sender is None or (parent and parent.is_adapters and (parent.kind, parent.name) == (kind, name)):
            return None
        if parent and (known := next((it for it in parent.awaited if (it.kind, it.name) == (kind, name)), None)):
            parent.awaited.remove(known)
            return _AdaptersCall(known)
        arguments = dict(zip(positional, args, strict=False), **kwargs)
        if positional[:1] in (["self"], ["cls"]):
            arguments.pop(positional[0], None)
        if len(args) > len(positional):
            arguments["args"] = args[len(positional) :]
        if kind != "model":
            return _Call(begin(parent, kind, name, _given(kind, arguments), framework))
        request = read_request(arguments, defaults)
        return ModelCall(begin(parent, kind, name, request, framework), request["model"])

    return wrap(function, begin_call)


class Decorator(Protocol):
    """It may stand bare, or take options. `framework` names a session that the call begins."""

    @overload
    def __call__(self, function: F, /) -> F: ...
    @overload
    def __call__(
        self, name: str | None = None, framework: str = "python", model: str | None = None
    ) -> Callable[[F], F]: ...


def _decorator(kind: Kind) -> Any:
    def decorate(name: Any = None, framework: str = "python", model: str | None = None) -> Any:
        if name is None or isinstance(name, str):
            return lambda function: _trace(function, kind, name, framework, model)
        return _trace(name, kind, None, framework, model)

    return decorate


#: A run of an agent, with its input and result. Outside any session, each call is one.
trace_agent: Decorator = _decorator("agent")
#: A call of a tool, with its arguments and result.
trace_tool: Decorator = _decorator("tool")
#: A call of a model, with its messages, reply and tokens.
trace_llm: Decorator = _decorator("model")
