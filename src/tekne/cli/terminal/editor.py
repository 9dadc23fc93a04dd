"""The line that is always there to type in, with what is under way drawn above it."""

import contextlib
import time
from collections.abc import Callable, Iterator

from prompt_toolkit import ANSI, Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition, has_completions
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, VerticalAlign, Window
from prompt_toolkit.layout.menus import CompletionsMenu
from prompt_toolkit.layout.processors import BeforeInput, ConditionalProcessor, PasswordProcessor

from tekne.cli.terminal.clipboard import Pastes, clipboard_files, dragged_files
from tekne.cli.terminal.completion import RESUME, ChatCompleter
from tekne.cli.terminal.user import ANSWER_PROMPT, APPROVAL_PROMPT, decision_in
from tekne.contracts.errors import TekneError
from tekne.contracts.user import Question
from tekne.runtime.driver import Driver
from tekne.runtime.references import reference_to
from tekne.runtime.slash import command_in

QUIET_SECONDS = 0.5
"""A question takes over the line only once it has been empty this long, so that nothing typed ahead can answer it."""

_PROMPTS = {"approval": APPROVAL_PROMPT, "question": ANSWER_PROMPT, "secret": "Typed unseen: "}


class Editor:
    def __init__(self, driver: Driver, live: Callable[[], str], say: Callable[[str], None]) -> None:
        self._driver, self._say = driver, say
        self._pastes, self._completer = Pastes(), ChatCompleter(driver.chat)
        self._asking: Question | None = None
        self._pending: Question | None = None
        self._quiet_since = 0.0
        self.is_away = False
        """Another program has the terminal."""
        self.buffer = Buffer(
            history=FileHistory(driver.app.home.path / ".history"),
            completer=self._completer,
            complete_while_typing=Condition(lambda: not self._asking),
            on_text_changed=lambda _: self._restart_quiet(),
            tempfile_suffix=".md",
        )
        processors = [
            ConditionalProcessor(PasswordProcessor(), Condition(lambda: self._is_secret)),
            BeforeInput(lambda: [("bold ansicyan", _PROMPTS[self._asking.kind] if self._asking else "› ")]),
        ]
        line = Window(BufferControl(self.buffer, processors), wrap_lines=True, dont_extend_height=True)
        above = Window(FormattedTextControl(lambda: ANSI(live())), dont_extend_height=True)
        self.app = Application[None](
            Layout(HSplit([above, line, CompletionsMenu(8)], align=VerticalAlign.TOP), line),
            key_bindings=self._keys(),
            erase_when_done=True,
            max_render_postpone_time=0.02,
        )
        self.app.ttimeoutlen, self.app.timeoutlen = 0.05, 0.15  # Esc alone must not lag.

    @property
    def holds_up_a_question(self) -> bool:
        return bool(self._pending and not self._asking and self.buffer.text)

    @contextlib.contextmanager
    def erased(self) -> Iterator[None]:
        """For printing above it. The terminal stays raw, so that no key is echoed or lost meanwhile."""
        if self.app.is_running:
            self.app.renderer.erase()
        try:
            yield
        finally:
            self.app.invalidate()

    def follow_questions(self) -> None:
        if (question := self._driver.questions.open) != self._pending:
            if self._is_secret:
                self.buffer.reset()  # Half a password is no message.
            self._pending, self._asking = question, None
            self._restart_quiet()
        is_quiet = time.monotonic() - self._quiet_since > QUIET_SECONDS
        # A password that is typed at once must not go to the model as a message.
        if question and not self.buffer.text and (is_quiet or question.kind == "secret"):
            self._asking = question

    def pick_session(self) -> None:
        self.buffer.insert_text(RESUME)
        self.buffer.start_completion()

    async def compose(self, text: str = "") -> None:
        self.buffer.text, self.is_away = self._pastes.unfolded(text or self.buffer.text), True
        try:
            await self.buffer.open_in_editor()
        finally:
            self.is_away = False

    @property
    def _is_secret(self) -> bool:
        return bool(self._asking and self._asking.kind == "secret")

    def _restart_quiet(self) -> None:
        self._quiet_since = time.monotonic()

    def _enter(self) -> None:
        # A Windows console delivers an emoji as two surrogates.
        typed = self.buffer.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text, asked = self._pastes.unfolded(typed), self._asking
        if text.startswith(RESUME) and (best := next(self._completer.sessions(text[len(RESUME) :]), None)):
            typed = text = RESUME + best.text
        answer = decision_in(text) if asked and asked.kind == "approval" else text
        if asked and answer is not None and (self._is_secret or text.strip() != "/stop"):
            self.buffer.reset()
            if self._driver.questions.answer(asked.id, answer) and not self._is_secret:
                self._say(_PROMPTS[asked.kind] + typed)
            self._asking = None
            return
        try:
            references = self._references_from(text)
            if text.strip():
                if not references:
                    self._driver.submit(text, typed)
                self.buffer.history.append_string(text)
            self.buffer.reset()
            self.buffer.insert_text(references, fire_event=False)
            self._restart_quiet()
        except TekneError as error:
            self._say(str(error))

    def _references_from(self, line: str) -> str:
        """What /image or /paste puts on the line. It cannot wait its turn: the next keys are the message it is for."""
        command, rest = command_in(self._driver.app, line)
        if not command or command.name not in ("image", "paste"):
            return ""
        named = dragged_files(rest) or [rest.strip("\"'")]
        paths = named if rest else clipboard_files(self._driver.app.home.cache / "media")
        return "".join(f"{reference_to(each)} " for each in paths)

    def _keys(self) -> KeyBindings:
        keys, buffer = KeyBindings(), self.buffer
        keys.add("enter")(lambda _: self._enter())
        keys.add("escape", "enter")(lambda _: buffer.insert_text("\n"))
        keys.add("escape", filter=has_completions)(lambda _: buffer.cancel_completion())
        keys.add("c-g", filter=Condition(lambda: not self._is_secret))(lambda _: self.compose())
        keys.add("c-d", filter=Condition(lambda: not buffer.text))(lambda event: event.app.exit())
        keys.add("c-z")(lambda event: event.app.suspend_to_background())

        @keys.add("escape", filter=~has_completions)
        def stop(event: KeyPressEvent) -> None:
            self._driver.stop()

        @keys.add("c-c")
        @keys.add(Keys.SIGINT)
        def stop_or_clear(event: KeyPressEvent) -> None:
            if buffer.text:
                buffer.reset()
            elif not self._driver.stop():
                self._say("Ctrl-D or /quit leaves.")

        @keys.add(Keys.BracketedPaste)
        def paste(event: KeyPressEvent) -> None:
            is_plain = self._asking or buffer.text.startswith(("!", "/"))
            buffer.insert_text(event.data.replace("\r", "\n") if is_plain else self._pastes.shown_as(event.data))

        return keys
