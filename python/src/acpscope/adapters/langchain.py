"""LangChain and LangGraph, through their callbacks."""

from typing import Any, Self

from .._context import TraceContext
from ._base import Adapter


class _TracingEveryRun(TraceContext):
    def __enter__(self) -> Self:
        from ._callbacks import HANDLER, everywhere

        self._before = everywhere.get()
        everywhere.set(HANDLER)
        return super().__enter__()

    def __exit__(self, *ending: Any) -> None:
        from ._callbacks import everywhere

        everywhere.set(self._before)
        super().__exit__(*ending)


class LangChainAdapter(Adapter):
    """Takes any runnable: an agent, a chain or a compiled graph. After `instrument`, `agent` is a traced copy."""

    framework = "langchain"
    _context = _TracingEveryRun

    def __init__(self, agent: Any, *, name: str | None = None) -> None:
        super().__init__(agent, name=name)
        self._plain = agent

    @property
    def handler(self) -> Any:
        """For `config={"callbacks": [...]}`."""
        from ._callbacks import HANDLER

        return HANDLER

    def instrument(self) -> Self:
        self.agent = self._plain.with_config(callbacks=[self.handler], run_name=self.name)
        return self

    def run(self, input: Any, **options: Any) -> Any:
        return self.instrument().agent.invoke(input, **options)

    async def arun(self, input: Any, **options: Any) -> Any:
        return await self.instrument().agent.ainvoke(input, **options)
