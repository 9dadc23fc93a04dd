# /// script
# dependencies = ["markdown-it-py>=3", "pymupdf>=1.26,<2"]
# ///
"""Turn a Markdown file into a PDF."""

import argparse
import io
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pymupdf
from markdown_it import MarkdownIt

MARGIN = 54
MOST_PAGES = 5000
STYLE = """
body { font-family: sans-serif; font-size: 10.5pt; line-height: 1.45 }
pre, code { font-family: monospace; font-size: 9pt }
pre { white-space: pre-wrap; margin-left: 10pt }
table { border-collapse: collapse }
th, td { border: 0.5pt solid #999; padding: 3pt 6pt }
blockquote { color: #555 }
"""


def convert(source: Path, output: Path, paper: str, css: str) -> None:
    mupdf: Any = pymupdf
    text = re.sub(r"(?s)\A---\n.*?\n---\n", "", source.read_text(encoding="utf-8-sig"))
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    for picture in map(unquote, re.findall(r'<img src="(?!data:)([^"]+)"', html)):
        if ".." in picture or not (source.parent / picture).is_file():
            print(f"Warning: the picture {picture} is not in {source.parent.absolute()}, so it is left out.")
    page = mupdf.paper_rect(paper)
    if page.is_empty:
        sys.exit(f"There is no paper size {paper}. Try a4, letter or a4-l.")

    def place(number: int, filled: object) -> tuple[Any, Any, None]:
        if number > MOST_PAGES:
            sys.exit("Something does not fit on a page. Make the largest table or picture smaller.")
        return page, mupdf.Rect(MARGIN, MARGIN, page.width - MARGIN, page.height - MARGIN), None

    story = mupdf.Story(html, user_css=STYLE + css, archive=str(source.absolute().parent))
    positions: list[Any] = []
    writer = mupdf.DocumentWriter(draft := io.BytesIO())
    story.write(writer, place, positionfn=positions.append)
    writer.close()
    # Markdown gives headings no anchors, so a link to one would have nowhere to go.
    outward = [each for each in positions if not (each.href or "").startswith("#")]
    document = mupdf.Story.add_pdf_links(draft, outward)
    document.subset_fonts()
    output.write_bytes(document.tobytes(garbage=3, deflate=True))
    print(f"Wrote {output}: {document.page_count} page(s).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--paper", default="a4")
    parser.add_argument("--css", type=Path)
    options = parser.parse_args()
    css = options.css.read_text(encoding="utf-8-sig") if options.css else ""
    convert(options.source, options.output, options.paper, css)


if __name__ == "__main__":
    try:
        main()
    except (OSError, UnicodeError) as error:
        sys.exit(f"It failed: {error}")
