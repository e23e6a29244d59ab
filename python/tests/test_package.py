"""The other tests use the wheel. This one installs from git, with nothing else."""

import shutil
import subprocess
import sys

from support import ROOT


def test_it_installs_from_a_git_url_and_needs_no_other_package(debugger, program, tmp_path):
    repository, site = tmp_path / "repository", tmp_path / "site"
    shutil.copytree(ROOT / "python", repository / "python")
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run(git + command, check=True)
    url = f"git+{repository.as_uri()}#subdirectory=python"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target", site, url],
        check=True,
    )
    assert (site / "acpscope/py.typed").exists()
    program("-S", "-c", "import acpscope; acpscope.trace_tool(len)('abc')", PYTHONPATH=str(site))
    assert [session["tool_calls"] for session in debugger.sessions()] == [1]
