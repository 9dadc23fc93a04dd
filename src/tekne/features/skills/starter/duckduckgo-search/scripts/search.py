# /// script
# dependencies = ["ddgs>=9.16"]
# ///
"""Search the web, or read one page."""

import argparse
import sys

from ddgs import DDGS
from ddgs.exceptions import DDGSException

PAGE_CHARACTERS = 20_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    wanted = parser.add_mutually_exclusive_group(required=True)
    wanted.add_argument("words", nargs="?")
    wanted.add_argument("--read", metavar="ADDRESS")
    parser.add_argument("--max", type=int, default=8)
    parser.add_argument("--news", action="store_true")
    parser.add_argument("--within", choices=list("dwmy"))
    parser.add_argument("--region", default="us-en")
    parser.add_argument("--engine", default="duckduckgo")
    options = parser.parse_args()
    web = DDGS(timeout=15)
    if options.read:
        print(web.extract(options.read)["content"][:PAGE_CHARACTERS])
        return
    search = web.news if options.news else web.text
    narrowing = {"region": options.region, "timelimit": options.within, "backend": options.engine}
    for result in search(options.words, max_results=options.max, **narrowing):
        print(result["title"], result.get("href") or result["url"], result["body"], "", sep="\n")


if __name__ == "__main__":
    try:
        main()
    except DDGSException as error:
        sys.exit(f"Nothing came back: {error}")
