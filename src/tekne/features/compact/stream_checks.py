"""Watching a reply as it streams: it may yet be turned down, or begin to repeat itself for minutes."""

from collections.abc import Callable
from dataclasses import dataclass

from tekne.contracts.events import Emit, Event, Retracted, TextDelta
from tekne.features.compact.claims import SENTENCE_END

MAX_COMMAND_CHARACTERS = 1500

MAX_PERIOD = 100

LEAST_REPEATS = 6

LEAST_IN_A_COMMAND, LEAST_ELSEWHERE = 90, 400
"""The characters that must repeat. A reply may hold a table's rule, and a file like rows."""


@dataclass
class CheckedStream:
    """Each sentence is shown once it is whole and nothing objects to it. A pipe cannot take back what it was given."""

    emit: Emit
    objects_to: Callable[[str], object]
    _arrived: str = ""
    _shown: str = ""

    def pass_on(self, event: Event) -> None:
        if isinstance(event, TextDelta):
            self._arrived += event.text
            ends = SENTENCE_END.finditer(self._arrived, max(0, len(self._shown) - 1))
            ready = self._arrived[: max((end.end() for end in ends), default=0)]
            if len(ready) > len(self._shown) and not self.objects_to(ready):
                self.settle(ready)
            return
        if isinstance(event, Retracted):
            self._arrived = self._shown = ""
        self.emit(event)

    def settle(self, text: str) -> None:
        """Leave the user with exactly this."""
        if not text.startswith(self._shown):
            self.emit(Retracted())
            self._shown = ""
        if rest := text[len(self._shown) :]:
            self.emit(TextDelta(rest))
        self._shown = text


class RunawayError(Exception):
    pass


@dataclass
class RunawayWatch:
    emit: Emit
    _written: str = ""

    def pass_on(self, event: Event) -> None:
        if isinstance(event, Retracted):
            self._written = ""
        elif isinstance(event, TextDelta):
            self._written += event.text
            if _has_run_away(self._written):
                raise RunawayError
        self.emit(event)


def _has_run_away(text: str) -> bool:
    is_command = '"terminal"' in text[:20]
    least = LEAST_IN_A_COMMAND if is_command else LEAST_ELSEWHERE
    for period in range(1, MAX_PERIOD + 1):
        span = max(least, LEAST_REPEATS * period)
        if len(text) >= span and text[-span:-period] == text[period - span :]:
            return True
    return is_command and len(text) > MAX_COMMAND_CHARACTERS
