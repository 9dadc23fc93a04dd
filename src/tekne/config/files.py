"""Reading text that people saved, and replacing files without ever leaving half of one."""

import contextlib
import os
import secrets
import shutil
from importlib import resources
from pathlib import Path

from tekne.contracts.errors import TekneError

MAX_TEXT_BYTES = 2_000_000
GENERATED_FOLDERS = ("__pycache__", "node_modules", ".venv")
"""Installers and interpreters make these again, so nothing searches, copies or backs them up."""


def user_path(written: str) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, it leaves `~name` as it is when there is no such user."""
    return Path(os.path.expanduser(written))  # noqa: PTH111


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise TekneError(f"{path} is over the limit of {max_bytes:,} bytes.", "Shorten or split it.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise TekneError(f"{path} is not UTF-8 text.", "Save it again with the encoding UTF-8.") from None
    except OSError as error:
        raise TekneError(f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions.") from None


def version_of(path: Path) -> tuple[int, int, int] | None:
    """Differs after the file has been written or replaced. None if it is not there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def replace_file(path: Path, content: str | bytes, *, private: bool = False) -> None:
    """Write atomically, through a symlink if `path` is one, keeping the permissions of the old file."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".tekne-{secrets.token_hex(6)}.tmp")
    try:
        draft.touch(mode=0o600 if private else 0o666, exist_ok=False)
        if path.exists() and not private:
            shutil.copymode(path, draft)
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        _sync_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    """Until then a power cut could undo a rename. Windows and some network disks cannot do it."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def prompt_text(package: str, name: str) -> str:
    """The text of `prompts/<name>.md` in one of Tekne's packages."""
    return resources.files(package).joinpath("prompts", f"{name}.md").read_text(encoding="utf-8").strip()


def copy_folder(folder: Path, target: Path) -> None:
    """Put together out of sight, so that an interruption leaves no half of it."""
    import tempfile

    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".import-", dir=target.parent) as draft:
        shutil.copytree(folder, Path(draft, "copy"), symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        Path(draft, "copy").rename(target)
