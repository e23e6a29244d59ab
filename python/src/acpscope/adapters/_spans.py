"""Passes a framework's spans to our queue as OTLP, for the server to read, and nests them with our own steps."""

import functools
import json
import sys
from collections.abc import Mapping
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, TracerProvider, sampling

from .._batch import Item
from .._client import client
from .._log import harmless
from .._nesting import current, finders
from .._session import Session
from .._step import Kind, Step

KINDS: dict[object, Kind] = {"execute_tool": "tool", "invoke_agent": "agent", "chat": "model"}


@functools.cache
def provider() -> TracerProvider:
    """One of our own, so the program's global provider and its sampling are left alone."""
    bridge, own = _Bridge(), TracerProvider(sampler=sampling.ALWAYS_ON, shutdown_on_exit=False)
    own.add_span_processor(bridge)
    finders.append(lambda: bridge.open.get(trace.get_current_span().get_span_context().span_id))
    return own


class _Bridge(SpanProcessor):
    def __init__(self) -> None:
        self.open: dict[int, Step] = {}

    @harmless
    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        attributes, parent = span.attributes or {}, current()
        name = str(attributes.get("gen_ai.tool.name") or attributes.get("gen_ai.agent.name") or span.name)
        session = parent.session if parent else Session(attributes.get("gen_ai.conversation.id"), name, "pydantic_ai")
        span_id = span.get_span_context().span_id
        step = self.open[span_id] = Step(
            session, parent, KINDS.get(attributes.get("gen_ai.operation.name"), "node"), name, f"{span_id:016x}"
        )
        step.is_adapters = True

    @harmless
    def on_end(self, span: ReadableSpan) -> None:
        step = self.open.pop(span.context.span_id)
        step.keep()
        client().send(Item("spans", json.dumps(_otlp(span, step)), step.session.json))
        if not span.status.is_ok and (error := sys.exception()):
            step.pass_on(error)
        if step.parent is None:
            step.session.end(has_failed=not span.status.is_ok)


def _otlp(span: ReadableSpan, step: Step) -> dict[str, Any]:
    own = {
        "traceId": f"{span.context.trace_id:032x}",
        "spanId": step.id,
        "parentSpanId": step.parent and step.parent.id,
        "name": span.name,
        "startTimeUnixNano": span.start_time,
        "endTimeUnixNano": span.end_time,
        "attributes": _pairs({**(span.attributes or {}), "session.id": step.session.id}),
        "events": [
            {"name": it.name, "timeUnixNano": it.timestamp, "attributes": _pairs(it.attributes or {})}
            for it in span.events
        ],
        "status": {"code": span.status.status_code.value, "message": span.status.description},
    }
    scope = span.instrumentation_scope
    return {"scopeSpans": [{"scope": {"name": scope and scope.name}, "spans": [own]}]}


def _pairs(attributes: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [{"key": key, "value": _any_value(value)} for key, value in attributes.items()]


def _any_value(value: Any) -> dict[str, Any]:
    if isinstance(value, list | tuple):
        return {"arrayValue": {"values": [_any_value(item) for item in value]}}
    kind = {bool: "boolValue", int: "intValue", float: "doubleValue"}.get(type(value), "stringValue")
    return {kind: value if kind in ("boolValue", "intValue") else str(value)}
