"""Room that is set aside on the disk, because deleting from the database needs some."""

import contextlib
import os
import shutil
from pathlib import Path

RESERVE_BYTES = 2_000_000


def keep_reserve(path: Path) -> None:
    with contextlib.suppress(OSError):
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            if shutil.disk_usage(path.parent).free > 2 * RESERVE_BYTES:
                path.write_bytes(os.urandom(RESERVE_BYTES))  # Zeros take no room on a disk that compresses.


def release_reserve(path: Path) -> None:
    path.unlink(missing_ok=True)
