"""The events of a run as Paperclip stores them: one record to a line."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from tekne.contracts.events import Emit, Event, ReasoningDelta, TextDelta, TurnEnded


@dataclass
class RunLog:
    """Joins a model's tokens into lines, since Paperclip keeps and parses each event on its own."""

    write: Emit
    _open: TextDelta | ReasoningDelta | None = field(default=None, init=False)

    def __call__(self, event: Event) -> None:
        if self._open and type(event) is not type(self._open):
            self._flush()
        if isinstance(event, TextDelta | ReasoningDelta):
            self._open = replace(event, text=(self._open.text if self._open else "") + event.text)
            if "\n" in event.text:
                self._flush()
        # The result is printed last, once all of the run has been counted.
        elif not isinstance(event, TurnEnded):
            self.write(event)

    def _flush(self) -> None:
        if self._open:
            self.write(self._open)
        self._open = None
