"""The Python SDK's client talks through the proxy to the TypeScript SDK's example agent."""

import json
import time

import pytest
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_CUMULATIVE
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from otlp_sink import attributes
from sdk_client import one_turn

PROMPT = 'naïve "prompt"\n\N{CRAB}'
CHUNK, CALL, UPDATE = "agent_message_chunk", "tool_call", "tool_call_update"


@pytest.mark.parametrize(
    ("protocol", "content_type"), [("http", "application/x-protobuf"), ("http-json", "application/json")]
)
def test_a_turn_is_exported(acpscope, example_agent, environment, sink, protocol, content_type):
    options = ["--otlp-endpoint", sink.url, "--otlp-protocol", protocol, "--service-name", "peer"]
    started = time.time_ns()
    client = one_turn([acpscope, *options, "--", *example_agent], environment, PROMPT)

    assert client.updates == [CHUNK, CALL, UPDATE, CHUNK, CALL, UPDATE, CHUNK]
    assert (client.stop_reason, client.exit_code) == ("end_turn", 0)
    assert {(it["Content-Type"], it["Content-Encoding"]) for it in sink.headers} == {(content_type, "gzip")}
    assert tree(sink.spans()) == [
        ("acp_session", [("initialize", []), ("session/new", [])]),
        ("invoke_agent", [("execute_tool read", []), ("execute_tool edit", [("session/request_permission", [])])]),
    ]
    for span in sink.spans():
        assert started <= span.start_time_unix_nano <= span.end_time_unix_nano <= time.time_ns()
    for resource in sink.resource_spans() + sink.resource_metrics():
        assert attributes(resource.resource)["service.name"] == "peer"
    assert {scope.scope.name for it in sink.resource_spans() for scope in it.scope_spans} == {"acpscope"}
    assert not any(text in str(sink.requests) for text in ['prompt\\"', "sample project", "help you with that"])

    turn, connection = sink.span("invoke_agent"), sink.span("acp_session")
    said = attributes(turn)
    assert turn.kind == Span.SPAN_KIND_CLIENT
    assert [(link.trace_id, link.span_id) for link in turn.links] == [(connection.trace_id, connection.span_id)]
    assert said["gen_ai.conversation.id"] == client.session_id
    assert (said["acp.outcome"], said["gen_ai.response.finish_reasons"]) == ("ok", ["end_turn"])
    assert attributes(sink.span("session/request_permission"))["acp.permission.outcome"] == "allowed"

    seconds = (turn.end_time_unix_nano - turn.start_time_unix_nano) / 1e9
    assert seconds > 4.9
    check_histogram(sink.metrics()["gen_ai.client.operation.duration"], seconds)
    check_histogram(sink.metrics()["gen_ai.server.time_to_first_token"], said["acp.time_to_first_token_ms"] / 1000)


def test_content_and_a_refusal_are_exported(acpscope, example_agent, environment, sink):
    command = [acpscope, "--otlp-endpoint", sink.url, "--record-content", "--", *example_agent]
    one_turn(command, environment, PROMPT, choice="reject_once")

    turn = attributes(sink.span("invoke_agent"))
    assert json.loads(turn["gen_ai.input.messages"])[0]["parts"][0]["content"] == PROMPT
    assert "skip the configuration update" in turn["gen_ai.output.messages"]
    read = attributes(sink.span("execute_tool read"))
    assert json.loads(read["gen_ai.tool.call.arguments"]) == {"path": "/project/README.md"}
    assert attributes(sink.span("session/request_permission"))["acp.permission.outcome"] == "rejected"


def tree(spans, parent=None):
    def is_child(span):
        if parent is None:
            return not span.parent_span_id
        return (span.trace_id, span.parent_span_id) == (parent.trace_id, parent.span_id)

    children = sorted(filter(is_child, spans), key=lambda span: span.start_time_unix_nano)
    return [(span.name, tree(spans, span)) for span in children]


def check_histogram(metric, seconds):
    (point,) = metric.histogram.data_points
    assert (metric.unit, metric.histogram.aggregation_temporality) == ("s", AGGREGATION_TEMPORALITY_CUMULATIVE)
    assert (point.count, point.sum) == (1, pytest.approx(seconds, abs=0.001))
    bounds = list(point.explicit_bounds)
    assert (bounds[0], bounds[-1]) == (0.01, 3600)
    bucket = sum(bound < point.sum for bound in bounds)
    assert list(point.bucket_counts) == [int(nth == bucket) for nth in range(len(bounds) + 1)]
