# /// script
# dependencies = []
# ///
"""Report a wiki's broken links, pages that the index lacks, and sources that no page cites."""

import argparse
import re
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path


def key(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold().rpartition("/")[2].removesuffix(".md")


def links_in(path: Path) -> set[str]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    return {key(target) for target in re.findall(r"\[\[([^\]|#\n]+)", re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text))}


def faults(wiki: Path) -> Iterator[str]:
    index, pages = wiki / "index.md", sorted(wiki.glob("pages/**/*.md"))
    if not index.is_file():
        yield f"There is no {index}."
        return
    sources = sorted(path for path in wiki.glob("sources/**/[!.]*") if path.is_file())
    known = {key(name) for path in (index, *pages, *sources) for name in (path.name, path.stem)}
    links = {path: links_in(path) for path in (index, *pages)}
    for path, targets in links.items():
        yield from (f"{path}: [[{target}]] leads nowhere." for target in sorted(targets - known))
    yield from (f"{page} is not in the index." for page in pages if key(page.name) not in links[index])
    cited = {target for page in pages for target in links[page]}
    yield from (f"No page cites {each}." for each in sources if cited.isdisjoint({key(each.name), key(each.stem)}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wiki", type=Path)
    found = list(faults(parser.parse_args().wiki.expanduser()))
    print("\n".join(found) or "The wiki is in order.")
    sys.exit(bool(found))
