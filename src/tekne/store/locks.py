"""Locks between processes. The system frees them when their holder dies, so none is ever stale."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout


def try_lock(path: Path) -> BaseFileLock | None:
    """The lock, held, or None if another holds it."""
    lock = FileLock(path, thread_local=False)
    return lock if _acquire(lock) else None


def is_locked(path: Path) -> bool:
    if lock := try_lock(path):
        lock.release()
    return lock is None


@asynccontextmanager
async def holding(lock: Path | BaseFileLock) -> AsyncIterator[None]:
    """Wait for the lock without blocking the event loop. Given a lock that is shared, never `await` under it."""
    lock = FileLock(lock, thread_local=False) if isinstance(lock, Path) else lock
    while not _acquire(lock):
        await asyncio.sleep(0.05)
    with released(lock):
        yield


def _acquire(lock: BaseFileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True


@contextmanager
def released(lock: BaseFileLock) -> Iterator[None]:
    """Lets go of a held lock at the end."""
    try:
        yield
    finally:
        lock.release()
