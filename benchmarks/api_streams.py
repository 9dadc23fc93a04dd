"""Many streams at once through the OpenAI-style API, with a scripted model. Exits 1 if an event is lost or crossed.

python -m benchmarks.api_streams [--streams N]
"""

import argparse
import asyncio
import statistics
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import openai
import psutil

from tests.support.command import Tekne, free_port
from tests.support.gateway import Gateway
from tests.support.scripted import ScriptedModel

KEY = "a-key-of-enough-length"
WORDS = 400


def reply_to(name):
    return " ".join(f"{name}/{number}" for number in range(WORDS))


async def stream(client, name):
    """The milliseconds to its first token, and whether all of it came."""
    began, first, text = time.perf_counter(), None, ""
    asked = [{"role": "user", "content": name}]
    async for chunk in await client.chat.completions.create(model="m", messages=asked, stream=True):
        text += (piece := "".join(each.delta.content or "" for each in chunk.choices))
        first = first or (piece and time.perf_counter())
    return 1000 * (first - began), text == reply_to(name)


async def measure(model, url, process, count):
    async with (
        openai.AsyncOpenAI(base_url=model.url, api_key=KEY) as direct,
        openai.AsyncOpenAI(base_url=url, api_key=KEY) as api,
    ):
        model.otherwise = lambda request: reply_to(request.last.split()[-1])
        alone = [statistics.median([(await stream(each, f"one{n}"))[0] for n in range(21)]) for each in (direct, api)]
        print(f"added to a first token, alone    {alone[1] - alone[0]:.0f} ms, at the median of 21 new conversations")
        before = process.memory_info().rss / 1e6

        all_open = threading.Barrier(count, timeout=120)
        model.otherwise = lambda request: (all_open.wait(), reply_to(request.last.split()[-1]))[1]
        bursts = [await asyncio.gather(*(stream(each, f"s{n}") for n in range(count))) for each in (direct, api)]
        added = statistics.median(each for each, _ in bursts[1]) - statistics.median(each for each, _ in bursts[0])
        print(f"added when {count} begin at once      {added:.0f} ms, with the model holding each until all are open")
        print(
            f"memory                           {before:.0f} MB before, {process.memory_info().rss / 1e6:.0f} MB after"
        )
        print(f"streams with a word lost or crossed  {(broken := sum(not whole for _, whole in bursts[1]))}")
        return broken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=50)
    count, port = parser.parse_args().streams, free_port()
    with tempfile.TemporaryDirectory() as root, closing(ScriptedModel()) as model, closing(Tekne(Path(root))) as tekne:
        tekne.configure(
            model={"provider": "custom", "default": "m", "base_url": model.url, "context_length": 128000},
            gateway={"api_server": {"max_concurrent_runs": count}},
        )
        gateway = Gateway(tekne, API_SERVER_KEY=KEY, API_SERVER_PORT=port).start()
        broken = asyncio.run(measure(model, f"http://127.0.0.1:{port}/v1", psutil.Process(gateway.process.pid), count))
    sys.exit(bool(broken))


if __name__ == "__main__":
    main()
