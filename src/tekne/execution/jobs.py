"""Commands left running in the background. They end with the conversation."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tekne.contracts.errors import TekneError
from tekne.execution.shell import Running, Shell

MAX_RUNNING = 16
MAX_REMEMBERED = 32
MAX_KEPT_BYTES = 500_000


@dataclass
class BackgroundJob:
    command: str
    watched: Sequence[str]
    """Text in the output that ends a wait early."""
    id: str = field(default_factory=lambda: f"proc_{secrets.token_hex(4)}")
    kept: bytearray = field(default_factory=bytearray)
    """The end of its output."""
    size: int = 0
    exit_code: int | None = None
    killed: bool = False
    end_is_known: bool = False
    """The model has been told that it ended."""
    when_known: Callable[[], object] = str
    typed_line: str = ""
    """Input that it has been given since the last newline."""
    running: Running = field(init=False)
    task: asyncio.Task[None] = field(init=False)
    _read: int = 0
    _news: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def status(self) -> str:
        return "running" if not self.task.done() else "killed" if self.killed else "exited"

    def note_end_is_known(self) -> None:
        self.end_is_known = True
        self.when_known()

    def write(self, data: bytes) -> None:
        self.kept += data
        self.size += len(data)
        if any(text.encode() in self.kept[-len(data) - len(text.encode()) :] for text in self.watched if data):
            self._news.set()
        del self.kept[:-MAX_KEPT_BYTES]

    def unread(self, max_bytes: int) -> str:
        """What it has printed since this was last called; the end of that if there is too much."""
        new, self._read = self.size - self._read, self.size
        shown = self.kept[len(self.kept) - min(new, max_bytes, len(self.kept)) :]
        gap = f"[… {new - len(shown):,} bytes left out …]\n" if new > len(shown) else ""
        if not self.task.done():
            self._news.clear()
        return gap + shown.decode(errors="replace").replace("\r\n", "\n")

    async def wait(self, seconds: float) -> None:
        try:
            await asyncio.wait_for(self._news.wait(), seconds)
        except TimeoutError:
            return

    async def kill(self) -> None:
        if not self.task.done():
            self.killed = True
            self.task.cancel()
            await asyncio.wait([self.task])

    async def follow(self) -> None:
        try:
            self.exit_code = await self.running.wait(None)
        finally:
            await self.running.end()
            self._news.set()


class BackgroundJobs:
    def __init__(self) -> None:
        self.all: dict[str, BackgroundJob] = {}

    async def start(self, shell: Shell, job: BackgroundJob, workdir: str, *, pty: bool) -> None:
        ended = [each for each in self.all.values() if each.task.done()]
        if len(self.all) - len(ended) >= MAX_RUNNING:
            raise TekneError(f"{MAX_RUNNING} jobs are running already.", "End one with process(action=kill).")
        if len(self.all) >= MAX_REMEMBERED:
            del self.all[ended[0].id]
        job.running = await shell.start(job.command, job.write, workdir, pty=pty)
        job.task = asyncio.create_task(job.follow())
        self.all[job.id] = job
        await asyncio.sleep(0)  # A task that is cancelled before its first step never reaches its `finally`.

    def find(self, job_id: str) -> BackgroundJob:
        if job_id not in self.all:
            known = f"These exist: {', '.join(self.all)}." if self.all else "Start one with terminal(background=true)."
            raise TekneError(f"There is no job `{job_id}`. Jobs end when Tekne exits.", known)
        return self.all[job_id]

    def newly_ended(self) -> list[BackgroundJob]:
        ended = [job for job in self.all.values() if job.task.done() and not job.end_is_known]
        for job in ended:
            job.note_end_is_known()
        return ended

    async def aclose(self) -> None:
        await asyncio.gather(*(job.kill() for job in self.all.values()))
