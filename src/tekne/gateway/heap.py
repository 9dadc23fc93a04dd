"""Keeping a long-running process's memory level."""

import ctypes
import platform
import time

SECONDS = 10


class Heap:
    """glibc keeps what each thread has freed, and DBOS's threads pass around many texts of different sizes."""

    def __init__(self) -> None:
        self._trim = ctypes.CDLL(None).malloc_trim if platform.libc_ver()[0] == "glibc" else None
        self._trimmed_at = 0.0

    async def tick(self) -> None:
        if self._trim and time.monotonic() - self._trimmed_at > SECONDS:
            self._trimmed_at = time.monotonic()
            self._trim(0)
