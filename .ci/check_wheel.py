"""Installs a wheel with pip and with uvx, and uses it with no Rust in reach: python .ci/check_wheel.py WHEEL

The Python that runs this needs uv. It is not a shell script, because a release runs it on Windows too.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
import urllib.request
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TAPE = ROOT / "fixtures/real/claude-tools.jsonl"
TOOL_CALLS_IN_TAPE = 3
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]["version"]
STORAGE = ["--db", "debugger.db", "--tape-dir", "tapes"]

AGENT = """
import acpscope
acpscope.trace_tool(len)("abc")
assert acpscope.flush(30)
"""

LIST_FILES = """
import importlib.metadata
print(*(file.name for file in importlib.metadata.files("acpscope")))
"""


class Home:
    """An empty home folder, whose PATH has no program on it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment = dict.fromkeys(["PATH", "HOME", "USERPROFILE", "LOCALAPPDATA", "TEMP"], str(folder))
        if sys.platform == "win32":
            self.environment["SYSTEMROOT"] = os.environ["SYSTEMROOT"]

    def run(self, *command: str | Path, **variables: str) -> str:
        return subprocess.check_output(
            command,
            cwd=self.folder,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            encoding="utf-8",
            timeout=120,
        )


def expect(wanted: str, output: str) -> None:
    if wanted not in output:
        sys.exit(f"Expected {wanted!r} in:\n{output}")


def install_with_pip(home: Home, wheel: Path) -> Path:
    """Returns the folder that has the new environment's programs."""
    venv.create(home.folder / "venv", with_pip=True, symlinks=sys.platform != "win32")
    programs = home.folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    home.run(programs / "pip", "install", "--no-index", "--disable-pip-version-check", wheel)
    files = home.run(programs / "python", "-c", LIST_FILES)
    expect("py.typed", files)
    expect("LICENSE", files)
    return programs


def record_and_show(home: Home, acpscope: Path) -> None:
    (home.folder / "project").mkdir()
    editor = [acpscope, "rerun", "--cwd", "project", TAPE, "--"]
    proxy = [acpscope, "--no-export", "--tape-dir", "tapes", "--"]
    home.run(*editor, *proxy, acpscope, "replay", TAPE)
    [recorded] = (home.folder / "tapes").glob("*.jsonl")
    expect("Turn 1 · ok", home.run(acpscope, "show", recorded))


def check_stats(home: Home, *acpscope: str | Path) -> None:
    """`stats` runs in the debugger's binary, so `acpscope` must find that."""
    expect(f"acpscope {VERSION}\n", home.run(*acpscope, "--version"))
    total = json.loads(home.run(*acpscope, "stats", "--json", *STORAGE))["total"]
    if total["tool_calls"] != TOOL_CALLS_IN_TAPE:
        sys.exit(f"Expected {TOOL_CALLS_IN_TAPE} tool calls in: {total}")


def get(url: str) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, timeout=30) as response:
        return response.read().decode()


def check_debugger_and_package(home: Home, programs: Path) -> None:
    command = [programs / "acpscope-debugger", "--listen", "0", *STORAGE]
    with subprocess.Popen(command, cwd=home.folder, env=home.environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            expect("<title>", get(url))
            home.run(programs / "python", "-c", AGENT, ACPSCOPE_ENDPOINT=url)
            sessions = json.loads(get(f"{url}/api/sessions"))["sessions"]
            if sorted(session["tool_calls"] for session in sessions) != [1, TOOL_CALLS_IN_TAPE]:
                sys.exit(f"Expected the Python agent's session and the tape's in: {sessions}")
        finally:
            server.kill()


def main(wheel: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        programs = install_with_pip(home, wheel)
        record_and_show(home, programs / "acpscope")
        uvx = [sys.executable, "-m", "uv", "tool", "run", "--offline", "--python", sys.executable, "--from", wheel]
        check_stats(home, *uvx, "acpscope")
        check_stats(home, programs / "acpscope")
        check_debugger_and_package(home, programs)
    print(f"{wheel.name} works with pip and with uvx.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
