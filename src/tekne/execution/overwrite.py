"""Giving a user's file new content and nothing else new: its links, owner and permissions stay."""

import contextlib
import errno
import os
import secrets
import shutil
import stat
import sys
from pathlib import Path

_NOT_REPLACEABLE = (errno.EBUSY, errno.EINVAL, errno.ENOTSUP, errno.EROFS)
_CREATING = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def overwrite(path: Path, content: bytes, mode: int | None = None) -> None:
    """Atomic, unless a new file could not stand in for the old one. It writes through a symlink."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    old = path.stat() if path.exists() else None
    if old and mode is None:
        mode = stat.S_IMODE(old.st_mode)
    if old and (old.st_nlink > 1 or not _replace(path, content, mode, old)):
        _write_in_place(path, content, old, mode or 0)
    elif not old:
        _replace(path, content, mode, None)


def _replace(path: Path, content: bytes, mode: int | None, old: os.stat_result | None) -> bool:
    draft = path.with_name(f".tekne-{secrets.token_hex(6)}.tmp")
    try:
        with os.fdopen(os.open(draft, _CREATING, 0o666 if mode is None else 0o600), "wb") as file:
            if old and sys.platform != "win32":
                os.chown(draft, old.st_uid, old.st_gid)
                shutil.copystat(path, draft)  # For extended attributes, which on Linux hold access lists too.
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            draft.chmod(mode)
        draft.replace(path)
    except OSError as error:
        # The folder is not ours to write in, the file is not ours to give away, or it is mounted or held open.
        if not old or not (isinstance(error, PermissionError) or error.errno in _NOT_REPLACEABLE):
            raise OSError(error.errno, error.strerror, str(path)) from None
        return False
    finally:
        with contextlib.suppress(OSError):
            if draft.exists():
                draft.chmod(0o600)
                draft.unlink()
    return True


def _write_in_place(path: Path, content: bytes, old: os.stat_result, mode: int) -> None:
    if not os.access(path, os.W_OK):
        path.chmod(stat.S_IMODE(old.st_mode) | stat.S_IWUSR)
    try:
        with path.open("r+b") as file:
            # What it grows by is written first, so that a full disk leaves the old content whole.
            try:
                file.seek(old.st_size)
                file.write(content[old.st_size :])
                file.flush()
            except OSError:
                with contextlib.suppress(OSError):
                    file.close()
                os.truncate(path, old.st_size)
                raise
            file.seek(0)
            file.write(content[: old.st_size])
            file.truncate(len(content))
            os.fsync(file.fileno())
    finally:
        if stat.S_IMODE(path.stat().st_mode) != mode:
            path.chmod(mode)
