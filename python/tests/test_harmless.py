"""Whatever is recorded and whatever the server does, the program goes on."""

import gzip
import http.server
import json
import random
import socket
import threading
import time
from unittest import mock

import pytest

import acpscope
from acpscope import TraceContext, trace_llm, trace_tool


class Hostile(Exception):
    def __repr__(self):
        raise RuntimeError

    __str__ = __repr__

    def __bool__(self):
        raise RuntimeError


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def odd_values():
    cycle = {}
    cycle["self"] = cycle
    plain = [float("nan"), b"\xff", {(1, 2): 3}, "\ud800\0", 10**5000, "x" * 1_100_000, list(range(170_000))]
    return [*plain, cycle, nested(200), nested(5000), Hostile(), mock.MagicMock(), threading.Lock(), type, {1}]


def test_any_value_is_recorded_somehow(debugger):
    values, untouched = odd_values(), iter([1])
    with TraceContext(config={"odd": values}, tags=values) as trace:
        for value in [*values, untouched]:
            assert trace_tool(lambda given: given)(value) is value
            assert trace_llm(lambda prompt, model: prompt)(value, value) is value
            trace.record_decision(value, value, value, value, value, name=value)
            trace.record_tool_result(value, value, value, value)
            trace.create_checkpoint(value, value)
    assert list(untouched) == [1]
    [session] = debugger.sessions()
    assert session["event_count"] == 2 + 8 * (len(values) + 1)
    assert len(debugger.about(session, "checkpoints")["checkpoints"]) == len(values) + 1


def test_an_exception_that_cannot_be_printed_passes_too(debugger):
    with pytest.raises(Hostile), TraceContext():
        raise Hostile
    assert [(it["status"], it["errors"]) for it in debugger.sessions()] == [("error", 1)]


def test_the_programs_random_numbers_are_its_own(debugger):
    before = random.getstate()
    trace_tool(len)([])
    assert (random.getstate(), len(debugger.sessions())) == (before, 1)


def test_events_wait_for_a_server_that_is_away_and_the_queue_is_bounded(debugger, caplog):
    acpscope.init(debugger.url, queue_size=100)
    debugger.__exit__()
    with TraceContext("kept") as trace:
        for _ in range(1000):
            trace.record_decision("again")
    assert not acpscope.flush()
    debugger.__enter__()
    assert 90 < debugger.sessions()[0]["event_count"] <= 200
    assert "queue is full" in caplog.text


def test_batches_are_compressed_and_sent_again_after_a_503():
    bodies, arrived = [], threading.Event()

    class Busy(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(gzip.decompress(self.rfile.read(int(self.headers["Content-Length"]))))
            bodies.append((self.path, self.headers["Authorization"], body))
            self.send_response(503 if len(bodies) == 1 else 202)
            self.end_headers()
            if len(bodies) == 2:
                arrived.set()

    with http.server.HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        acpscope.init(f"http://127.0.0.1:{server.server_port}/prefix/", api_key="sesame")
        trace_tool(len)([])
        assert arrived.wait(30)
        acpscope.init(enabled=False)
        server.shutdown()
    assert bodies[0] == bodies[1]
    assert bodies[0][:2] == ("/prefix/api/traces", "Bearer sesame")


def test_a_batch_that_outlasts_the_timeout_is_given_longer(monkeypatch):
    class Slow(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            time.sleep(0.3)
            self.send_response(202)
            self.end_headers()

    monkeypatch.setattr("acpscope._sender.ANSWER_SECONDS", 0.05)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        acpscope.init(f"http://127.0.0.1:{server.server_port}")
        trace_tool(len)([])
        delivered = any(acpscope.flush(30) for _ in range(20))
        acpscope.init(enabled=False)
        server.shutdown()
    assert delivered


@pytest.mark.parametrize("listens", [False, True], ids=["dead", "hanging"])
def test_a_program_ends_without_its_server(program, listens):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        code = "import acpscope\nprint(acpscope.trace_tool(len)('abc'))"
        done = program(code, ACPSCOPE_ENDPOINT=f"http://127.0.0.1:{server.getsockname()[1]}")
    assert done.stdout == "3\n"
    assert "4 events were not delivered" in done.stderr


def test_a_bad_setting_turns_tracing_off_and_says_why(caplog):
    acpscope.init("127.0.0.1")
    assert trace_tool(len)("abc") == 3
    assert "must be a URL" in caplog.text


def test_a_forked_child_sends_its_own_events_and_not_its_parents(debugger, program):
    program("""
        import multiprocessing, acpscope
        with acpscope.TraceContext() as trace:
            child = multiprocessing.get_context("fork").Process(target=trace.record_decision, args=["in the child"])
            child.start()
            child.join()
    """)
    debugger.check("""
        agent (python) completed: 0 tokens, 0 model, 0 tool, 0 failed
          agent agent
            decision decision in the child
    """)
