"""A command that someone is watching: its latest output is shown, and they can answer its prompts."""

import asyncio
import re

from tekne.contracts.tools import report_progress
from tekne.contracts.user import User
from tekne.execution.dialects import POWERSHELL
from tekne.execution.output import OutputLimit, Spool
from tekne.execution.shell import Running, Shell

LOOK_SECONDS = 0.4
TAIL_BYTES = 2000
SHORTEST_HIDDEN = 4
"""A `y` cannot be taken out of what a command prints."""

_TYPED = b"[typed by the user]"
_PROMPT = r"[:?>\])：？] *$"
_ESCAPES = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(?:\a|\x1b\\)|[()][0-9A-B]|[=>78])"


def as_displayed(output: str) -> str:
    """Without colours, and with only the last of what a progress bar wrote over itself."""
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in re.sub(_ESCAPES, "", output).split("\n"))


async def run_watched(
    shell: Shell, command: str, limit: OutputLimit, seconds: float, workdir: str = "", *, user: User | None, pty: bool
) -> tuple[int | None, str]:
    """The exit code, or None after a time-out, and the output."""
    spool = _WatchedSpool(limit, user if pty else None)
    if user and pty and shell.dialect.name != POWERSHELL:
        command = f"stty -echo; {command}"
    try:
        code = await shell.run(command, spool, seconds, workdir, pty=pty, watch=spool.watch)
    finally:
        output = spool.finish().replace("\r\n", "\n").rstrip()
    return code, output


class _WatchedSpool(Spool):
    def __init__(self, limit: OutputLimit, user: User | None) -> None:
        """`user` is for a command that has a terminal to read from."""
        super().__init__(limit)
        self._user = user
        self._latest = b""
        self._typed: list[bytes] = []

    def write(self, data: bytes) -> None:
        for answer in self._typed:
            data = data.replace(answer, _TYPED)
        self._latest = (self._latest + data)[-TAIL_BYTES:]
        super().write(data)

    async def watch(self, running: Running) -> None:
        """Until it is cancelled."""
        seen = b""
        asking: asyncio.Task[None] | None = None
        try:
            while True:
                await asyncio.sleep(LOOK_SECONDS)
                shown = as_displayed(self._latest.decode(errors="replace"))
                if self._latest != seen:
                    seen = self._latest
                    report_progress.get()(shown)
                    if asking:
                        asking.cancel()
                    asking = None
                elif self._user and not asking and re.search(_PROMPT, prompt := shown.rpartition("\n")[2]):
                    asking = asyncio.create_task(self._ask(self._user, running, prompt))
        finally:
            if asking:
                asking.cancel()

    async def _ask(self, user: User, running: Running, prompt: str) -> None:
        if answer := (await user.secret(f"The command asks: {prompt.strip()}")).encode(errors="replace"):
            self._typed += [answer] * (len(answer) >= SHORTEST_HIDDEN)
            self.write(_TYPED + b"\n")
            running.child.send(answer + b"\n")
