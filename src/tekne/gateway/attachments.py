"""Files on their way in from a chat, and out to one."""

import hashlib
import mimetypes
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from tekne.config.media import as_image
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Image
from tekne.gateway.payloads import File
from tekne.people.rights import Rights
from tekne.runtime.app import App
from tekne.runtime.backends import backend_name, sandbox_hides
from tekne.safety.shell_rules import is_protected

MAX_OUTGOING_BYTES = 50_000_000
_MAKE_MEDIA = ("image_gen", "tts", "browser")
# On a line of its own a path may hold spaces. Within a sentence it ends at the first.
_ROOT = r"(?:/|~[/\\]|[A-Za-z]:[/\\])"
_MEDIA = re.compile(
    rf"""^[ \t*`-]*MEDIA:[ \t]*[`"'<]?({_ROOT}[^\n]*?)[`"'>* \t]*$|`?MEDIA:({_ROOT}[^\s`]*[^\s`.,;:)。，])`?""",
    re.MULTILINE,
)


def save(files: Sequence[File], folder: Path) -> tuple[list[Path], tuple[Image, ...]]:
    """Write them where tools can read them. Images are also returned, for the model to see."""
    paths, images = [], []
    for file in files:
        name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", file.name)[-60:].rstrip(". ")
        paths.append(folder / f"{hashlib.sha256(file.data).hexdigest()[:8]}-{name}")
        folder.mkdir(parents=True, exist_ok=True)
        paths[-1].write_bytes(file.data)
        try:
            images.append(as_image(file.data, name))
        except TekneError:
            continue
    return paths, tuple(images)


def extract(app: App, reply: str, toolsets: Collection[str], rights: Rights) -> tuple[str, tuple[File, ...]]:
    """The reply without its `MEDIA:` lines, and the files that they name. One that cannot be sent says why.

    `toolsets` and `rights` are those of its writer, who must not get at a file this way that its tools could not read.
    """
    files: dict[Path, File] = {}

    def attach(match: re.Match[str]) -> str:
        written = match[1] or match[2]
        try:
            path = Path(written).expanduser().resolve()
            if path not in files:
                room = MAX_OUTGOING_BYTES - sum(len(each.data) for each in files.values())
                files[path] = File(path.name, _read(app, path, room, toolsets, rights))
        except (TekneError, OSError, ValueError) as error:
            return f"(`{written}` was not sent: {error})"
        return "" if match[1] else f"`{path.name}`"

    return _MEDIA.sub(attach, reply).strip(), tuple(files.values())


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


def _read(app: App, path: Path, room: int, toolsets: Collection[str], rights: Rights) -> bytes:
    if not _may_leave(app, path, toolsets, rights):
        raise TekneError("it is private.")
    if not path.is_file() or not (size := path.stat().st_size):
        raise TekneError("there is no such file, or it is empty.")
    if size > room:
        raise TekneError(f"a reply may carry {MAX_OUTGOING_BYTES // 1_000_000} MB of files.")
    data = path.read_bytes()
    if app.secrets.holds_secret(data.decode(errors="ignore")):
        raise TekneError("it holds one of your secrets.")
    return data
