"""A download as Markdown."""

import codecs
import re
from contextlib import suppress
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import trafilatura
from trafilatura.utils import decode_file

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.net.fetch import Download
from tekne.tools import documents

MAX_TAGS = 60_000

_DECLARED = re.compile(rb"(?i)<meta[^>]{,200}charset\s*=\s*[\"']?([\w-]+)")
_OFFICE = {"wordprocessingml.document": ".docx", "presentationml.presentation": ".pptx", "spreadsheetml.sheet": ".xlsx"}
# Browsers read these labels as the wider encodings, so pages rely on that.
_WIDER = {
    **dict.fromkeys(("euc-kr", "ks_c_5601-1987"), "cp949"),
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    **dict.fromkeys(("shift_jis", "x-sjis"), "cp932"),
    "big5": "cp950",
    "iso-8859-1": "cp1252",
}


def markdown_of(page: Download) -> str:
    """This is slow, so call it in a thread."""
    data, kind = page.data, page.media_type
    if data.startswith(b"%PDF"):
        return documents.text_of(data, ".pdf")
    suffix = _OFFICE.get(kind.partition("officedocument.")[2]) or PurePosixPath(urlsplit(page.url).path).suffix.lower()
    if data.startswith(b"PK") and suffix in documents.SUFFIXES:
        return documents.text_of(data, suffix)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    if kind.startswith(("image/", "audio/", "video/")) or b"\0" in data[:4000]:
        fix = "Look at it with vision_analyze." if kind.startswith("image/") else "Download it with the terminal."
        raise TekneError(f"It is not text, but {kind or 'a binary file'}.", fix)
    if "html" in kind or (not kind and b"<html" in data[:2000].lower()):
        return _article(_text(data, page.charset), page.url)
    return _text(data, page.charset).strip()


def _article(html: str, url: str) -> str:
    # The time that extraction takes goes by the number of tags, and a thread cannot be stopped.
    *kept, rest = html.split("<", MAX_TAGS)
    html, note = (
        ("<".join(kept), f"\n\n[The page goes on past the limit of {MAX_TAGS:,} tags.]") if "<" in rest else (html, "")
    )
    tree = trafilatura.load_html(html if "<html" in html[:5000].lower() else f"<html><body>{html}</body></html>")
    empty = TekneError("The page has no text, or needs JavaScript to show it.", "Open it with browser_navigate.")
    if tree is None:
        raise empty
    title = one_line(tree.findtext(".//title") or "", 200)
    tree.make_links_absolute(url, handle_failures="discard")
    links = {" ".join(each.text_content().split()): each.get("href", "") for each in tree.iter("a")}
    if not (text := trafilatura.extract(tree, url, output_format="markdown", include_links=True, favor_recall=True)):
        raise empty
    # Of a page that is only a list of links, the library keeps just their words.
    text = "\n".join(f"[{line}]({links[line]})" if line and links.get(line) else line for line in text.split("\n"))
    return (f"# {title}\n\n{text}" if title and not text.startswith("# ") else text) + note


def _text(data: bytes, charset: str) -> str:
    with suppress(UnicodeDecodeError):  # Text that is valid UTF-8 almost never is anything else, whatever its label.
        return data.decode("utf-8-sig")
    declared = _DECLARED.search(data[:4000])
    for label in (declared[1].decode().lower() if declared else "", charset.lower()):
        with suppress(LookupError, ValueError):
            return data.decode(_WIDER.get(label, label), errors="replace")
    return decode_file(data)
