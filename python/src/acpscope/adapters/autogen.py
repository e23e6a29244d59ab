"""AutoGen's agents and teams, through the stream of messages that each agent yields."""

from typing import Any, Self

from .._fields import first
from .._log import harmless
from .._nesting import current
from .._step import Step, begin
from .._tool_calls import parse_arguments
from .._usage import read_usage
from .._wrapping import Call, wrap
from ._base import Adapter


class AutoGenAdapter(Adapter):
    framework = "autogen"

    def instrument(self) -> Self:
        _instrument(self.agent)
        return self

    async def arun(self, input: Any, **options: Any) -> Any:
        return await self.instrument().agent.run(task=input, **options)


def _instrument(agent: Any) -> None:
    # A team has no public list of its members.
    members = getattr(agent, "_participants", ())
    for member in members:
        _instrument(member)
    method = "run_stream" if members else "on_messages_stream"
    if method not in vars(agent):
        begin_run = harmless(
            lambda args, kwargs: _Run(agent, first(args, "0") or first(kwargs, "messages", "task"), bool(members))
        )
        setattr(agent, method, wrap(getattr(agent, method), begin_run))


class _Run(Call):
    """A model's call is known by the message that it ends in, and is taken to have begun at the one before."""

    def __init__(self, agent: Any, given: Any, is_team: bool) -> None:
        messages = given if isinstance(given, list | tuple) else [given] if given else []
        self._prompt = [{"role": "user", "content": it if isinstance(it, str) else it.to_text()} for it in messages]
        self._model = first(agent, "_model_client._create_args.model")
        self.step = begin(current(), "agent", agent.name, {"input": first(self._prompt[-1:], "0.content")}, "autogen")
        self._is_team, self._has_ended = is_team, False
        self._tools: dict[str, Step] = {}
        self._expect()

    def _expect(self) -> None:
        self._call, self._thought = Step(self.step.session, self.step, "model", "model"), None

    @harmless
    def yielded(self, item: Any) -> None:
        message = getattr(item, "chat_message", item)
        kind, content = type(message).__name__, getattr(message, "content", None)
        if kind == "TaskResult":
            return self.ended(message.messages[-1].to_text() if message.messages else None, None)
        if self._is_team:
            return None
        if kind == "ThoughtEvent":
            self._thought = content
        elif kind == "ToolCallRequestEvent":
            self._replied(
                message,
                {
                    "tool_calls": [
                        {"name": it.name, "arguments": parse_arguments(it.arguments)} for it in message.content
                    ]
                },
            )
            self._tools = {
                it.id: begin(self.step, "tool", it.name, {"arguments": parse_arguments(it.arguments)})
                for it in message.content
            }
            self.step.awaited = list(self._tools.values())
        elif kind == "ToolCallExecutionEvent":
            self.step.awaited = []
            for result in message.content:
                self._tools.pop(result.call_id).end({"error" if result.is_error else "result": result.content})
            self._prompt = [{"role": "tool", "content": result.content} for result in message.content]
            self._expect()
        elif getattr(message, "models_usage", None):
            self._replied(message, {"content": content})
        # The caller may stop reading at the response, so the stream's end would come too late.
        return self.ended(content, None) if message is not item else None

    def _replied(self, message: Any, fields: dict[str, Any]) -> None:
        self._call.begin({"model": self._model, "messages": self._prompt})
        self._call.end({**fields, "reasoning": self._thought, "usage": read_usage(message.models_usage) or None})
        self._expect()

    def ended(self, result: Any, error: BaseException | None) -> None:
        if not self._has_ended:
            self._has_ended = True
            for tool in self._tools.values():
                tool.end({"outcome": "cancelled"})
            self.step.end({"result": result}, error)
