"""What a function asks of a model, as told by the names of its arguments."""

import inspect
from typing import Any

from ._fields import field, text_field

# In each list, the first name that a call has is taken. Any other stays among the settings.
MODEL = ("model", "model_name", "model_id")
SYSTEM = (
    "system",
    "system_prompt",
    "system_message",
    "system_msg",
    "system_text",
    "system_instruction",
    "system_instructions",
    "sys_prompt",
    "sys_msg",
    "developer",
    "developer_prompt",
    "developer_message",
    "instructions",
)
CONVERSATION = ("messages", "msgs", "conversation", "history", "chat_history", "message_history")
QUESTION = (
    "user_prompt",
    "user_message",
    "user_msg",
    "user_input",
    "user_text",
    "user_query",
    "user_content",
    "prompt",
    "input",
    "question",
    "query",
    "message",
    "msg",
    "content",
    "contents",
    "text",
    "task",
)
KNOWN = frozenset((*MODEL, *SYSTEM, *CONVERSATION, *QUESTION, "user"))
#: Strings and lists with these names are never taken for the question.
SETTINGS = frozenset(
    ("tools", "tool_choice", "functions", "stop", "stop_sequences", "reasoning_effort", "api_key", "base_url", "user")
)
#: A list that begins with one of these types is the content of one message.
CONTENT_PARTS = ("text", "image", "image_url", "document", "file", "input_text", "input_image", "input_file")
#: The classes with which the SDKs mark an argument as left out.
LEFT_OUT = ("NoneType", "NotGiven", "Omit")


def request_defaults(parameters: list[inspect.Parameter], model: str | None) -> dict[str, Any]:
    """What a call asks without saying so. The decorator's `model` comes before a parameter's default."""
    defaults = {}
    for parameter in parameters:
        if parameter.name in KNOWN and isinstance(parameter.default, str | list | tuple):
            defaults[parameter.name] = parameter.default
    if model is not None:
        name = next((it.name for it in parameters if it.name in MODEL), "model")
        defaults[name] = model
    return defaults


def read_request(arguments: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """The fields of an `llm_request`. Each argument is in the model, the messages or the settings."""
    settings = {}
    for name, value in (defaults | _unpacked(arguments)).items():
        if name not in KNOWN or type(value).__name__ not in LEFT_OUT:
            settings[name] = value
    # Beside `messages`, OpenAI's `user` is the id of a person.
    user_is_an_id = "user" in settings and _ends_with_a_question(settings.get("messages"))
    conversation = _take(settings, CONVERSATION)
    question = _take(settings, QUESTION if user_is_an_id else (*QUESTION, "user"))
    system = _take(settings, SYSTEM)
    model = _take(settings, MODEL)
    if settings and question is None and not _ends_with_a_question(conversation):
        question = _take_unnamed_question(settings, is_alone=conversation is None and system is None)

    messages: list[Any] = []
    if system is not None and not (isinstance(system, str) and not system):
        messages.append({"role": "system", "content": system})
    messages += _as_messages(conversation) + _as_messages(question)
    return {"model": model, "messages": messages or None, "settings": settings or None}


def _unpacked(arguments: dict[str, Any]) -> dict[str, Any]:
    """A function may take a whole request as one dictionary, or its one argument through `*args`."""
    if type(extra := arguments.get("args")) is tuple and len(extra) == 1:
        arguments = arguments | {"args": extra[0]}
    for name, value in arguments.items():
        if type(value) is dict and ("messages" in value or ("input" in value and "model" in value)):
            others = {key: other for key, other in arguments.items() if key != name}
            if others.keys().isdisjoint(("messages", *value)):
                return others | value
    return arguments


def _take(arguments: dict[str, Any], names: tuple[str, ...]) -> Any:
    if arguments:
        for name in names:
            if name in arguments:
                return arguments.pop(name)
    return None


def _ends_with_a_question(conversation: Any) -> bool:
    """Or with a tool's result: either way the model has something to answer."""
    if not isinstance(conversation, (list, tuple)):
        return conversation is not None
    return bool(conversation) and field(conversation[-1], "role") not in ("assistant", "system", "developer")


def _take_unnamed_question(arguments: dict[str, Any], is_alone: bool) -> Any:
    """The only string or list, or else the only argument. Among several we do not guess."""
    names = [name for name in arguments if name not in SETTINGS]
    texts = [name for name in names if isinstance(arguments[name], str | list | tuple)]
    if len(texts) == 1:
        return arguments.pop(texts[0])
    return arguments.pop(names[0]) if is_alone and len(names) == 1 else None


def _as_messages(value: Any) -> list[Any]:
    if value is None:
        return []
    if isinstance(value, (list, tuple)):
        if not value or text_field(value[0], "type") not in CONTENT_PARTS:
            return list(value)
    elif isinstance(value, dict) and "role" in value:
        return [value]
    return [{"role": "user", "content": value}]
