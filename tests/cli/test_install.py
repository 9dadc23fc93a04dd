"""Tekne as people install it: from a wheel or a git URL, outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx2
import pytest

from tekne import __version__
from tests.features.learning.test_loop_closes import CREATE, do_task
from tests.support import command
from tests.support.command import require_program
from tests.support.scripted import call
from tests.web.test_dashboard import serving

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]


def test_version_and_completion(fresh):
    assert fresh.run("--version").stdout == f"tekne {__version__}\n"
    script = 'eval "$(tekne completion bash)"; COMP_WORDS=(tekne skills rev); COMP_CWORD=2; _tekne_completion tekne'
    environment = fresh.env | {"PATH": f"{Path(command.PROGRAM).parent}{os.pathsep}{fresh.env['PATH']}"}
    bash = [require_program("bash"), "-c", f"{script}; echo $COMPREPLY"]
    assert subprocess.run(bash, env=environment, capture_output=True, text=True).stdout == "revert\n"


@pytest.fixture
def install(tekne, model, tmp_path, monkeypatch):
    """Install in a clean environment, and take that copy through task, review and reuse."""

    def install(requirement):
        place = tmp_path / "venv"
        subprocess.run([*UV, "venv", "--python", sys.executable, place], check=True)
        subprocess.run([*UV, "pip", "install", "-p", place, "-c", ROOT / "constraints.txt", requirement], check=True)
        monkeypatch.setattr(command, "PROGRAM", str(place / ("Scripts" if os.name == "nt" else "bin") / "tekne"))
        tekne.configure(skills={"starter": True}, learning={"review": True})
        model.review(CREATE, "Saved.")
        do_task(tekne, model)
        tekne.run("learn")
        assert "merge-sales-csv" in tekne.ask("Please merge this year's sales CSV files").stderr
        assert "systematic-debugging" in tekne.run("skills", "list").stdout
        model.script(call("tekne_manual", query="add an MCP server"), "Done.")
        tekne.ask("How?")
        assert "tekne mcp add" in model.requests[-1].results[0]
        assert "paperclip" in tekne.run("--help").stdout and tekne.run("doctor")

    return install


@pytest.mark.external
@pytest.mark.timeout(600)
def test_a_wheel_holds_every_file_and_learns_with_no_extras(tekne, install, tmp_path):
    subprocess.run([*UV, "build", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    tracked = subprocess.check_output([require_program("git"), "ls-files", "src", "adapters"], cwd=ROOT, text=True)
    wanted = tracked.replace("src/", "").replace("adapters/paperclip", "tekne/features/paperclip/adapter").splitlines()
    assert set(wanted) - set(zipfile.ZipFile(wheel).namelist()) == set()
    install(wheel)
    assert '".[dashboard]"' in tekne.run("dashboard", code=1).stderr
    assert '--force-reinstall "<the newer wheel>"' in tekne.run("update").stdout


@pytest.mark.external
@pytest.mark.timeout(600)
def test_a_git_url_with_all_extras_learns_and_serves_the_dashboard(tekne, install, tmp_path):
    origin, git = tmp_path / "origin", [require_program("git"), "-c", "user.name=T", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "init", "--quiet", "--bare", origin], check=True)
    for step in (["add", "--all"], ["commit", "--quiet", "--message", "The files as they are now"]):
        subprocess.run([*git, "--git-dir", origin, "--work-tree", ROOT, *step], cwd=ROOT, check=True)
    install(f"tekne[all] @ git+{origin.as_uri()}")
    with serving(tekne) as address:
        assert "merge-sales-csv" in httpx2.get(f"{address}skills", trust_env=False).text
    assert f'"git+{origin.as_uri()}"' in tekne.run("update").stdout
