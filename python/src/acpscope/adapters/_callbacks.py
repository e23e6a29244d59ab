"""Each of LangChain's runs is a step."""

import contextvars
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages, convert_to_openai_messages
from langchain_core.outputs import LLMResult
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tracers.context import register_configure_hook

from .._fields import first
from .._log import harmless
from .._nesting import current, finders
from .._replies import Reply
from .._session import Session
from .._step import Fields, Kind, Step
from .._values import label


class _Handler(BaseCallbackHandler):
    # Otherwise an async run would call us on another thread, where the current step is unknown.
    run_inline = True

    def __init__(self) -> None:
        self.open: dict[UUID | None, Step] = {}

    def running(self) -> Step | None:
        return self.open.get(getattr((var_child_runnable_config.get() or {}).get("callbacks"), "parent_run_id", None))

    def _begin(self, kind: Kind, serialized: Any, run: dict[str, Any], fields: Fields) -> None:
        name = label(run.get("name") or first(serialized, "name") or kind)
        steps = [step for step in (self.open.get(run.get("parent_run_id")), current()) if step]
        parent = max(steps, key=lambda step: step.number, default=None)
        session = parent.session if parent else Session(first(run, "metadata.thread_id"), name, "langchain")
        step = self.open[run["run_id"]] = Step(session, parent, kind, name)
        step.is_adapters = True
        step.begin(fields)

    def _end(self, run: dict[str, Any], fields: Fields, error: BaseException | None = None) -> None:
        # LangGraph pauses and jumps by raising.
        is_control = any(kind.__name__ == "GraphBubbleUp" for kind in type(error).__mro__)
        self.open.pop(run["run_id"]).end(fields, None if is_control else error)

    @harmless
    def on_chain_start(self, serialized: Any, inputs: Any, **run: Any) -> None:
        self._begin(
            "node" if run.get("parent_run_id") in self.open else "agent", serialized, run, {"input": _gist(inputs)}
        )

    @harmless
    def on_chain_end(self, outputs: Any, **run: Any) -> None:
        self._end(run, {"result": _gist(outputs)} if self.open[run["run_id"]].kind == "agent" else {"output": outputs})

    @harmless
    def on_chat_model_start(self, serialized: Any, messages: list[list[BaseMessage]], **run: Any) -> None:
        given = [_message(it) for it in convert_to_openai_messages(messages[0])]
        self._begin("model", serialized, run, {"model": first(run, "metadata.ls_model_name"), "messages": given})

    @harmless
    def on_llm_start(self, serialized: Any, prompts: list[str], **run: Any) -> None:
        given = [{"role": "user", "content": prompt} for prompt in prompts]
        self._begin("model", serialized, run, {"model": first(run, "metadata.ls_model_name"), "messages": given})

    @harmless
    def on_llm_end(self, response: LLMResult, **run: Any) -> None:
        reply = Reply()
        reply.add(first(response.generations, "0.0.message", "0.0.text"))
        self._end(run, reply.fields())

    @harmless
    def on_tool_start(self, serialized: Any, input_str: str, **run: Any) -> None:
        self._begin("tool", serialized, run, {"arguments": run.get("inputs") or input_str})

    @harmless
    def on_retriever_start(self, serialized: Any, query: str, **run: Any) -> None:
        self._begin("tool", serialized, run, {"arguments": {"query": query}})

    @harmless
    def on_tool_end(self, output: Any, **run: Any) -> None:
        is_message = isinstance(output, ToolMessage)
        key = "error" if is_message and output.status == "error" else "result"
        self._end(run, {key: output.content if is_message else output})

    @harmless
    def on_chain_error(self, error: BaseException, **run: Any) -> None:
        self._end(run, {}, error)

    on_retriever_end = on_tool_end  # type: ignore[assignment]
    on_llm_error = on_tool_error = on_retriever_error = on_chain_error


def _message(message: dict[str, Any]) -> dict[str, Any]:
    return {**message, "tool_calls": [call["function"] for call in message.get("tool_calls", ())] or None}


def _gist(state: Any) -> Any:
    """Of a conversation, its last message."""
    messages = state.get("messages") if isinstance(state, dict) and len(state) == 1 else None
    return (_last_text(messages) if isinstance(messages, list) else None) or state


@harmless
def _last_text(messages: list[Any]) -> str:
    return "".join(message.text for message in convert_to_messages(messages[-1:]))


HANDLER = _Handler()
finders.append(HANDLER.running)

#: While it is set, LangChain adds the handler to every run.
everywhere: contextvars.ContextVar[_Handler | None] = contextvars.ContextVar("acpscope_langchain", default=None)
register_configure_hook(everywhere, inheritable=True)
