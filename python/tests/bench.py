"""`make bench-python`: what tracing costs the program. docs/python.md has the method."""

import statistics
import tempfile
import time

from support import Debugger

import acpscope

ROUNDS = 7
PROMPT = [{"role": "user", "content": "Please look into the failing test. " * 8}]


def search(query, limit):
    return {"hits": ["a line that matched the query"] * limit}


def ask(messages):
    return {"content": "I will read the file. " * 8, "usage": {"input_tokens": 900, "output_tokens": 40}}


def spin():
    until = time.thread_time() + 0.01
    while time.thread_time() < until:
        sum(range(1000))


def seconds(function, times):
    began = time.perf_counter()
    for _ in range(times):
        function()
    elapsed = time.perf_counter() - began
    assert acpscope.flush(60)
    return elapsed / times


def overhead(work, clock):
    """Against the work's own time in the same run, since a machine's speed drifts more than tracing costs."""
    worked = []

    @acpscope.trace_tool
    def step(query, limit):
        began = clock()
        work()
        worked.append(clock() - began)
        return search(query, limit)

    shares = (seconds(lambda: step("tests", 8), 200) / statistics.mean(worked[-200:]) for _ in range(ROUNDS))
    return 100 * (statistics.median(shares) - 1)


with tempfile.TemporaryDirectory() as folder, Debugger(folder, "release") as debugger:
    acpscope.init(debugger.url)
    tool, model = acpscope.trace_tool(search), acpscope.trace_llm(ask)
    print("| Figure | Measured |\n|---|--:|")
    with acpscope.TraceContext() as trace:
        calls = [
            (
                "a decision",
                1,
                lambda: trace.record_decision("It is the likeliest.", 0.8, ["a log line"], "read", ["ask"]),
            ),
            ("a tool call", 2, lambda: tool("tests", 8)),
            ("a model call", 2, lambda: model(PROMPT)),
        ]
        for name, events, call in calls:
            each = statistics.median(seconds(call, 2000) for _ in range(ROUNDS)) / events
            print(f"| An event of {name} | {each * 1e6:.0f} µs |")
        print(f"| Steps that wait for 10 ms | {overhead(lambda: time.sleep(0.01), time.perf_counter):.1f}% |")
        print(f"| Steps that compute for 10 ms | {overhead(spin, time.thread_time):.1f}% |")
    acpscope.flush()
