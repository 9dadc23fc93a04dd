"""How quickly the dashboard's pages answer in a large home."""

import argparse
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx2

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.runtime.app import App
from tests.support import sample_home
from tests.support.command import Tekne
from tests.web.test_dashboard import PAGES, serving


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=int, default=2000)
    parser.add_argument("--sessions", type=int, default=10_000)
    size = parser.parse_args()
    with tempfile.TemporaryDirectory() as root, closing(Tekne(Path(root))) as tekne:
        sample_home.fill(tekne.home)
        for number in range(size.skills):
            tekne.add_skill(f"task-{number}", f"Turn report {number} of the monthly sales into chart {number % 97}.")
        with closing(App(Home(tekne.home), FEATURES)) as app:
            for number in range(size.sessions):
                sample_home.add_run(app, f"run-{number}", f"Merge the sales files of shop {number}", 3)
        with serving(tekne) as address, httpx2.Client(trust_env=False, timeout=300) as client:
            print("| Page | First visit | Median of the next nine |\n| --- | --- | --- |")
            for path in [*PAGES, "skills?q=sales+chart", "sessions?q=sales+files", "sessions?page=150"]:
                times = []
                for _ in range(10):
                    began = time.perf_counter()
                    client.get(address + path).raise_for_status()
                    times.append((time.perf_counter() - began) * 1000)
                print(f"| /{path} | {times[0]:,.0f} ms | {statistics.median(times[1:]):,.0f} ms |", flush=True)


if __name__ == "__main__":
    main()
