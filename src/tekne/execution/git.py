"""Running git for Tekne's own bookkeeping."""

import os
import subprocess
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.execution.processes import own_group


def git(folder: Path, *arguments: str, seconds: float | None = None) -> str:
    return os.fsdecode(git_bytes(folder, *arguments, seconds=seconds)).removesuffix("\n")


def git_bytes(folder: Path, *arguments: str, seconds: float | None = None) -> bytes:
    """What it printed. Variables that point git at another repository are not inherited."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), "-c", "core.quotepath=off", "-c", "core.fsmonitor=false", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=inherited,
            check=False,
            timeout=seconds,
            **own_group(),
        )
    except FileNotFoundError:
        raise TekneError("git is not on the PATH.", "Install it.") from None
    except subprocess.TimeoutExpired:
        raise TekneError(f"git took over {seconds} seconds.") from None
    if done.returncode:
        raise TekneError(f"git {arguments[0]} failed: {one_line(done.stderr.decode(errors='replace'), 300)}")
    return bytes(done.stdout)
