"""A running program whose output is handed on as it comes, so none of it piles up."""

import asyncio
import subprocess
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import cast

from tekne.execution import watchdog
from tekne.execution.processes import kill_tree, own_group

Write = Callable[[bytes], None]

# After a program exits, a job that it left in the background may hold the pipes open for ever.
DRAIN_SECONDS = 0.2


class Child(asyncio.SubprocessProtocol):
    """Whoever starts one must `end` it."""

    _transport: asyncio.SubprocessTransport

    def __init__(self, out: Write, err: Write, is_watched: bool) -> None:
        self._is_watched = is_watched
        self._writes = {1: out, 2: err}
        self.exited: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._drained: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self.kill_far_end: Callable[[], Awaitable[None]] | None = None
        """Set where the program only relays for one on another machine."""

    @classmethod
    async def start(
        cls,
        argv: Sequence[str],
        out: Write,
        err: Write,
        environment: Mapping[str, str],
        folder: Path | None = None,
        *,
        ends_with_tekne: bool = False,
    ) -> "Child":
        """`ends_with_tekne` is for a program that would not notice by itself that Tekne was killed."""
        _, child = await asyncio.get_running_loop().subprocess_exec(
            lambda: cls(out, err, ends_with_tekne),
            *argv,
            stdin=subprocess.PIPE,
            cwd=folder,
            env=environment,
            **own_group(),
        )
        return child

    def send(self, data: bytes) -> bool:
        """False if its input is closed."""
        pipe = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        if pipe.is_closing():
            return False
        pipe.write(data)
        return True

    def close_input(self) -> None:
        cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0)).close()

    async def end(self, *, kill: bool = True) -> None:
        """If it is still running, end it and, with `kill`, all that it started. Then read the last of its output."""
        try:
            if kill and not self.exited.done():
                kill_tree(self._transport.get_pid())
                if self.kill_far_end:
                    await self.kill_far_end()
            await asyncio.wait([self.exited, self._drained], timeout=DRAIN_SECONDS)
        finally:
            self._transport.close()
        await asyncio.wait([self.exited], timeout=DRAIN_SECONDS)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        if self._is_watched:
            watchdog.watch(self._transport.get_pid())

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._writes[fd](data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if self._writes.pop(fd, None) and not self._writes:
            self._drained.set_result(fd)

    def process_exited(self) -> None:
        if self._is_watched:
            watchdog.forget(self._transport.get_pid())
        self.exited.set_result(self._transport.get_returncode() or 0)
