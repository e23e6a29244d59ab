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
    sum(range(SPINS))


def seconds(function, times):
    began = time.perf_counter()
    for _ in range(times):
        function()
    elapsed = time.perf_counter() - began
    assert acpscope.flush(60)
    return elapsed / times


def overhead(work):
    def step(query, limit):
        work()
        return search(query, limit)

    traced = acpscope.trace_tool(step)
    ratios = (
        seconds(lambda: traced("tests", 8), 100) / seconds(lambda: step("tests", 8), 100) for _ in range(2 * ROUNDS + 1)
    )
    return 100 * (statistics.median(ratios) - 1)


SPINS = 100_000
with tempfile.TemporaryDirectory() as folder, Debugger(folder, "release") as debugger:
    acpscope.init(debugger.url)
    SPINS = round(SPINS * 0.01 / seconds(spin, 100))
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
        print(f"| Steps that wait for 10 ms | {overhead(lambda: time.sleep(0.01)):.1f}% |")
        print(f"| Steps that compute for 10 ms | {overhead(spin):.1f}% |")
