"""What a person would see before starting: the folder's files, and the top of those that the request names.

A small model guesses at whatever it has not been shown.
"""

import asyncio
import re
from itertools import islice
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Attachment
from tekne.execution.shell import Shell
from tekne.execution.walk import NEVER_ENTERED
from tekne.features.compact.changes import quoted
from tekne.tools.toolbox import Toolbox

KIND = "files"
NAMED, SHOWN = "named", "shown"
"""The attachment's name when the request names something that is there, and when all of that is in the attachment."""
MAX_LISTED_BYTES = 240
MAX_LISTED_INSIDE = 4
MAX_DEPTH = 2
MAX_OPENED = 2
MAX_SHOWN_BYTES = 160


async def glance(request: str, shell: Shell, toolbox: Toolbox) -> Attachment | None:
    try:
        names = [name for name in sorted(await shell.disk.names(shell.cwd)) if name not in NEVER_ENTERED]
    except (TekneError, OSError):
        return None
    named = [name for name in names if _is_named(name, request)]
    # "my todo list" may well mean todo.txt.
    named = named or [name for name in names if Path(name).suffix and _is_named(Path(name).stem, request, least=4)][:1]
    others = [name for name in names if name not in named and not name.startswith(".")]
    entries = await asyncio.gather(*(_entry(name, shell) for name in islice([*named, *others], 20)))
    listed, room = [], MAX_LISTED_BYTES
    for entry in entries:
        if (room := room - len(entry.encode(errors="replace")) - 2) >= 0:
            listed.append(entry)
    more = f" and {left:,} more" if (left := len(named) + len(others) - len(listed)) else ""
    lines, untrusted = [f"Files: {', '.join(listed) or 'none'}{more}"], False
    whole = 0
    for name in named[:MAX_OPENED] if "read_file" in toolbox.tools else ():
        # Through the toolbox, so that rights, walls, masks and the injection scan all apply.
        result = await toolbox.call("read_file", {"path": name, "limit": 12})
        untrusted |= result.untrusted
        if not result.is_error:
            top = _top(result.text)
            lines.append(f"{quoted(name)} {top}{_columns(name, top)}")
            whole += top.startswith("has:")
    text = "\n".join(lines).encode(errors="replace").decode()
    return Attachment(KIND, "" if not named else SHOWN if whole == len(named) else NAMED, text, untrusted)


def _is_named(name: str, request: str, least: int = 2) -> bool:
    # Korean and Chinese put no space after a name.
    return len(name.encode()) >= least and bool(
        re.search(rf"(?i)(?<![a-z0-9_.-]){re.escape(name)}(?![a-z0-9_-]|\.[a-z0-9])", request)
    )


async def _entry(name: str, shell: Shell, depth: int = 1) -> str:
    """A folder of a few files is shown as those."""
    if Path(name).suffix or await shell.disk.kind(shell.cwd / name) != "folder":
        return quoted(name)
    try:
        inside = sorted(await shell.disk.names(shell.cwd / name))
    except (TekneError, OSError):
        inside = []
    if depth > MAX_DEPTH or not 0 < len(inside) <= MAX_LISTED_INSIDE:
        return quoted(f"{name}/")
    return ", ".join([await _entry(f"{name}/{each}", shell, depth + 1) for each in inside])


def _columns(name: str, top: str) -> str:
    """Numbered as awk numbers them."""
    header = top.split("\n")[1:2] if name.lower().endswith(".csv") else []
    return "".join(f"\n({', '.join(f'${n} is {c}' for n, c in enumerate(each.split(','), 1))})" for each in header)


def _top(page: str) -> str:
    lines = re.findall(r"(?m)^\d+\|(.*)", page)
    if not lines:
        return "is empty."
    whole = "\n".join(lines)
    if len(whole.encode()) <= MAX_SHOWN_BYTES and len(lines) == page.count("\n") + 1:
        return f"has:\n{whole}"
    start = "\n".join(lines[:2]).encode()[:MAX_SHOWN_BYTES].decode(errors="ignore")
    return f"starts:\n{start}\n…"
