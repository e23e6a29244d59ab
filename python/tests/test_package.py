"""The other tests use the wheel. These install the package alone from git, with nothing else."""

import importlib.metadata
import shutil
import subprocess
import sys

import pytest
from packaging.requirements import Requirement
from support import ROOT


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Where pip put the package. Its repository has no Rust source, so nothing can have been compiled."""
    repository, site = tmp_path_factory.mktemp("repository"), tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "python", repository / "python")
    shutil.copy(ROOT / "Cargo.toml", repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run(git + command, check=True)
    url = f"git+{repository.as_uri()}#subdirectory=python"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target", site, url],
        check=True,
    )
    return site


def test_it_installs_from_a_git_url_and_needs_no_other_package(debugger, program, site):
    assert (site / "acpscope/py.typed").exists()
    program("-S", "-c", "import acpscope; acpscope.trace_tool(len)('abc')", PYTHONPATH=str(site))
    assert [session["tool_calls"] for session in debugger.sessions()] == [1]


def test_it_has_the_version_and_the_requirements_of_the_wheel(site):
    [alone] = importlib.metadata.distributions(path=[str(site)])
    wheel = importlib.metadata.distribution("acpscope")
    assert alone.version == wheel.version
    assert alone.metadata["Requires-Python"] == wheel.metadata["Requires-Python"]
    assert set(map(Requirement, alone.requires)) == set(map(Requirement, wheel.requires))
