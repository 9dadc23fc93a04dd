"""What a running chat shows that is not stored: text as it arrives, running calls, notices and diffs."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from tekne.contracts.events import (
    Notice,
    ReasoningDelta,
    Retracted,
    TextDelta,
    ToolFinished,
    ToolProgress,
    ToolStarted,
    TurnEnded,
)
from tekne.runtime.driver import Answered, Changed, Driver, Said, Update
from tekne.runtime.slash import FrontEndCommand
from tekne.store.transcript import Transcript
from tekne.web.transcript import Piece, as_typed

MAX_ASIDES = 200
MAX_DIFFS = 200

_INSTEAD = {"resume": "Choose one from the list.", "image": "Use the Attach button.", "paste": "Paste it in the box."}


@dataclass
class _Running:
    call: ToolStarted
    began: float
    output: str = ""


@dataclass
class Live:
    asides: deque[Piece] = field(default_factory=lambda: deque(maxlen=MAX_ASIDES))
    """Each goes after its message."""
    diffs: dict[tuple[int, str], str] = field(default_factory=dict)
    """By message and call."""
    _count: int = 0
    _since: int = 0
    """The last stored message when the next three began. Once another is stored, it stands in their place."""
    _said: str = ""
    _text: str = ""
    _reasoning: str = ""
    _running: dict[str, _Running] = field(default_factory=dict)

    def take(self, update: Update, driver: Driver) -> None:
        transcript = driver.chat.transcript
        self._catch_up(transcript)
        match update:
            case Said(text):
                self._keep_said()
                self._said = as_typed(text)
            case TextDelta(text) if not driver.may_be_silent:
                self._text += text
            case ReasoningDelta(text) if not driver.may_be_silent:
                self._reasoning += text
            case Retracted():
                self._text = self._reasoning = ""
            case ToolStarted():
                self._running[update.id] = _Running(update, time.monotonic())
            case ToolProgress(name, output) if name in self._running:
                self._running[name].output = output
            case ToolFinished():
                self._finish(update, transcript)
            case Notice(text, level):
                self._aside(text, level)
            case Answered(text, is_error):
                self._aside(text, "failed" if is_error else "answer")
            case FrontEndCommand(name):
                self._aside(f"/{name} is for the terminal. {_INSTEAD.get(name, '')}", "answer")
            case TurnEnded(stop_reason=reason, error=error):
                self._text = self._reasoning = ""
                if error or reason == "interrupted":
                    self._aside(error or "Stopped.", "failed" if error else "info")
            case Changed() if not driver.is_busy:
                self._keep_said()
                self._running.clear()

    def pieces(self, driver: Driver) -> Iterator[Piece]:
        self._catch_up(driver.chat.transcript)
        if self._said:
            yield Piece("asked", 0, {"text": self._said, "images": 0})
        if self._text or self._reasoning:
            yield Piece("reply", 0, {"text": self._text, "files": [], "reasoning": self._reasoning})
        question = driver.questions.open
        for number, each in enumerate(() if question and question.kind == "approval" else self._running.values()):
            values = {"call": each.call, "output": each.output, "seconds": int(time.monotonic() - each.began)}
            yield Piece("running", 0, values, number)
        if question:
            yield Piece("question", 0, {"question": question})
        for number, line in enumerate(driver.waiting):
            yield Piece("waiting", 0, {"text": as_typed(line.typed), "is_queued": line.is_queued}, number)

    def _catch_up(self, transcript: Transcript) -> None:
        last = max(transcript.message_ids[-1:], default=0)
        if last > self._since:
            self._said = self._text = self._reasoning = ""
        self._since = last

    def _finish(self, result: ToolFinished, transcript: Transcript) -> None:
        self._running.pop(result.id, None)
        if result.diff:
            stored = zip(reversed(transcript.message_ids), reversed(transcript.messages), strict=True)
            self.diffs[next(number for number, each in stored if each.tool_calls), result.id] = result.diff
            if len(self.diffs) > MAX_DIFFS:
                del self.diffs[next(iter(self.diffs))]

    def _keep_said(self) -> None:
        """It was a command, or could not be sent, so no stored message shows it."""
        if self._said:
            self._add("asked", {"text": self._said, "images": 0})
            self._said = ""

    def _aside(self, text: str, tone: str) -> None:
        if tone in ("answer", "failed"):
            self._keep_said()
        self._add("aside", {"text": text, "tone": tone})

    def _add(self, kind: str, values: dict[str, object]) -> None:
        self._count += 1
        self.asides.append(Piece(kind, self._since, values, self._count))
