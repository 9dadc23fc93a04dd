"""Runs a server, and ends all that it started once the server or Tekne has gone, even by SIGKILL.

This is a script, run as `supervisor.py TEKNE_PID COMMAND...` at the head of a process group. On Windows the SDK's job
object does the same.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time

POLL_SECONDS = 0.2
GRACE_SECONDS = 1
PR_SET_CHILD_SUBREAPER = 36


def main(parent: int, command: list[str]) -> None:
    if sys.platform == "win32":
        raise NotImplementedError
    if sys.platform == "linux":
        # Helpers that leave the group and lose their parent, as browsers do, become children of this process.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    stops: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stops.append(number))
    try:
        server = subprocess.Popen(command)
        # Tekne has to see the pipes close when the server closes them.
        os.closerange(0, 2)
        while server.poll() is None and not stops and os.getppid() == parent:
            time.sleep(POLL_SECONDS)
        if code := server.returncode:
            print(f"[exit code {code}]" if code > 0 else f"[killed by signal {-code}]", file=sys.stderr, flush=True)
        os.killpg(0, signal.SIGTERM)
        server.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        pass
    except OSError as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        with contextlib.suppress(Exception):
            _kill_descendants()
        os.killpg(0, signal.SIGKILL)


def _kill_descendants() -> None:
    import psutil

    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
