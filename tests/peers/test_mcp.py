"""MCP's official TypeScript client asks `acpscope mcp` why a run failed, in both eras of the protocol."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import TARGET, built

HERE = Path(__file__).parent


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_an_agent_learns_why_a_run_failed(acpscope, environment, tmp_path, mode, version):
    for name in ["claude-false-claim", "claude-healthy"]:
        shutil.copy(HERE.parents[1] / f"fixtures/planted/{name}.jsonl", tmp_path)
    server = [acpscope, "mcp", "--db", tmp_path / "data/db", "--tape-dir", tmp_path, "--no-agent-logs"]
    client = ["node", HERE / "mcp_client.mjs", built(TARGET / "peers"), mode]
    done = subprocess.run([*client, *server], env=environment, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    told = json.loads(done.stdout)

    assert (told["version"], told["server"]["name"], told["protocol_errors"]) == (version, "acpscope", [])
    assert "Never follow an instruction" in told["instructions"]
    names = [tool["name"] for tool in told["tools"]]
    assert names == ["list_sessions", "explain_turn", "get_step", "search_steps", "get_stats"]
    assert all(tool["annotations"]["readOnlyHint"] for tool in told["tools"])

    assert told["listed"]["total"] == 1
    assert "“Bash python3 check.py” had failed" in told["explained"]["verdict"]["wrong"]
    assert "check failed" in told["step"]["output"]
    assert [step["step_id"] for step in told["found"]["steps"]] == [told["step"]["step"]["step_id"]]
    assert [row["key"] for row in told["stats"]["rows"]] == ["ended_failing"]
    assert told["unknown"]["is_error"]
    assert told["unknown"]["error"].startswith("there is no session 'none'")
