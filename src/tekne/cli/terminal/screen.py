"""Drawing events: finished things scroll by, and what is under way is redrawn beneath them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.live import Live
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
    ToolStarted,
    TurnEnded,
)
from tekne.contracts.text import cut_middle, one_line, printable

MAX_DIFF_LINES = 40
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_STAGES = {"working": "Working…", "loading": "Loading the model…", "reading": "Reading…", "writing": "Writing…"}
_FENCE = re.compile(r"\s*(`{3,}|~{3,})(.*)")


class Screen:
    def __init__(self, verbose: bool) -> None:
        self.console = Console(highlight=False, markup=False, emoji=False)
        self._verbose = verbose
        self._text = ""
        self._thought = ""
        self._stage = "working"
        self._calls: dict[str, ToolStarted] = {}
        self._spinner = Spinner("dots", style="cyan")
        self._live: Live | None = None

    def __call__(self, event: Event) -> None:
        match event:
            case TextDelta(text):
                self._end_thought()
                self._text += text
                if "\n" in self._text[-len(text) - 1 :]:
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
                self._calls[event.id] = event
            case ToolFinished():
                self._tool_line(self._calls.pop(event.id), event)
            case Notice(text, level):
                self._flush()
                self.line(f"! {text}" if level == "warning" else f"◆ {text}", "yellow" if level == "warning" else "dim")
            case TurnEnded():
                self._stage = "working"
                self._flush()
                if event.error or event.stop_reason == "interrupted":
                    self.line(event.error or "Stopped. The conversation is kept.", "red" if event.error else "dim")

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self._text.strip():
            # A live region taller than the terminal cannot be erased, so only its end is shown.
            lines = console.render_lines(_markdown(self._text), options, pad=False)
            yield SegmentLines(lines[-max(1, console.height - 4) :], new_lines=True)
        doing = [_title(call) for call in list(self._calls.values())]
        thought = one_line(printable(self._thought[-200:]), 200)
        for title in doing or [Text(f"Thinking… {thought}" if thought else _STAGES[self._stage], "dim")]:
            title.truncate(options.max_width - 3, overflow="ellipsis")
            self._spinner.update(text=title)
            yield self._spinner.render(console.get_time())

    @contextmanager
    def working(self) -> Iterator[None]:
        self._show_live(True)
        try:
            yield
        finally:
            self._show_live(False)

    @contextmanager
    def paused(self) -> Iterator[None]:
        was_live = self._live is not None
        self._show_live(False)
        try:
            yield
        finally:
            self._show_live(was_live)

    def markdown(self, text: str) -> None:
        if text.strip():
            self.console.print(Group(_markdown(text), ""))

    def line(self, text: str, style: str = "") -> None:
        self.console.print(Text(printable(text), style))

    def _show_live(self, wanted: bool) -> None:
        if self._live:
            self._live.stop()
        # Always a new one, since a restarted one would erase as many lines as it last drew.
        self._live = Live(self, console=self.console, transient=True, refresh_per_second=10) if wanted else None
        if self._live:
            self._live.start()

    def _flush(self) -> None:
        self._end_thought()
        text, self._text = self._text, ""
        self.markdown(text)

    def _end_thought(self) -> None:
        thought, self._thought = self._thought, ""
        if thought and self._verbose:
            self.line(thought.strip(), "dim italic")

    def _tool_line(self, call: ToolStarted, result: ToolFinished) -> None:
        details = [one_line(printable(result.note), 60), f"{result.seconds:.1f} s" if result.seconds >= 1 else ""]
        tail = Text("".join(f" · {each}" for each in details if each), "red" if result.is_error else "dim")
        title = _title(call)
        title.truncate(max(20, self.console.width - tail.cell_len - 3), overflow="ellipsis")
        mark = ("✗ ", "red") if result.is_error else ("✓ ", "green")
        self.console.print(Text.assemble(mark, title, tail), no_wrap=True, overflow="ellipsis")
        lines = [line for line in printable(result.diff).split("\n")[2:] if line]
        for line in lines[:MAX_DIFF_LINES]:
            self.console.print(Text(f"  {line}", _DIFF_STYLES.get(line[0], "dim")), no_wrap=True, overflow="ellipsis")
        if len(lines) > MAX_DIFF_LINES:
            self.line(f"  … {len(lines) - MAX_DIFF_LINES:,} more lines", "dim")
        if self._verbose and result.output:
            self.console.print(Padding.indent(Text(printable(cut_middle(result.output, 2000)), "dim"), 2))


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
