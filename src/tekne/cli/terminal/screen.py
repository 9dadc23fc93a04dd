"""Drawing events: finished things scroll by, and what is under way is redrawn beneath them."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

from rich.console import Console, Group, RenderableType
from rich.markdown import Markdown
from rich.padding import Padding
from rich.segment import SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from tekne.contracts.events import (
    Event,
    Notice,
    ReasoningDelta,
    Retracted,
    SkillLoaded,
    Status,
    TextDelta,
    ToolFinished,
    ToolProgress,
    ToolStarted,
    TurnEnded,
)
from tekne.contracts.text import cut_middle, is_silent, one_line, printable
from tekne.tools.terminal import printed_by

MAX_DIFF_LINES = 40
MAX_OUTPUT_LINES = 5
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_STAGES = {"working": "Working…", "loading": "Loading the model…", "reading": "Reading…", "writing": "Writing…"}
_FENCE = re.compile(r"\s*(`{3,}|~{3,})(.*)")


class Screen:
    def __init__(self, verbose: bool, erased: Callable[[], AbstractContextManager[None]]) -> None:
        """`erased` takes away what is redrawn, while something is printed."""
        self.verbose = verbose
        self.may_be_silent = False
        """The reply is held until it is whole, since it may say that there is nothing to tell."""
        self._console = Console(highlight=False, markup=False, emoji=False)
        self._erased = erased
        self._text = ""
        self._thought = ""
        self._stage = "working"
        self._calls: dict[str, tuple[ToolStarted, float]] = {}
        self._output: dict[str, str] = {}
        self._spinner = Spinner("dots", style="cyan")

    def __call__(self, event: Event) -> None:
        match event:
            case TextDelta(text):
                self._end_thought()
                self._text += text
                if "\n" in self._text[-len(text) - 1 :] and not self.may_be_silent:
                    finished, self._text = split_finished(self._text)
                    self.markdown(finished)
            case ReasoningDelta(text):
                self._thought += text
            case Status(stage):
                self._stage = stage
            case Retracted():
                self._text = self._thought = ""
                self.line("That reply is withdrawn, and starts again.", "dim")
            case SkillLoaded(name):
                self.line(f"◆ Using the skill {name}", "magenta")
            case ToolStarted():
                self._flush()
                self._calls[event.id] = event, time.monotonic()
            case ToolProgress(name, output):
                self._output[name] = output
            case ToolFinished():
                self._output.pop(event.id, None)
                self._tool_line(self._calls.pop(event.id)[0], event)
            case Notice(text, level):
                self._flush()
                head, _, body = text.partition("\n\n")
                self.line(f"! {head}" if level == "warning" else f"◆ {head}", "yellow" if level == "warning" else "dim")
                self.markdown(body)
            case TurnEnded():
                self._stage = "working"
                self._flush()
                if event.error or event.stop_reason == "interrupted":
                    self.line(event.error or "Stopped. The conversation is kept.", "red" if event.error else "dim")

    def live(self, is_working: bool, waiting: Sequence[tuple[str, str]], status: str) -> str:
        """What is redrawn, with its colours: the unfinished reply, running calls, waiting messages and the status."""
        console, rows = self._console, list(self._doing()) if is_working else []
        rows += (
            Text.assemble((f"{label}: ", "yellow"), one_line(printable(text), 300)) for label, text in waiting[-5:]
        )
        rows.append(Text(f"── {printable(status)}", "dim"))
        with console.capture() as captured:
            if self._text.strip() and not self.may_be_silent:
                # A region that is taller than the terminal cannot be erased, so only the reply's end is shown.
                lines = console.render_lines(_markdown(self._text), pad=False)
                console.print(SegmentLines(lines[-max(1, console.height - len(rows) - 4) :], new_lines=True), end="")
            for row in rows[-max(1, console.height - 3) :]:
                console.print(row, no_wrap=True, overflow="ellipsis", width=console.width - 1)
        return captured.get().removesuffix("\n")

    def markdown(self, text: str) -> None:
        if text.strip():
            self._print(Group(_markdown(text), ""))

    def line(self, text: str, style: str = "") -> None:
        self._print(Text(printable(text), style))

    def said(self, text: str) -> None:
        self._flush()
        self._print(Text.assemble(("› ", "bold cyan"), (printable(text), "bold"), "\n"))

    def question(self, text: str) -> None:
        self._print(Text(f"\n{printable(text)}", "yellow"))

    def _doing(self) -> Iterator[Text]:
        spinner = self._spinner.render(time.monotonic())
        assert isinstance(spinner, Text)
        for call, started in self._calls.values():
            elapsed = f" · {seconds:.0f} s" if (seconds := time.monotonic() - started) >= 1 else ""
            (title := _title(call)).truncate(max(10, self._console.width - len(elapsed) - 3), overflow="ellipsis")
            yield Text.assemble(spinner, " ", title, (elapsed, "dim"))
            yield from _last_lines(self._output.get(call.id, ""), "dim")
        if not self._calls:
            thought = one_line(printable(self._thought[-200:]), 200)
            yield Text.assemble(spinner, " ", (f"Thinking… {thought}" if thought else _STAGES[self._stage], "dim"))

    def _print(self, *rows: RenderableType, cut: bool = False) -> None:
        with self._erased():
            self._console.print(Group(*rows), no_wrap=cut or None, overflow="ellipsis" if cut else None)

    def _flush(self) -> None:
        self._end_thought()
        text, self._text = self._text, ""
        if not (self.may_be_silent and is_silent(text)):
            self.markdown(text)

    def _end_thought(self) -> None:
        thought, self._thought = self._thought, ""
        if thought and self.verbose:
            self.line(thought.strip(), "dim italic")

    def _tool_line(self, call: ToolStarted, result: ToolFinished) -> None:
        details = [one_line(printable(result.note), 60), f"{result.seconds:.1f} s" if result.seconds >= 1 else ""]
        tail = Text("".join(f" · {each}" for each in details if each), "red" if result.is_error else "dim")
        title = _title(call)
        title.truncate(max(20, self._console.width - tail.cell_len - 3), overflow="ellipsis")
        mark = ("✗ ", "red") if result.is_error else ("✓ ", "green")
        lines = [line for line in printable(result.diff).split("\n")[2:] if line]
        rows = [Text(f"  {line}", _DIFF_STYLES.get(line[0], "dim")) for line in lines[:MAX_DIFF_LINES]]
        if len(lines) > MAX_DIFF_LINES:
            rows.append(Text(f"  … {len(lines) - MAX_DIFF_LINES:,} more lines", "dim"))
        is_told = result.output == f"Error: {details[0]}"
        if result.is_error and not (self.verbose or is_told) and result.name == "terminal":
            rows += _last_lines(printed_by(result), "dim red")
        self._print(Text.assemble(mark, title, tail), *rows, cut=True)
        if self.verbose and result.output:
            self._print(Padding.indent(Text(printable(cut_middle(printed_by(result), 2000)), "dim"), 2))


def _last_lines(output: str, style: str) -> list[Text]:
    lines = [line for line in printable(output).expandtabs(4).split("\n") if line.strip()]
    return [Text(f"  {line}", style) for line in lines[-MAX_OUTPUT_LINES:]]


def _markdown(text: str) -> Markdown:
    # Without hyperlinks, a link's URL is shown instead of being hidden behind its text.
    return Markdown(printable(text), code_theme="ansi_dark", hyperlinks=False)


def _title(call: ToolStarted) -> Text:
    return Text.assemble((printable(call.name), "bold"), " ", printable(call.summary))


def split_finished(text: str) -> tuple[str, str]:
    """Cut at the last blank line that is outside a code fence and is followed by an unindented line."""
    cut = position = 0
    fence, after_blank = "", False
    for line in text.split("\n"):
        if after_blank and line[:1].strip():
            cut = position
        if mark := _FENCE.fullmatch(line):
            if not fence:
                fence = "" if "`" in mark[2] else mark[1]
            elif mark[1].startswith(fence) and not mark[2].strip():
                fence = ""
        after_blank = not fence and not line.strip()
        position += len(line) + 1
    return text[:cut], text[cut:]
