"""PydanticAI, through its own OpenTelemetry spans."""

from typing import Any, Self

from ._base import Adapter


class PydanticAIAdapter(Adapter):
    framework = "pydantic_ai"

    def instrument(self) -> Self:
        from pydantic_ai.models.instrumented import InstrumentationSettings

        from ._spans import provider

        self.agent.instrument = InstrumentationSettings(tracer_provider=provider())
        return self

    async def arun(self, input: Any, **options: Any) -> Any:
        return await self.instrument().agent.run(input, **options)
