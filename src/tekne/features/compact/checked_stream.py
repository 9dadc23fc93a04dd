"""Streaming a reply that may yet be turned down."""

from collections.abc import Callable
from dataclasses import dataclass

from tekne.contracts.events import Emit, Event, Retracted, TextDelta
from tekne.features.compact.claims import SENTENCE_END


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
