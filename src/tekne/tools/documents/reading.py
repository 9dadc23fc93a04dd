"""What `read_file` gives for a file that is not text."""

import io
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple

from tekne.config.media import read_image
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Image
from tekne.tools.documents.formats import WORKBOOKS, PageImage, format_of, lines_of, sheets_of
from tekne.tools.documents.sheets import workbook_page
from tekne.tools.pages import numbered_page

MAX_PAGE_IMAGES = 5

_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_OTHER_IMAGES = (".bmp", ".tif", ".tiff", ".ico")


class Selection(Struct, frozen=True):
    offset: int
    limit: int
    room: int
    range: str
    formulas: bool


class Excerpt(Struct, frozen=True):
    text: str
    images: tuple[Image, ...] = ()


def read(path: Path, wanted: Selection) -> Excerpt | None:
    """None if it is no document or image."""
    offset, limit, room, part, formulas = astuple(wanted)
    if path.suffix.lower() in _IMAGES:
        return Excerpt(f"[{path.name} is to be read from its image.]", (read_image(path),))
    if path.suffix.lower() in _OTHER_IMAGES:
        return _frames(path, _pages(part))
    with path.open("rb") as file:
        if not (suffix := format_of(path.name, file.read(4))):
            return None
        if suffix in WORKBOOKS:
            with sheets_of(file, suffix) as sheets:
                return Excerpt(workbook_page(sheets, part, offset, limit=limit, room=room, formulas=formulas))
        lines = lines_of(file, suffix, pages=_pages(part)) if suffix == ".pdf" else lines_of(file, suffix)
        scans = {at: each.number for at, each in enumerate(lines, 1) if isinstance(each, PageImage) and at >= offset}
        if len(scans) > MAX_PAGE_IMAGES:
            limit = min(limit, list(scans)[MAX_PAGE_IMAGES - 1] - offset + 1)
        page = numbered_page(io.StringIO("\n".join(lines), newline="\n"), offset, limit, room)
        if not (shown := [number for at, number in scans.items() if at < offset + page.count]):
            return Excerpt(page.text)
        from tekne.tools.documents.pdf import images

        return Excerpt(page.text, tuple(images(file, shown)))


def _pages(text: str) -> range | None:
    if not text:
        return None
    if not (found := re.fullmatch(r"\s*([1-9]\d{0,5})(?:\s*[-:]\s*(\d{1,6}))?\s*", text)):
        raise TekneError(f"`{text[:40]}` is no range of pages.", 'Give one such as "3" or "2-5".')
    return range(int(found[1]), max(int(found[1]), int(found[2] or 0)) + 1)


def _frames(path: Path, pages: range | None) -> Excerpt:
    """No vendor takes these formats, and a scanner or a fax puts many pages in one TIFF."""
    from PIL import Image as Pillow

    frames = []
    with Pillow.open(path, formats=("BMP", "TIFF", "ICO")) as opened:
        count = getattr(opened, "n_frames", 1)
        numbers = [each for each in range(1, count + 1) if not pages or each in pages][:MAX_PAGE_IMAGES]
        for number in numbers:
            opened.seek(number - 1)
            opened.convert("RGB").save(saved := io.BytesIO(), "PNG", compress_level=1)
            frames.append(Image("image/png", saved.getvalue()))
    return Excerpt(f"[Of {count}, pages {numbers} are to be read from their images.]", tuple(frames))
