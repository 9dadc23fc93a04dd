# /// script
# dependencies = ["feedparser>=6"]
# ///
"""List the recent entries of RSS and Atom feeds."""

import argparse
import calendar
import html
import re
import socket
import time
from pathlib import Path
from typing import Any

import feedparser


def entries_of(url: str) -> list[Any]:
    if not url.startswith(("http://", "https://")):
        raise ValueError("it is no URL")
    feed = feedparser.parse(url)
    named = [each.href for each in feed.feed.get("links", ()) if re.search("rss|atom", each.get("type", ""))]
    if not feed.version and named and named[0].startswith("http"):
        feed = feedparser.parse(named[0])
    if not feed.get("version"):
        raise ValueError(f"it is no feed, and names none (HTTP {feed.get('status', feed.get('bozo_exception'))})")
    return list(feed.entries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("urls", nargs="+")
    parser.add_argument("--days", type=float, default=7)
    parser.add_argument("--max", type=int, default=20, help="entries from each feed")
    parser.add_argument("--seen", type=Path, help="a file of the entries that have been listed")
    given = parser.parse_args()
    socket.setdefaulttimeout(30)
    seen = given.seen.read_text("utf-8").splitlines() if given.seen and given.seen.exists() else []
    for url in given.urls:
        try:
            entries = entries_of(url)
        except (OSError, ValueError, AttributeError) as error:
            print(f"# {url} failed: {error}")
            continue
        new = []
        for entry in entries:
            date = entry.get("published_parsed") or entry.get("updated_parsed") or time.gmtime()
            name = " ".join((entry.get("id") or entry.get("link") or entry.get("title", "")).split())
            if name not in seen and calendar.timegm(date) > time.time() - given.days * 86400:
                new.append((date, name, entry))
        print(f"# {url}: {len(new)} new")
        for date, name, entry in sorted(new, key=lambda each: each[0], reverse=True)[: given.max]:
            summary = " ".join(html.unescape(re.sub("<[^>]*>", " ", entry.get("summary", ""))).split())
            print(time.strftime("%Y-%m-%d", date), entry.get("title", ""))
            print(entry.get("link", ""), summary[:400], "", sep="\n")
            seen.append(name)
    if given.seen:
        given.seen.write_text("\n".join(seen[-10_000:]), "utf-8")


if __name__ == "__main__":
    main()
