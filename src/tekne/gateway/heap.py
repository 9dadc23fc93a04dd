"""Keeping a long-running process's memory level."""

import ctypes
import platform
import time

SECONDS = 10
_M_ARENA_MAX = -8


class Heap:
    """glibc gives each thread a heap of its own, and keeps what is freed there. Make this before threads start."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._trimmed_at = 0.0
        if self._libc:
            self._libc.mallopt(_M_ARENA_MAX, 1)

    async def tick(self) -> None:
        if self._libc and time.monotonic() - self._trimmed_at > SECONDS:
            self._trimmed_at = time.monotonic()
            self._libc.malloc_trim(0)
