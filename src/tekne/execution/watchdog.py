"""Ending the running commands if Tekne itself is killed.

A small process is told of each, on a pipe that only Tekne holds. However Tekne ends, the pipe closes.
"""

import atexit
import contextlib
import subprocess
import sys
from functools import cache

from tekne.execution.processes import own_group

_WATCH = """
import sys
running = set()
for line in sys.stdin:
    (running.add if line[0] == "+" else running.discard)(int(line[1:]))
if running:
    sys.path[:] = sys.argv[1:]
    from tekne.execution.processes import kill_tree
    for pid in running:
        kill_tree(pid)
"""


def watch(pid: int) -> None:
    _tell(f"+{pid}\n")


def forget(pid: int) -> None:
    _tell(f"-{pid}\n")


def _tell(line: str) -> None:
    with contextlib.suppress(OSError, ValueError):  # Commands still run without it.
        if pipe := _watcher().stdin:
            pipe.write(line.encode())


@cache
def _watcher() -> subprocess.Popen[bytes]:
    argv, nowhere = [sys.executable, "-I", "-S", "-c", _WATCH, *sys.path], subprocess.DEVNULL
    process = subprocess.Popen(argv, 0, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, cwd="/", **own_group())
    atexit.register(process.communicate)
    return process
