"""`search_files` where the files are a backend's: its own `git`, `find` and `grep` do the work."""

import io
import os
from pathlib import Path

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.execution.disk import HOME_EXPANDED, BackendDisk
from tekne.execution.walk import NEVER_ENTERED, fits
from tekne.tools.binary_files import BINARY_SUFFIXES, DOCUMENTS

MAX_LISTING_BYTES = 5_000_000
MAX_LINES = 10_000
MAX_UNDECODED_BYTES = 50_000_000

_PRUNED = " -o ".join(f"-name {name}" for name in NEVER_ENTERED)
_LIST = f"""cd "$p" || exit
{{ ! git check-ignore -q . && git ls-files -coz --exclude-standard || find . \\( {_PRUNED} \\) -prune -o -type f -print0
}} 2>/dev/null | head -c {MAX_LISTING_BYTES}"""
# Perl's syntax is the nearest to Python's, and only GNU grep has it.
_GREP = """cd "$p" || exit; export LC_ALL=C.UTF-8; most=$2; pattern=$3; shift 3
syntax=-E; echo | grep -qP '' 2>/dev/null && syntax=-P
grep $syntax -e "$pattern" </dev/null; [ $? = 1 ] || exit 2
xargs -0 grep -sHI $syntax "$@" -e "$pattern" -- | grep -v "^--$" | cut -c 1-400 | head -n "$most"
"""
# In a UTF-8 locale, `.*` matches every line but one that holds bytes of another encoding.
_UNDECODED = "xargs -0 grep -slaxv '.*' --"
_ALL = r"tr '\0' '\n'"
_PACK = f"""cd "$p" || exit; export LC_ALL=C.UTF-8
eval "$2" | while IFS= read -r file; do
    size=$(wc -c <"$file") && [ $size -le {MAX_UNDECODED_BYTES // 10} ] || continue
    printf '%s %s\\n' $size "$file"; head -c $size <"$file"
done | head -c {MAX_UNDECODED_BYTES}
"""


class RemoteSearch(Struct, frozen=True):
    disk: BackendDisk
    root: Path
    cwd: Path
    file_glob: str
    most: int

    async def names(self, glob: str = "*") -> list[str]:
        files = [self.root]
        if await self.disk.kind(self.root) == "folder":
            listing = await self.disk.backend.sh(HOME_EXPANDED + _LIST, self.root.as_posix())
            files = sorted({self.root / os.fsdecode(name) for name in listing.split(b"\0")[:-1]})
        fitting = (file for file in files if fits(file, self.root, glob) and fits(file, self.root, self.file_glob))
        return [(file.relative_to(self.cwd) if self.cwd in file.parents else file).as_posix() for file in fitting]

    async def lines(self, pattern: str, mode: str, context: int) -> tuple[list[str], list[tuple[str, bytes]], set[str]]:
        """What grep finds; the files that it cannot read, with their content; and the documents too large to fetch."""
        if not (names := await self.names()):
            return [], [], set()
        if names[0].startswith("~/"):
            home = (await self.disk.backend.sh('printf %s "$HOME"')).decode(errors="replace")
            names = [home + name[1:] for name in names]
        documents = [name for name in names if Path(name).suffix.lower() in DOCUMENTS]
        texts = [name for name in names if Path(name).suffix.lower() not in BINARY_SUFFIXES]
        fetched = await self._fetched(texts, _UNDECODED) | await self._fetched(documents, _ALL)
        names = sorted(set(names).difference(fetched, documents)) or ["/dev/null"]
        flags = {"files_only": ["-l"], "count": ["-c"]}.get(mode, ["-n", f"-C{context}"])
        most = len(names) if mode == "count" else min(self.most, MAX_LINES)
        arguments = (self.cwd.as_posix(), str(most), pattern, *flags)
        try:
            printed = await self.disk.backend.sh(HOME_EXPANDED + _GREP, *arguments, given=os.fsencode("\0".join(names)))
        except TekneError as error:
            raise TekneError(error.cause, 'Check the regex; or, to find files by name, pass target="files".') from None
        lines = printed.decode(errors="replace").replace("\r\n", "\n").split("\n")[:-1]
        if mode == "count":
            lines = [f"{name}: {count}" for name, _, count in (line.rpartition(":") for line in lines) if count != "0"]
        return lines, list(fetched.items()), set(documents).difference(fetched)

    async def _fetched(self, names: list[str], choosing: str) -> dict[str, bytes]:
        found = {}
        if names:
            script, given = HOME_EXPANDED + _PACK, os.fsencode("\0".join([*names, ""]))
            packed = io.BytesIO(await self.disk.backend.sh(script, self.cwd.as_posix(), choosing, given=given))
            while (header := packed.readline().split(maxsplit=1))[1:] and header[0].isdigit():
                found[os.fsdecode(header[1][:-1])] = packed.read(int(header[0]))
        return found
