"""A download as Markdown."""

from pathlib import PurePosixPath
from urllib.parse import urlsplit

import trafilatura
from w3lib.encoding import html_to_unicode

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.net.fetch import Download
from tekne.tools.documents import formats as documents

MAX_TAGS = 60_000

_OFFICE = {"wordprocessingml.document": ".docx", "presentationml.presentation": ".pptx", "spreadsheetml.sheet": ".xlsx"}


def markdown_of(page: Download) -> str:
    """This is slow, so call it in a thread."""
    data, kind = page.data, page.media_type
    if data.startswith(b"%PDF"):
        return documents.text_of(data, ".pdf")
    suffix = _OFFICE.get(kind.partition("officedocument.")[2]) or PurePosixPath(urlsplit(page.url).path).suffix.lower()
    if data.startswith(b"PK") and suffix in documents.SUFFIXES:
        return documents.text_of(data, suffix)
    _, text = html_to_unicode(f"charset={page.charset}", data, url=page.url)
    if kind.startswith(("image/", "audio/", "video/")) or "\0" in text[:4000]:
        fix = "Look at it with vision_analyze." if kind.startswith("image/") else "Download it with the terminal."
        raise TekneError(f"It is not text, but {kind or 'a binary file'}.", fix)
    if "html" in kind or (not kind and "<html" in text[:2000].lower()):
        return _article(text, page.url)
    return text.strip()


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
