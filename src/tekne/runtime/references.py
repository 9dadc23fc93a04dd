"""Attaching the files, folders and images that a message names with `@`."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice
from tekne.contracts.extension import Request
from tekne.contracts.messages import ATTACHED_FILE, INJECTION_WARNING, Attachment
from tekne.contracts.text import cut_middle
from tekne.runtime.scope import Scope

MAX_REFERENCES = 20
MAX_LISTED = 200

_REFERENCE = re.compile(r"""(?<![^\s(\[（，。：])@(file:|folder:)?(?:"([^"\n]+)"|`([^`\n]+)`|([^\s"`]+))""")
_DRAGGED = re.compile(r"""\s*(?:(['"])((?:[A-Za-z]:\\|/).+?)\1|([A-Za-z]:\\\S+|/(?:\\ |\S)+))""")
_LINES = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?")
_GOES_ON = "[^A-Za-z0-9_./~-]|[./]$"
"""Where a name may end, with punctuation, a Korean particle or more Chinese after it."""


def reference_to(path: str) -> str:
    return f'@"{path}"' if re.search(r"\s", path) else f"@{path}"


async def with_references(scope: Scope, request: Request, typed: str) -> Request:
    """`typed` is the part of it that the user wrote. The tools do the reading, so their rights and masks hold."""
    named = [("".join(each.groups("")[1:]), bool(each[1] or not each[4])) for each in _REFERENCE.finditer(typed)]
    if dragged := _DRAGGED.match(typed):
        named.insert(0, (dragged[2] or dragged[3].replace("\\ ", " "), False))
    if len(named := list(dict.fromkeys(named))) > MAX_REFERENCES:
        scope.emit(Notice(f"Only the first {MAX_REFERENCES} of the files that you named are attached.", "warning"))
    room = scope.model.info.budget(0.4, 400_000) // max(1, len(named[:MAX_REFERENCES]))
    for written, is_meant in named[:MAX_REFERENCES]:
        if not (found := await _call_for(scope, written)):
            if is_meant or (re.search(r"/|\.\w", written) and not written.startswith("/")):
                scope.emit(Notice(f"There is no {written}, so it is not attached.", "warning"))
            continue
        result = await scope.toolbox.call(*found)
        if result.is_error:
            scope.emit(Notice(f"{written} is not attached. {result.text.removeprefix('Error: ')}", "warning"))
            continue
        name = str(found[1]["path"])
        text = f"[Attached by the user: {name}]\n{cut_middle(result.text, room)}"
        added = [*result.attachments, Attachment(ATTACHED_FILE, name, text, result.untrusted)]
        added += [Attachment(INJECTION_WARNING, "", "", untrusted=True)] * result.suspicious
        request = replace(request, attachments=(*request.attachments, *added), images=(*request.images, *result.images))
    return request


async def _call_for(scope: Scope, written: str) -> tuple[str, dict[str, object]] | None:
    shell = scope.workspace.shell
    for name in _readings(written) if scope.rights.has("read_file") else ():
        lines = _LINES.fullmatch(name)
        with contextlib.suppress(OSError, ValueError, TekneError):
            path = shell.resolve(name := lines[1] if lines else name)
            if (kind := await shell.disk_holding(path).kind(path)) == "folder":
                return "search_files", {"path": name, "pattern": "*", "target": "files", "limit": MAX_LISTED}
            if kind == "file":
                first, last = (int(lines[2]), int(lines[3] or lines[2])) if lines else (1, 5000)
                return "read_file", {"path": name, "offset": first, "limit": max(1, last - first + 1)}
    return None


def _readings(written: str) -> Iterator[str]:
    """Longest first."""
    yield written
    ends = [each.start() for each in re.finditer(_GOES_ON, written[:300]) if each.start()]
    yield from (written[:end] for end in ends[::-1][:30] if not written[:end].endswith("/"))
