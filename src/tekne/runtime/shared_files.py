"""Files on their way in from a chat, and out to one."""

import hashlib
import mimetypes
import re
from collections.abc import Callable, Collection
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.people.rights import Rights
from tekne.runtime.app import App
from tekne.runtime.backends import backend_name, sandbox_hides
from tekne.safety.shell_rules import is_protected

MAX_INCOMING_BYTES = 20_000_000
MAX_OUTGOING_BYTES = 50_000_000
HOW_TO_SEND = "To send a file, put MEDIA:<absolute path> on a line of your reply."

_MAKE_MEDIA = ("image_gen", "tts", "browser")
# On a line of its own a path may hold spaces. Within a sentence it ends at the first.
_ROOT = r"(?:/|~[/\\]|[A-Za-z]:[/\\])"
_MEDIA = re.compile(
    rf"""^[ \t*`-]*MEDIA:[ \t]*[`"'<]?({_ROOT}[^\n]*?)[`"'>* \t]*$|`?MEDIA:({_ROOT}[^\s`]*[^\s`.,;:)。，])`?""",
    re.MULTILINE,
)


def receive(app: App, name: str, data: bytes) -> Path:
    """Write it where tools can read it. A sandbox can see `media`, and not the rest of the cache."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name)[-60:].rstrip(". ")
    path = app.home.cache / "media" / "received" / f"{hashlib.sha256(data).hexdigest()[:8]}-{name}"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def without_files(reply: str, take: Callable[[Path], object]) -> str:
    """The reply less its `MEDIA:` lines, whose paths go to `take`. Where that raises, the reply says why."""

    def attach(match: re.Match[str]) -> str:
        written = match[1] or match[2]
        try:
            take(path := Path(written).expanduser().resolve())
        except (TekneError, OSError, ValueError) as error:
            return f"(`{written}` was not sent: {error})"
        return "" if match[1] else f"`{path.name}`"

    return _MEDIA.sub(attach, reply).strip()


def read_to_send(app: App, path: Path, toolsets: Collection[str], rights: Rights, sent: int = 0) -> bytes:
    """`toolsets` and `rights` are the writer's, who must not get at a file this way that its tools could not read."""
    if not _may_leave(app, path, toolsets, rights):
        raise TekneError("it is private.")
    if not path.is_file() or not (size := path.stat().st_size):
        raise TekneError("there is no such file, or it is empty.")
    if sent + size > MAX_OUTGOING_BYTES:
        raise TekneError(f"a reply may carry {MAX_OUTGOING_BYTES // 1_000_000} MB of files.")
    data = path.read_bytes()
    if app.secrets.holds_secret(data.decode(errors="ignore")):
        raise TekneError("it holds one of your secrets.")
    return data


def _may_leave(app: App, path: Path, toolsets: Collection[str], rights: Rights) -> bool:
    mcp = (name for name in toolsets if name.startswith("mcp-"))
    is_media = (mimetypes.guess_type(path)[0] or "").startswith(("image/", "audio/", "video/"))
    if is_media and path.is_relative_to(app.home.cache.resolve()) and rights.has(*_MAKE_MEDIA, *mcp):
        return True  # Where tools put the images and speech that they make.
    has_files = any(name in toolsets and rights.has(name) for name in ("file", "terminal"))
    reads_files = has_files and backend_name(app, "") in ("local", "sandbox")
    is_in_home = path.is_relative_to(app.home.root.path.resolve())
    is_shared = any(path.is_relative_to((app.home.path / name).resolve()) for name in ("cache", "workspace"))
    is_hidden = backend_name(app, "") == "sandbox" and sandbox_hides(app, path)
    return reads_files and (is_shared or not (is_in_home or is_hidden or is_protected(str(path))))
