"""Running a gateway or a worker in the foreground."""

import asyncio
import logging
import sys
from collections.abc import Coroutine
from importlib.util import find_spec
from typing import Any

from tekne.console.signals import STOPPING, on_signals
from tekne.contracts.errors import MissingExtraError


def require_extra() -> None:
    if not find_spec("dbos"):
        raise MissingExtraError("The gateway", "gateway")


def show_log() -> None:
    """Copy the log to the terminal, if there is one, with secrets masked as in the file."""
    if sys.stderr and sys.stderr.isatty():
        root, handler = logging.getLogger(), logging.StreamHandler()
        handler.setFormatter(root.handlers[0].formatter)
        root.addHandler(handler)


def serve_until_stopped(work: Coroutine[Any, Any, None]) -> None:
    async def serve() -> None:
        task = asyncio.create_task(work)
        # A second signal must not cut short the cleaning up.
        with on_signals(lambda: task.cancelling() or task.cancel(), "SIGINT", *STOPPING):
            await asyncio.wait([task])
        if not task.cancelled():
            task.result()

    asyncio.run(serve())
