"""What the adapters share."""

import abc
from typing import Any, ClassVar, Self

from .._context import TraceContext


class Adapter(abc.ABC):
    framework: ClassVar[str]
    _context: ClassVar[type[TraceContext]] = TraceContext

    def __init__(self, agent: Any, *, name: str | None = None) -> None:
        self.agent = agent
        self.name: str = name or getattr(agent, "name", None) or type(agent).__name__

    @abc.abstractmethod
    def instrument(self) -> Self:
        """From now on, the agent's runs are traced. Each is a session, unless it happens inside one."""

    def trace(self, session_id: str | None = None, **options: Any) -> TraceContext:
        """One session around any number of runs, for `with` or `async with`."""
        self.instrument()
        return self._context(session_id, options.pop("agent_name", self.name), self.framework, **options)

    @abc.abstractmethod
    async def arun(self, input: Any, **options: Any) -> Any:
        """Runs the agent, traced, and returns what it returns."""
