"""The files of the place where commands run, for the tools that read and change them."""

import asyncio
import shutil
import stat
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Literal, Protocol, cast

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.execution.backends import Backend
from tekne.execution.overwrite import overwrite

Kind = Literal["file", "folder", "other", "missing"]

MAX_FETCHED_BYTES = 100_000_000
MAX_NAMES = 2000

HOME_EXPANDED = 'at() { case $1 in "~" | "~/"*) p=$HOME${1#"~"} ;; *) p=$1 ;; esac; }; at "$1"; '
"""Starts a script that takes a path. `at` puts a path in `$p`."""
# As `overwrite` does: through a link, and by a rename wherever a new file can have the old one's owner and names.
_OVERWRITE = """
set -e; if [ -L "$p" ]; then p=$(readlink -f "$p"); fi
mkdir -p "${p%/*}/"; draft=${p%/*}/.tekne-$$.tmp; trap 'rm -f "$draft" 2>/dev/null || :' EXIT
about() { ls -ldn "$1" | { read -r mode links user group rest; echo "$links $user $group"; }; }
fill() {
    locked=; [ -w "$1" ] || [ ! -e "$1" ] || { chmod u+w "$1"; locked=1; }
    cat >"$1"; [ -z "$locked" ] || chmod u-w "$1"
}
if [ ! -f "$p" ] || { cp -p "$p" "$draft" 2>/dev/null && [ "$(about "$p")" = "$(about "$draft")" ]; }; then
    fill "$draft"; [ $(wc -c <"$draft") = "$2" ]; [ -z "$3" ] || chmod "$3" "$draft"; mv -f "$draft" "$p"
else
    rm -f "$draft" 2>/dev/null || :; draft=$(mktemp "${TMPDIR:-/tmp}/tekne.XXXXXX")
    cat >"$draft"; [ $(wc -c <"$draft") = "$2" ]; fill "$p" <"$draft"; [ -z "$3" ] || chmod "$3" "$p"
fi
"""

BeforeChange = Callable[[Path], Awaitable[None]]
"""Is told of each path before it is written, moved or removed."""


async def unwatched(path: Path) -> None:
    pass


class Disk(Protocol):
    async def kind(self, path: Path) -> Kind: ...

    async def mode(self, path: Path) -> int:
        """A file's permission bits."""

    async def names(self, folder: Path) -> list[str]:
        """Some of what it holds, to suggest in place of a wrong name."""

    def fetched(self, path: Path) -> AbstractAsyncContextManager[Path]:
        """A file on this machine with the same content, for reading only."""

    async def write(self, path: Path, data: bytes) -> None: ...

    async def move(self, path: Path, to: Path) -> None: ...

    async def remove(self, path: Path) -> None: ...


class LocalDisk(Struct, frozen=True):
    before_change: BeforeChange = unwatched

    async def kind(self, path: Path) -> Kind:
        return "file" if path.is_file() else "folder" if path.is_dir() else "other" if path.exists() else "missing"

    async def mode(self, path: Path) -> int:
        return stat.S_IMODE(path.stat().st_mode)

    async def names(self, folder: Path) -> list[str]:
        return [each.name for each in islice(folder.glob("*"), MAX_NAMES)]

    def fetched(self, path: Path) -> AbstractAsyncContextManager[Path]:
        return nullcontext(path)

    async def write(self, path: Path, data: bytes) -> None:
        await self.before_change(path)
        await asyncio.to_thread(overwrite, path, data)

    async def move(self, path: Path, to: Path) -> None:
        await self.before_change(path)
        await self.before_change(to)
        to.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, to)

    async def remove(self, path: Path) -> None:
        await self.before_change(path)
        path.unlink()


class BackendDisk(Struct, frozen=True):
    """Each step is a command run by the backend, so a sandbox holds the file tools just as it holds the terminal."""

    backend: Backend
    before_change: BeforeChange = unwatched

    async def kind(self, path: Path) -> Kind:
        script = (
            'for test in f:file d:folder e:other; do [ -${test%:*} "$p" ] && exec echo ${test#*:}; done; echo missing'
        )
        return cast(Kind, (await self._sh(script, path)).split()[-1])

    async def mode(self, path: Path) -> int:
        # GNU's options, then BSD's.
        return int((await self._sh('stat -L -c %a "$p" 2>/dev/null || stat -L -f %Lp "$p"', path)).split()[-1], 8)

    async def names(self, folder: Path) -> list[str]:
        return (await self._sh(f'ls -A "$p" | head -n {MAX_NAMES}', folder)).splitlines()

    @asynccontextmanager
    async def fetched(self, path: Path) -> AsyncIterator[Path]:
        with tempfile.TemporaryDirectory(prefix="tekne-") as folder:
            copy = Path(folder, path.name)
            with copy.open("wb") as file:
                script = f'{HOME_EXPANDED}head -c {MAX_FETCHED_BYTES + 1} "$p"'
                await self.backend.sh(script, path.as_posix(), out=lambda data: file.writelines([data]))
            if copy.stat().st_size > MAX_FETCHED_BYTES:
                raise TekneError(f"{path} is over {MAX_FETCHED_BYTES:,} bytes.", "Read parts of it with the terminal.")
            yield copy

    async def write(self, path: Path, data: bytes, mode: int | None = None) -> None:
        await self.before_change(path)
        arguments = (path.as_posix(), str(len(data)), "" if mode is None else f"{mode:o}")
        await self.backend.sh(HOME_EXPANDED + _OVERWRITE, *arguments, given=data)

    async def move(self, path: Path, to: Path) -> None:
        await self.before_change(path)
        await self.before_change(to)
        await self._sh('from=$p; at "$2"; mkdir -p "${p%/*}/" && mv "$from" "$p"', path, to)

    async def remove(self, path: Path) -> None:
        await self.before_change(path)
        await self._sh('rm -f "$p"', path)

    async def _sh(self, script: str, *paths: Path) -> str:
        printed = await self.backend.sh(HOME_EXPANDED + script, *(path.as_posix() for path in paths))
        return printed.decode(errors="replace")
