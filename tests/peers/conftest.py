"""Fixtures for tests against other people's software. `make peers` installs it and builds the binary."""

import os
import subprocess
from pathlib import Path

import pytest
from otlp_sink import HttpSink

TARGET = Path(__file__).resolve().parents[2] / "target"


def built(path):
    assert path.exists(), f"{path} is missing: run `make peers`"
    return str(path)


@pytest.fixture(scope="session")
def acpscope():
    return built(TARGET / "debug/acpscope")


@pytest.fixture(scope="session")
def example_agent():
    """The command for the official TypeScript SDK's example agent. A turn takes it five seconds."""
    return ["node", built(TARGET / "peers/node_modules/@agentclientprotocol/sdk/dist/examples/agent.js")]


@pytest.fixture(scope="session")
def environment():
    """Ours, without the settings that would redirect or reshape an export."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("OTEL_", "TRACEPARENT")) and not name.upper().endswith("_PROXY")
    }


@pytest.fixture
def sink():
    with HttpSink() as sink:
        yield sink


@pytest.fixture(scope="session")
def doctor(acpscope, environment):
    """Sends one span to `url` with OTEL_EXPORTER_OTLP_* `settings`, and gives its status and all that it said."""

    def doctor(url, protocol="grpc", env=(), **settings):
        variables = {f"OTEL_EXPORTER_OTLP_{name.upper()}": str(value) for name, value in settings.items()}
        done = subprocess.run(
            [acpscope, "doctor", "--otlp-endpoint", url, "--otlp-protocol", protocol],
            env=environment | variables | dict(env),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=60,
        )
        return done.returncode, done.stdout

    return doctor
