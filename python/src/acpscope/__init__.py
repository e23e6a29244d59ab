"""Trace a Python agent into the acpscope debugger. Recording never raises, and never waits for the network."""

from ._checkpoint import Checkpoint, CheckpointError, load_checkpoint
from ._client import flush, init
from ._context import EventId, TraceContext, current_context
from ._decorators import trace_agent, trace_llm, trace_tool
from ._nesting import bind
from .adapters.autogen import AutoGenAdapter
from .adapters.langchain import LangChainAdapter
from .adapters.pydantic_ai import PydanticAIAdapter

__all__ = [
    "AutoGenAdapter",
    "Checkpoint",
    "CheckpointError",
    "EventId",
    "LangChainAdapter",
    "PydanticAIAdapter",
    "TraceContext",
    "bind",
    "current_context",
    "flush",
    "init",
    "load_checkpoint",
    "trace_agent",
    "trace_llm",
    "trace_tool",
]
