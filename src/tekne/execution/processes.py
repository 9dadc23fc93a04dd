"""Starting and ending processes in the way that each system needs."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from tekne.config.home import Home


def own_group() -> dict[str, Any]:
    """Popen arguments that put a child in a group of its own, away from the terminal and its Ctrl-C."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def kill_tree(pid: int) -> None:
    """End a child started with `own_group`, its group, and any descendants that left the group."""
    import psutil

    family = []
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        family = [parent, *parent.children(recursive=True)]
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
    for process in family:
        with contextlib.suppress(psutil.Error):
            process.kill()


def launch_detached(module_and_arguments: list[str], log: Path, home: Home) -> subprocess.Popen[bytes]:
    """Run one of Tekne's modules in a process that outlives this one and holds none of its streams."""
    # It is no part of a Paperclip run, so it neither holds that run's token nor ends with it.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PAPERCLIP_")}
    log.parent.mkdir(exist_ok=True)
    with log.open("wb") as output:
        return subprocess.Popen(
            # -P: a folder named like a module in the user's project must not be imported.
            [sys.executable, "-P", "-m", *module_and_arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=environment | home.variables,
            **own_group(),
        )
