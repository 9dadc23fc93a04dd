# /// script
# dependencies = []
# ///
"""Search arXiv, and save papers."""

import argparse
import re
import sys
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen
from xml.etree import ElementTree

ATOM = {"": "http://www.w3.org/2005/Atom"}
PAUSE_SECONDS = 3


def fetch(address: str) -> bytes:
    with urlopen(address, timeout=60) as response:
        return bytes(response.read())


def field(entry: ElementTree.Element, name: str) -> str:
    return " ".join(entry.findtext(name, "", ATOM).split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    wanted = parser.add_mutually_exclusive_group(required=True)
    wanted.add_argument("query", nargs="?", default="")
    wanted.add_argument("--id", default="", help="one id, or several with commas between")
    parser.add_argument("--max", type=int, default=5)
    parser.add_argument("--start", type=int, default=0)
    parser.add_argument("--newest", action="store_true")
    parser.add_argument("--save", type=Path, metavar="FOLDER")
    parser.add_argument("--server", default="https://export.arxiv.org")
    options = parser.parse_args()
    query = options.query if ":" in options.query else " AND ".join(f"all:{word}" for word in options.query.split())
    parameters = {"search_query": query, "id_list": options.id, "start": options.start, "max_results": options.max}
    parameters["sortBy"] = "submittedDate" if options.newest else "relevance"
    feed = ElementTree.fromstring(fetch(f"{options.server}/api/query?{urlencode(parameters)}"))
    entries = feed.findall("entry", ATOM)
    for entry in entries:
        link = field(entry, "id")
        if "/abs/" not in link:  # An error comes as an entry.
            sys.exit(f"arXiv refused: {field(entry, 'summary')}")
        authors = ", ".join(field(author, "name") for author in entry.findall("author", ATOM)[:6])
        print(field(entry, "title"), f"{authors} ({field(entry, 'published')[:10]})", link, sep="\n")
        print(field(entry, "summary"), end="\n\n")
        if options.save:
            time.sleep(PAUSE_SECONDS)
            paper = link.partition("/abs/")[2]
            options.save.mkdir(parents=True, exist_ok=True)
            path = options.save / (re.sub(r"[^\w.-]", "_", paper) + ".pdf")
            path.write_bytes(fetch(f"{options.server}/pdf/{paper}"))
            print(f"Saved {path}\n")
    if not entries:
        print("No papers match. Try fewer or other words.")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ElementTree.ParseError) as error:
        sys.exit(f"It failed: {error}. Wait a minute before trying again.")
