"""Running commands. Each gets a fresh shell; the working folder and exported variables carry over."""

import asyncio
import os
import re
import sys
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from tekne.contracts.errors import TekneError
from tekne.execution.backends import Backend, Local, Program
from tekne.execution.child import Child, Write
from tekne.execution.dialects import EARLIER_EXPORTS, EXPORTS, POWERSHELL, REPORT, Dialect
from tekne.execution.disk import BackendDisk, Disk, LocalDisk, unwatched
from tekne.execution.exports import MAX_EXPORTED_BYTES, Exports
from tekne.execution.output import Spool

# A relay stays open while a job left in the background holds its pipes, so after the report it gets only this long.
LINGER_SECONDS = 1
MAX_REPORT_BYTES = 4_000_000
_NO_PROMPTS = {"PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "NO_COLOR": "1", "PYTHONUTF8": "1"}
_ON_A_TERMINAL = "import os, pty, sys; os.dup2(2, 8); sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"


class WriteWatcher(Protocol):
    async def before_write(self, path: Path) -> None: ...


@dataclass
class Shell:
    backend: Backend
    cwd: Path
    masking: Callable[[Write], Write]
    """Puts a mask for secrets in front of a stream. Empty bytes end the stream."""
    environment: dict[str, str] = field(default_factory=dict)
    """Variables that commands get beside the backend's own: those that a skill or `env_passthrough` names."""
    lent: Sequence[Path] = ()
    """Folders of this machine that can be read under any backend, since the model is told paths in them."""
    recorder: WriteWatcher | None = None
    """The running request's checkpoint, once that has begun to change things."""
    exports: Exports = field(default_factory=Exports)

    @property
    def dialect(self) -> Dialect:
        return self.backend.dialect

    @property
    def disk(self) -> Disk:
        keep = self.recorder.before_write if self.recorder else unwatched
        return LocalDisk(keep) if isinstance(self.backend, Local) else BackendDisk(self.backend, keep)

    def disk_holding(self, path: Path) -> Disk:
        """The disk to read this path from."""
        is_lent = ".." not in path.parts and any(folder in path.parents for folder in self.lent)
        return LocalDisk() if is_lent else self.disk

    def resolve(self, path: str) -> Path:
        if not self.backend.shares_paths:
            return Path(path) if path.partition("/")[0] == "~" else self.cwd / path
        if sys.platform == "win32":
            path = re.sub(r"^/([a-zA-Z])(/|$)", r"\1:/", path)  # As Git Bash prints them.
        return self.cwd / os.path.expanduser(path)  # noqa: PTH111  Path's own raises for a name like `~$draft.docx`.

    async def run(
        self,
        command: str,
        output: Spool,
        seconds: float,
        workdir: str = "",
        *,
        pty: bool = False,
        watch: "Callable[[Running], Coroutine[Any, Any, None]] | None" = None,
    ) -> int | None:
        """The exit code, or None after a time-out. A time-out or cancellation ends all that the command started."""
        running = await self.start(command, output.write, workdir, pty=pty)
        watching = asyncio.create_task(watch(running)) if watch else None
        try:
            if not pty:
                running.child.close_input()
            code = await running.wait(seconds)
        finally:
            if watching:
                watching.cancel()
            await running.end()
        if running.ended_in and not workdir:
            self.cwd = Path(running.ended_in)
        is_powershell = self.dialect.name == POWERSHELL
        if running.exports and not self.exports.note(*running.exports, self.environment, powershell=is_powershell):
            output.write(f"\n[These variables will not last. The limit is {MAX_EXPORTED_BYTES:,} bytes.]".encode())
        return code

    async def start(self, command: str, write: Write, workdir: str = "", *, pty: bool = False) -> "Running":
        argv = self.dialect.argv(command)
        if pty and sys.platform == "win32" and self.backend.shares_paths:
            raise TekneError("There is no pty on Windows.", "Run it without one, with non-interactive flags.")
        if pty:
            argv = [
                self.backend.python,
                "-I",
                "-c",
                _ON_A_TERMINAL,
                *self.dialect.arguments,
                self.dialect.on_a_terminal(command),
            ]
        running = Running(self.masking(write))
        earlier = {EARLIER_EXPORTS: script} if (script := self.exports.script(self.environment)) else {}
        prompts = {"GIT_TERMINAL_PROMPT": "1"} if pty else {}
        running.child = await self.spawn(argv, running.write, running.read_errors, workdir, **earlier, **prompts)
        running.child.send(self.dialect.first_input(command))
        return running

    async def spawn(self, argv: Sequence[str], out: Write, err: Write, workdir: str = "", **variables: str) -> Child:
        folder = self.resolve(workdir)
        if await self.disk.kind(folder) != "folder":
            while self.cwd != self.cwd.parent and await self.disk.kind(self.cwd) != "folder":
                self.cwd = self.cwd.parent
            raise TekneError(f"There is no folder {folder}, so nothing was run.", f"The working folder is {self.cwd}.")
        return await self.backend.start(Program(argv, folder, _NO_PROMPTS | self.environment | variables), out, err)


class Running:
    """A command that has been started. Whoever starts one must `end` it."""

    child: Child

    def __init__(self, write: Write) -> None:
        self.write = write
        self.ended_in = ""
        self.exports: tuple[str, str] | None = None
        """The variables before and after, if they differ."""
        self._reported: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._open_line = b""

    async def wait(self, seconds: float | None) -> int | None:
        """The exit code, or None if it is still running."""
        exited = self.child.exited
        await asyncio.wait([exited, self._reported], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if self._reported.done():
            await asyncio.wait([exited], timeout=LINGER_SECONDS)
        return next((each.result() for each in (exited, self._reported) if each.done()), None)

    async def end(self) -> None:
        try:
            await self.child.end(kill=not self._reported.done())
        finally:
            if rest := self._open_line.partition(EXPORTS.encode())[0]:
                self.write(rest)
            self.write(b"")

    def read_errors(self, data: bytes) -> None:
        """Take the report out of stderr. The rest is output: the shell's own complaints, or the relay's."""
        text = self._open_line + data
        if found := re.search(REPORT.encode() + rb"(\d*) (.*?)\r?\n", text):
            output, *listings = text[: found.start()].split(EXPORTS.encode())
            text = output + text[found.end() :]
            if len(listings) == 2:
                self.exports = os.fsdecode(listings[0]), os.fsdecode(listings[1])
            self.ended_in = found[2].decode(errors="replace")
            if found[1] and not self._reported.done():
                self._reported.set_result(int(found[1][:3]))
        cut = max(text.rfind(b"\n") + 1, len(text) - 8192)
        if (listing := text.find(EXPORTS.encode())) >= 0:
            text, cut = text[: listing + MAX_REPORT_BYTES], listing
        self._open_line = text[cut:]
        if cut:
            self.write(text[:cut])
