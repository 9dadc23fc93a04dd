"""Tekne: a personal AI agent that learns skills from its work.

docs/python.md describes these names. Every other is internal.
"""

import importlib
from typing import TYPE_CHECKING

from tekne.contracts.version import __version__

if TYPE_CHECKING:
    from tekne.api import Agent
    from tekne.contracts.errors import TekneError
    from tekne.contracts.events import (
        Event,
        Notice,
        ReasoningDelta,
        Retracted,
        SkillLoaded,
        Status,
        TextDelta,
        ToolFinished,
        ToolStarted,
        TurnEnded,
        TurnStarted,
    )
    from tekne.contracts.extension import Extension, Request, Turn
    from tekne.contracts.messages import Attachment, Message, Usage
    from tekne.contracts.tools import Tool, ToolResult, about, tool

__all__ = [
    "Agent",
    "Attachment",
    "Event",
    "Extension",
    "Message",
    "Notice",
    "ReasoningDelta",
    "Request",
    "Retracted",
    "SkillLoaded",
    "Status",
    "TekneError",
    "TextDelta",
    "Tool",
    "ToolFinished",
    "ToolResult",
    "ToolStarted",
    "Turn",
    "TurnEnded",
    "TurnStarted",
    "Usage",
    "__version__",
    "about",
    "tool",
]

_MODULES = (
    "contracts.errors",
    "contracts.messages",
    "contracts.events",
    "contracts.tools",
    "contracts.extension",
    "api",
)


def __getattr__(name: str) -> object:
    """Each is imported when it is first used, so `import tekne` costs nothing."""
    for module in _MODULES if name in __all__ else ():
        if found := getattr(importlib.import_module(f"tekne.{module}"), name, None):
            return found
    raise AttributeError(f"module 'tekne' has no attribute {name!r}")
