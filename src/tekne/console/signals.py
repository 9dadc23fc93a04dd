"""Turning signals into calls on the event loop, in the one way that works on Windows too."""

import asyncio
import signal
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from tekne.runtime.chat import Chat

STOPPING = ("SIGTERM", "SIGHUP", "SIGBREAK")

T = TypeVar("T")


async def interruptible(chat: Chat, work: Coroutine[Any, Any, T], *signals: str) -> asyncio.Task[T]:
    """Run `work` to its end. A signal stops the chat's turn in good order or, outside a turn, cancels the work."""
    task = asyncio.create_task(work)
    try:
        with on_signals(lambda: chat.interrupt() or task.cancel(), *signals):
            await asyncio.wait([task])
    finally:
        if task.cancel():
            await asyncio.wait([task])
    return task


@contextmanager
def on_signals(action: Callable[[], object], *names: str) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # Under nohup, SIGHUP is ignored and should stay so.
    heeded = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) is not signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(action)) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
