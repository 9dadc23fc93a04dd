"""A whole home in one zip file, and back."""

import os
import shutil
import sqlite3
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath

from tekne.config.files import GENERATED_FOLDERS
from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.store.daemons import stop_search_servers
from tekne.store.database import BUSY_SECONDS, Database
from tekne.store.locks import is_locked

MARKER = "tekne-backup-1"
"""An empty entry that says what the file is, and in which format."""
SET_ASIDE = "before-restore"

# These can be made again, or would do harm if old: the gateway's queue would answer its messages a second time.
_NOT_SAVED = ("cache", "logs", "locks", "models", "checkpoints", "sandboxes", "gateway", "profiles", SET_ASIDE)


def write_backup(home: Home, target: Path) -> int:
    """Returns the number of files. The default profile's backup holds the other profiles too."""
    with tempfile.TemporaryDirectory(prefix=".tekne-", dir=target.parent) as scratch:
        draft = Path(scratch, "backup.zip")
        draft.touch(mode=0o600)
        skipped = {Path(scratch).resolve(), target.resolve()}
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False) as archive:
            for each in _homes(home):
                for path in (path for entry in _saved_entries(each) for path in _files(entry, skipped)):
                    source = _snapshot(path, Path(scratch, "snapshot.db")) if path == each.database else path
                    archive.write(source, path.relative_to(home.path))
            archive.writestr(MARKER, "")
            count = len(archive.namelist()) - 1
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    return count


def is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return MARKER in archive.namelist()
    except zipfile.BadZipFile:
        return False


def restore(home: Home, backup: Path) -> Path | None:
    """Returns the folder that holds what it replaced. Nothing is touched until all of it is unpacked and checked."""
    home.create()
    aside = home.path / SET_ASIDE / f"{time.strftime('%Y%m%d_%H%M%S')}_{os.getpid()}"
    with tempfile.TemporaryDirectory(prefix=".tekne-", dir=home.path) as scratch:
        unpacked = Home(Path(scratch))
        _unpack(backup, unpacked)
        if home != home.root and len(_homes(unpacked)) > 1:
            raise TekneError("This backup holds several profiles.", "Restore it with `tekne -p default restore`.")
        moves: list[tuple[Path, Path]] = []
        for new in _homes(unpacked):
            place = new.path.relative_to(unpacked.path)
            old = Home(home.path / place)
            require_unused(old)
            moves += ((path, aside / place / path.name) for path in _saved_entries(old, with_logs=True))
            moves += ((path, old.path / path.name) for path in _saved_entries(new))
        _move_all(moves)
    return aside if aside.exists() else None


def require_unused(home: Home) -> None:
    stop_search_servers(home.locks)
    if any(map(is_locked, home.locks.rglob("*.lock"))) or _is_open(home.database):
        fix = "Close its chats and stop its gateway and dashboard, then try again."
        raise TekneError(f"Another Tekne process is using {home.path}.", fix)


def _is_open(database: Path) -> bool:
    if not database.exists():
        return False
    with closing(sqlite3.connect(database, timeout=0, isolation_level=None)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.DatabaseError as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def _homes(home: Home) -> list[Home]:
    return [home, *(Home(path) for path in sorted(home.path.glob("profiles/*")) if path.is_dir())]


def _saved_entries(home: Home, *, with_logs: bool = False) -> list[Path]:
    """`with_logs` adds the database's write-ahead log, which must go wherever the database goes."""
    left = (MARKER, ".tekne-", ".state.db.lock", *(() if with_logs else ("state.db-",)))
    return [
        path for path in sorted(home.path.glob("*")) if path.name not in _NOT_SAVED and not path.name.startswith(left)
    ]


def _files(path: Path, skipped: set[Path]) -> Iterator[Path]:
    """Links are followed, since people link their settings and skills to folders that a new machine lacks."""
    real = Path(os.path.realpath(path))
    if real in skipped or path.name in GENERATED_FOLDERS or path.name.startswith(".tekne-"):
        return
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            yield from _files(child, skipped | {real})


def _snapshot(database: Path, copy: Path) -> Path:
    """Through SQLite, which gives one moment's state however many processes are writing."""
    copy.unlink(missing_ok=True)
    copy.touch(mode=0o600)
    with closing(sqlite3.connect(database, timeout=BUSY_SECONDS)) as live, closing(sqlite3.connect(copy)) as saved:
        live.backup(saved)
    return copy


def _unpack(backup: Path, home: Home) -> None:
    try:
        with zipfile.ZipFile(backup) as archive:
            if MARKER not in archive.namelist():
                fix = "For a Hermes backup, unzip it and run `tekne import hermes FOLDER`."
                raise TekneError(f"{backup} is not a backup that this Tekne can read.", fix)
            if (size := sum(entry.file_size for entry in archive.infolist())) > shutil.disk_usage(home.path).free:
                raise TekneError(f"The disk has no room for the backup's {size:,} bytes.", "Free some space.")
            for entry in archive.infolist():
                if (name := PurePosixPath(entry.filename)).is_absolute() or ".." in name.parts:
                    raise zipfile.BadZipFile(f"{entry.filename} lies outside the home")
                is_program = entry.is_dir() or entry.external_attr >> 16 & 0o100
                Path(archive.extract(entry, home.path)).chmod(0o700 if is_program else 0o600)
        for each in _homes(home):
            if each.database.exists():
                with closing(Database(each.database)) as database:
                    if (verdict := database.value("PRAGMA quick_check")) != "ok":
                        raise zipfile.BadZipFile(verdict)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise TekneError(
            f"{backup} is damaged or no zip file ({error}).", "Nothing was changed. Try another."
        ) from None


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All of them or none."""
    done: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            done.append((source.rename(target), source))
    except BaseException:
        for target, source in reversed(done):
            target.rename(source)
        raise
