"""What a running turn has done so far, as a few lines for one message that is kept up to date."""

import time
from collections import deque
from collections.abc import Callable

from tekne.contracts.events import Event, Notice, SkillLoaded, ToolStarted
from tekne.contracts.text import one_line

LINES_SHOWN = 6
PROGRESS_SECONDS = 2
TYPING_SECONDS = 4.5
"""Telegram's indicator lasts five."""


class ProgressMessage:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self.warnings: list[str] = []
        self._mask = mask
        self._lines = deque[str](maxlen=LINES_SHOWN)
        self._is_changed = self._is_ended = False
        self._shown_at = -TYPING_SECONDS

    def note(self, event: Event) -> None:
        match event:
            case ToolStarted():
                self.add(f"{event.name} {event.summary}")
            case SkillLoaded(name):
                self.add(f"skill {name}")
            case Notice(text, "warning"):
                self.warnings.append(text)
            case Notice(text):
                self.add(text)

    def add(self, text: str) -> None:
        # Masked before it is cut, or half a secret would pass.
        self._lines.append(f"`{one_line(self._mask(text), 80).replace('`', chr(39))}`")
        self._is_changed = True

    def end(self) -> None:
        self._is_ended = True

    def due(self) -> str | None:
        """The new text, or "" to show only typing, or None if it is too soon or too late for either."""
        interval = PROGRESS_SECONDS if self._is_changed else TYPING_SECONDS
        if self._is_ended or time.monotonic() - self._shown_at < interval:
            return None
        text = "\n".join(self._lines) if self._is_changed else ""
        self._shown_at, self._is_changed = time.monotonic(), False
        return text
