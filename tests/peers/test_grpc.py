"""OTLP/gRPC against grpcio."""

import base64
import json
import random
import subprocess
import threading
import time
from pathlib import Path
from subprocess import PIPE

import grpc
import pytest
from google.protobuf.any_pb2 import Any
from google.protobuf.duration_pb2 import Duration
from grpc import StatusCode
from grpc_sink import GrpcSink
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

TAPE = Path(__file__).resolve().parents[2] / "fixtures/real/claude-tools.jsonl"
TURNS = 4
# Answers each prompt at once.
AGENT = ["sed", "-u", 's/"method".*/"result": {"stopReason": "end_turn"}}/']
RETRIED = {"CANCELLED", "DEADLINE_EXCEEDED", "ABORTED", "OUT_OF_RANGE", "UNAVAILABLE", "DATA_LOSS"}


@pytest.fixture
def talk(acpscope, environment):
    """Prompts through the live proxy, which stays up until `until` holds. Gives what the proxy said."""

    def talk(url, until, turns=TURNS, text="hi", batch=1, **settings):
        settings = {"BSP_MAX_EXPORT_BATCH_SIZE": batch, "BSP_SCHEDULE_DELAY": 60_000} | settings
        variables = environment | {f"OTEL_{name}": str(value) for name, value in settings.items()}
        command = [acpscope, "--otlp-endpoint", url, "--otlp-protocol", "grpc", "--record-content", "--", *AGENT]
        with subprocess.Popen(command, env=variables, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True) as proxy:
            for nth in range(turns):
                params = {"sessionId": "s", "prompt": [{"type": "text", "text": text}]}
                request = {"jsonrpc": "2.0", "id": nth, "method": "session/prompt", "params": params}
                print(json.dumps(request), file=proxy.stdin, flush=True)
                assert "end_turn" in proxy.stdout.readline()
            deadline = time.monotonic() + 30
            while not until() and time.monotonic() < deadline:
                time.sleep(0.01)
            return proxy.communicate(timeout=30)[1]

    return talk


def turns(*sinks):
    """How many turns came. None may come twice."""
    ids = [span.span_id for sink in sinks for span in sink.spans() if span.name == "invoke_agent"]
    assert len(ids) == len(set(ids))
    return len(ids)


@pytest.mark.parametrize("compression", ["gzip", "none"])
def test_the_live_proxy_sends_what_it_sends_over_http(acpscope, environment, sink, compression):
    def play(url, protocol):
        proxy = [acpscope, "--otlp-endpoint", url, "--otlp-protocol", protocol, "--", acpscope, "replay", TAPE]
        variables = environment | {"OTEL_EXPORTER_OTLP_COMPRESSION": compression}
        subprocess.run([acpscope, "rerun", TAPE, "--", *proxy], env=variables, check=True, timeout=60)

    play(sink.url, "http")
    with GrpcSink() as other:
        play(other.url, "grpc")
    assert sorted(span.name for span in other.spans()) == sorted(span.name for span in sink.spans())
    assert other.metrics().keys() == sink.metrics().keys()
    assert other.spans()
    assert "gen_ai.client.operation.duration" in other.metrics()


def test_headers_and_the_deadline_reach_the_server(doctor):
    with GrpcSink() as sink:
        headers = "Authorization=Bearer%20s3cret,x-team=a,connection=close,content-type=text/plain"
        assert doctor(sink.url, headers=headers, timeout=40_000)[0] == 0
    (call,) = sink.calls
    assert call.headers.pop("user-agent").startswith("acpscope-otlp-rust/")
    assert call.headers == {"authorization": "Bearer s3cret", "x-team": "a"}
    assert 20 < call.time_left < 41


@pytest.mark.parametrize(("compression", "status"), [("gzip", 1), ("none", 0)])
def test_a_server_without_gzip_gets_advice(doctor, compression, status):
    with GrpcSink(options=[("grpc.compression_enabled_algorithms_bitset", 1)]) as sink:
        code, said = doctor(sink.url, compression=compression)
    assert (code, "COMPRESSION=none" in said) == (status, bool(status)), said


@pytest.mark.parametrize("growing", [0, 1])
def test_a_large_batch_passes_a_tiny_window(talk, growing):
    text = base64.b64encode(random.Random(1).randbytes(9000)).decode()
    with GrpcSink(options=[("grpc.http2.lookahead_bytes", 100), ("grpc.http2.bdp_probe", growing)]) as sink:
        said = talk(sink.url, sink.spans, turns=100, text=text, batch=100, EXPORTER_OTLP_COMPRESSION="none")
    assert "cannot" not in said
    assert sum(text in str(span) for span in sink.spans()) == 100
    assert max(request.ByteSize() for request in sink.requests) > 1_000_000


@pytest.mark.parametrize("status", [it for it in StatusCode if it != StatusCode.OK], ids=lambda it: it.name)
def test_each_status_is_retried_or_final(talk, status):
    expected = TURNS if status.name in RETRIED else TURNS - 1
    with GrpcSink(lambda context: context.abort(status, "naïve 100% s3cret")) as sink:
        said = talk(sink.url, lambda: turns(sink) >= expected, EXPORTER_OTLP_HEADERS="key=s3cret")
    assert f"({status.name})" in said
    assert "naïve 100%" in said
    assert "s3cret" not in said
    assert turns(sink) == expected


@pytest.mark.parametrize("status", [StatusCode.RESOURCE_EXHAUSTED, StatusCode.UNAVAILABLE], ids=lambda it: it.name)
def test_retry_info_sets_the_wait(talk, status):
    def field(number, message):
        return bytes([number << 3 | 2, message.ByteSize()]) + message.SerializeToString()

    def throttle(context):
        delay = field(1, Duration(seconds=1, nanos=200_000_000))
        details = field(3, Any(type_url="type.googleapis.com/google.rpc.RetryInfo", value=delay))
        context.set_trailing_metadata([("grpc-status-details-bin", details)])
        context.abort(status, "later")

    with GrpcSink(throttle) as sink:
        talk(sink.url, lambda: turns(sink) == TURNS)
    assert sink.calls[1].at - sink.calls[0].at >= 1.2
    assert turns(sink) == TURNS


def test_a_call_ends_at_its_deadline(doctor):
    over = threading.Event()
    with GrpcSink(lambda _: over.wait(60) and None) as sink:
        code, said = doctor(sink.url, timeout=500)
        over.set()
    assert code == 1
    assert "did not answer in time" in said, said


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_partial_success_is_told_and_not_retried(talk, compression):
    reply = ExportTraceServiceResponse(partial_success={"rejected_spans": 1, "error_message": "too old " * 20_000})
    with GrpcSink(lambda _: reply, compression=compression) as sink:
        said = talk(sink.url, lambda: turns(sink) == TURNS)
    assert "rejected 1 item(s). It said: too old" in said
    assert turns(sink) == TURNS


def test_one_connection_carries_every_batch(talk):
    with GrpcSink() as sink:
        talk(sink.url, lambda: turns(sink) == TURNS)
    assert len(sink.calls) >= TURNS
    assert len({call.peer for call in sink.calls}) == 1


def test_a_call_that_outlives_a_goaway_is_not_sent_twice(talk):
    ageing = [("grpc.max_connection_age_ms", 300), ("grpc.max_connection_age_grace_ms", 60_000)]
    with GrpcSink(lambda _: time.sleep(1), options=ageing) as sink:
        talk(sink.url, lambda: turns(sink) == TURNS)
    assert turns(sink) == TURNS
    assert sink.calls[0].peer != sink.calls[-1].peer


def test_a_restart_loses_nothing(talk):
    def restart(_):
        first.server.stop(60)
        second.append(GrpcSink(port=first.port).__enter__())

    second = []
    with GrpcSink(lambda _: None, restart) as first:
        talk(first.url, lambda: turns(first, *second) == TURNS)
    second[0].__exit__()
    assert turns(first, *second) == TURNS
    assert second[0].spans()


def test_the_wrong_protocol_names_the_flag(doctor, sink):
    code, said = doctor(sink.url, "grpc")
    assert (code, "pass --otlp-protocol http" in said) == (1, True), said
    with GrpcSink() as other:
        code, said = doctor(other.url, "http")
    assert (code, "--otlp-protocol" in said.partition("failed:")[2]) == (1, True), said
