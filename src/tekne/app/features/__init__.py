"""One module for each feature. It may define any of:

    def extensions(scope: Scope) -> Sequence[Faculty]     its part in a conversation
    async def checks(app: App) -> Sequence[Check]        its lines in `tekne doctor`
    def needs(app: App) -> dict[str, TekneError]         what its tools or toolsets lack, by name

Every run imports all of them, so they import anything heavy only when it is used.
"""

import importlib
import pkgutil
from collections.abc import Iterator
from typing import Any

from tekne.app.core import App
from tekne.app.scope import Scope
from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Extension
from tekne.contracts.health import Check

# Hooks run in this order. Memory needs the episode that learning records, and safety masks what those before it add.
ORDER = (
    "checkpoints",
    "code",
    "compact",
    "config",
    "cron",
    "delegation",
    "gateway",
    "learning",
    "mcp",
    "memory",
    "model",
    "paperclip",
    "plan",
    "safety",
    "skills",
    "web_and_media",
    "workspace",
)


def extensions(scope: Scope) -> list[Extension]:
    return [extension for _, build in _defining("extensions") for extension in build(scope)]


def needs(app: App) -> dict[str, TekneError]:
    return {name: need for _, find in _defining("needs") for name, need in find(app).items()}


async def checks(app: App) -> list[Check]:
    found: list[Check] = []
    for name, check in _defining("checks"):
        try:
            found += await check(app)
        except TekneError as error:
            # A broken config.yaml fails every feature alike, and once is enough to say so.
            if all(each.detail != error.cause for each in found):
                found.append(Check.failed(name, error))
    return found


def _defining(function: str) -> Iterator[tuple[str, Any]]:
    for name in ORDER:
        if defined := getattr(importlib.import_module(f"{__name__}.{name}"), function, None):
            yield name, defined
