"""Noticing a model that has begun to write the same thing over and over, which could go on for minutes."""

from dataclasses import dataclass

from tekne.contracts.events import Emit, Event, Retracted, TextDelta

MAX_COMMAND_CHARACTERS = 1500
MAX_PERIOD = 100
LEAST_REPEATS = 6
LEAST_IN_A_COMMAND, LEAST_ELSEWHERE = 90, 400
"""The characters that must repeat. A reply may hold a table's rule, and a file like rows."""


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
