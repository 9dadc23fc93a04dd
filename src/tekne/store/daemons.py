"""Servers that a home's processes share. The first to want one starts it, and it leaves once it is idle."""

import asyncio
import contextlib
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from tekne.config.files import replace_file
from tekne.store.locks import holding, is_locked

IDLE_SECONDS = 600
STOP_SECONDS = 10
SEARCH_CARD = "search-{}.json"

Launch = Callable[[list[str], Path], subprocess.Popen[bytes]]


class Card(msgspec.Struct, frozen=True):
    """How to reach a server. Clients touch this file to keep it alive; deleting the file stops it."""

    url: str
    key: str
    """Loopback is open to other users and to web pages."""
    pid: int

    def post(self, path: Path) -> None:
        replace_file(path, msgspec.json.encode(self), private=True)


@contextlib.contextmanager
def alive(card_path: Path) -> Iterator[None]:
    """Held by the server, from before it loads until it leaves."""
    with FileLock(card_path.with_suffix(".alive")):
        yield
        card_path.unlink(missing_ok=True)
        # Leaving at once frees the lock and the memory together, and skips a slow teardown.
        os._exit(0)


def stop_search_servers(locks: Path) -> None:
    """They keep state.db open, and the next search starts one again."""
    for card_path in locks.glob(SEARCH_CARD.format("*")):
        card_path.unlink(missing_ok=True)
        with contextlib.suppress(Timeout), FileLock(card_path.with_suffix(".alive"), timeout=STOP_SECONDS):
            pass


async def running_server(card_path: Path, start: Callable[[], subprocess.Popen[bytes]]) -> Card | None:
    """None if it had to be started, and failed."""
    started: subprocess.Popen[bytes] | None = None
    async with holding(card_path.with_suffix(".starting")):
        # With no card, a live server is still loading, or leaving; either way it is waited for.
        while not ((running := is_locked(card_path.with_suffix(".alive"))) and card_path.exists()):
            if started and started.poll() is not None:
                return None
            if not running and not started:
                card_path.unlink(missing_ok=True)
                started = start()
            await asyncio.sleep(0.05)
        os.utime(card_path)
        return msgspec.json.decode(card_path.read_bytes(), type=Card)
