"""The investigation in docs/python.md is the example's, and gives what the page shows."""

from support import ROOT

MANUAL = (ROOT / "docs/python.md").read_text()
EXAMPLE = (ROOT / "python/examples/trains.py").read_text()


def test_the_manual_shows_the_example_and_what_it_records(debugger, program):
    assert EXAMPLE[EXAMPLE.index("import datetime") :] in MANUAL
    assert f"trains.py\n{program(EXAMPLE).stdout}```" in MANUAL
    [session] = debugger.sessions()
    steps = debugger.about(session, "steps")["steps"]
    assert "".join("\n{outcome} {kind} {name}: {title}".format(**step) for step in steps) + "\n```" in MANUAL
    [finding] = debugger.about(session, "findings")["findings"]
    assert finding["message"] in MANUAL
    assert debugger.events("llm_request")[-1]["messages"][-1] == {"role": "tool", "content": []}


def test_the_manuals_fix_mends_the_example(debugger, program):
    fix = 'datetime.datetime.strptime(day, "%d/%m/%Y").date()'
    assert fix in MANUAL
    assert program(EXAMPLE.replace("datetime.date.fromisoformat(day)", fix)).stdout == "Take the 08:04.\n"
    [session] = debugger.sessions()
    assert debugger.about(session, "findings")["findings"] == []
