"""`make python` builds the debugger and the wheel, and installs the wheel with the frameworks."""

import os
import subprocess
import sys
import textwrap

import pytest
from support import Debugger

import acpscope


@pytest.fixture
def debugger(tmp_path):
    """A real server, with this process's events pointed at it."""
    with Debugger(tmp_path) as debugger:
        acpscope.init(debugger.url)
        yield debugger
        acpscope.init(enabled=False)


@pytest.fixture
def program(debugger):
    """Runs Python in a process of its own, with every endpoint that it might use set to the test's server."""

    def run(*arguments, **variables):
        kept = {name: os.environ[name] for name in ("PATH", "HOME", "LD_LIBRARY_PATH") if name in os.environ}
        names = ["ACPSCOPE_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT", "LANGSMITH_ENDPOINT", "AGENT_DEBUGGER_URL"]
        environment = kept | dict.fromkeys(names, debugger.url) | {"PYDANTIC_AI_NO_VERSION_CHECK": "1"} | variables
        if "\n" in str(arguments[0]):
            arguments = ("-c", textwrap.dedent(arguments[0]), *arguments[1:])
        done = subprocess.run(
            [sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done

    return run
