"""Reads the fields of a value that may be an object or a dictionary."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

Reader = Callable[[Any, str], Any]


def field(value: Any, name: str) -> Any:
    """None if there is no such field. A method is no field, and `0` names the first item of a list."""
    found = value.get(name) if type(value) is dict else _reader(type(value))(value, name)
    return None if callable(found) and not isinstance(found, str) else found


def first(value: Any, *paths: str) -> Any:
    """The value at the first of the paths, such as `choices.0.message`, that has one."""
    read = dict.get if type(value) is dict else _reader(type(value))
    for path in paths:
        name, _, rest = path.partition(".")
        found = read(value, name)
        if found is not None and rest:
            found = first(found, rest)
        if found is not None and (isinstance(found, str) or not callable(found)):
            return found
    return None


def present_fields(value: Any, names: Iterable[str]) -> dict[str, Any]:
    """Those of the named fields that it has."""
    read = dict.get if type(value) is dict else _reader(type(value))
    return {name: found for name in names if (found := read(value, name)) is not None}


def text_field(value: Any, *paths: str) -> str:
    """Like `first`, but empty unless it finds a string."""
    found = first(value, *paths)
    return found if isinstance(found, str) else ""


def list_field(value: Any, name: str) -> list[Any] | tuple[Any, ...]:
    """Empty unless it finds a list, so that an iterator of the program's is never used up."""
    found = field(value, name)
    return found if isinstance(found, (list, tuple)) else ()


def _choose_reader(kind: type) -> Reader:
    if issubclass(kind, list | tuple):
        return lambda items, name: items[0] if items and name == "0" else None
    if issubclass(kind, Mapping):
        return lambda mapping, name: mapping.get(name)
    if hasattr(kind, "__pydantic_fields__"):
        return functools.partial(_read_pydantic, frozenset(dir(kind)))
    return lambda value, name: getattr(value, name, None)


#: Chosen once for each class, because every chunk of a stream is asked for a dozen fields.
_reader: Callable[[type], Reader] = functools.lru_cache(maxsize=256)(_choose_reader)


def _read_pydantic(class_attributes: frozenset[str], model: Any, name: str) -> Any:
    """`getattr` is several times slower for a field that a model lacks."""
    if name in model.__dict__ or name in class_attributes:
        return getattr(model, name, None)
    extra = model.__pydantic_extra__
    return extra.get(name) if extra else None
