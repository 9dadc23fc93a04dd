"""`tekne` on a real pseudo-terminal, read through a terminal emulator."""

import contextlib
import time

import pexpect
import pyte

from tests.support.command import PROGRAM


def is_idle(text):
    status, _, line = text.rpartition("── ")[2].partition("\n")
    return line == "›" and "context" in status and "Esc stops" not in status


class Terminal:
    def __init__(self, tekne, *arguments, columns=100, rows=200):
        self.screen = pyte.Screen(columns, rows)
        self._stream = pyte.Stream(self.screen)
        env = tekne.env | {"TERM": "xterm-256color", "LANG": "C.UTF-8"}
        self.child = pexpect.spawn(
            PROGRAM, list(map(str, arguments)), cwd=tekne.work, env=env, encoding="utf-8", dimensions=(rows, columns)
        )
        self.screen.write_process_input = self.child.send

    @property
    def text(self):
        cells = (self.screen.buffer[row] for row in range(max(self.screen.buffer, default=0) + 1))
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in cells).rstrip()

    def wait_for(self, wanted, seconds=60):
        """Until the screen shows this text, or this function of the screen's text is true."""
        deadline = time.monotonic() + seconds
        while not (wanted(self.text) if callable(wanted) else wanted in self.text):
            assert time.monotonic() < deadline, f"never saw {wanted!r} in:\n{self.text}"
            self._read()

    def enter(self, line):
        """Type at the chat's prompt, once nothing is running."""
        self.wait_for(is_idle)
        before = self.text.count("›")
        self.child.send(f"{line}\r")
        self.wait_for(lambda text: text.count("›") > before or not self.child.isalive())

    def read_for(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self._read()

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        self.child.setwinsize(rows, columns)

    def answer(self, question, line):
        self.wait_for(question)
        self.child.send(f"{line}\r")

    def exit_code(self):
        self.wait_for(lambda _: not self.child.isalive())
        self._read()
        return self.child.exitstatus

    def _read(self):
        with contextlib.suppress(pexpect.TIMEOUT, pexpect.EOF):
            self._stream.feed(self.child.read_nonblocking(1 << 16, 0.05))
