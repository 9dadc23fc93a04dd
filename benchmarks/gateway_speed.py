"""Delay, idle cost and memory of a gateway with Telegram alone, against a mock and an instant scripted model.

python -m benchmarks.gateway_speed [--timed N] [--idle SECONDS] [--messages N] [--chats N]
"""

import argparse
import random
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from tests.support.chat_apps.telegram import Telegram
from tests.support.command import Tekne
from tests.support.gateway import OWNERS, Gateway
from tests.support.scripted import ScriptedModel

SIDE_BY_SIDE = 10


def delay(telegram):
    time.sleep(random.uniform(0.05, 0.2))  # Or the messages would keep step with a poll.
    began = time.monotonic()
    return 1000 * (telegram.ask(1, "Hello", "Done.").at - began)


def megabytes(process):
    return process.memory_info().rss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"timed": 100, "idle": 60, "messages": 10_000, "chats": 100}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    sizes = parser.parse_args()
    if sizes.chats not in OWNERS:
        parser.error(f"--chats is from 1 to {OWNERS[-1]}, the people whom the test gateway allows")
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(ScriptedModel()) as model,
        closing(Telegram()) as telegram,
        closing(Tekne(Path(folder))) as tekne,
    ):
        tekne.configure(model={"provider": "custom", "default": "m", "base_url": model.url, "context_length": 128000})
        process = psutil.Process(Gateway(tekne, telegram).start().process.pid)
        delays = sorted(delay(telegram) for _ in range(sizes.timed))
        print(f"message to reply, median  {statistics.median(delays):.0f} ms")
        print(f"95th percentile           {delays[len(delays) * 95 // 100]:.0f} ms")
        time.sleep(5)
        print(
            f"idle                      {process.cpu_percent(sizes.idle):.1f}% of a core, {megabytes(process):.0f} MB"
        )
        for done in range(SIDE_BY_SIDE, sizes.messages + 1, SIDE_BY_SIDE):
            numbers = range(done - SIDE_BY_SIDE, done)
            for written in [telegram.write(number % sizes.chats + 1, f"Message {number}") for number in numbers]:
                telegram.reply(written, "Done.")
            model.requests.clear()
            if done % (sizes.messages // 10) < SIDE_BY_SIDE:
                print(f"after {done:6,} messages     {megabytes(process):.0f} MB", flush=True)


if __name__ == "__main__":
    main()
