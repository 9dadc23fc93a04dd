"""Following a command line through wrappers and inner shells to everything that it would run."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from tekne.safety.approvals import Action
from tekne.safety.own_files import OwnFiles
from tekne.safety.shell_rules import (
    DELETE,
    PROTECTED_WRITE,
    READERS,
    commands_in_code,
    deletes_files,
    is_protected,
    keeps_to_this_machine,
    rule_for,
)
from tekne.safety.shell_syntax import ShellCommand, UnreadableScriptError, commands_in
from tekne.safety.windows_syntax import windows_commands_in

MAX_DEPTH = 16
PIPED_CODE = "run piped code"
UNREADABLE = "command that cannot be checked"

# Programs that run their arguments, with those of their options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D",
    "doas": "-u",
    "env": "-u -C",
    "xargs": "-a -d -E -I -L -n -P -s",
    "timeout": "-k -s",
    "nice": "-n",
    "ionice": "-c -n",
    "watch": "-n",
    "exec": "-a",
    "stdbuf": "-i -o -e",
    "npx": "-p",
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "time", "busybox", "parallel"), ""),
}
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "su", "source", ".")
_WINDOWS_SHELLS = ("pwsh", "powershell", "cmd")
_INTERPRETER = r"(python|pypy|perl|ruby|node|php|deno|bun|[gm]?awk)[\d.]*|i?py(thon)?"


@dataclass
class Reader:
    """Gives every step of a script with the rule that it falls under, if any. Nothing is run."""

    own: OwnFiles
    cwd: Path
    """It follows each `cd` that is read."""

    def script(self, text: str, depth: int = 0, *, powershell: bool = False) -> list[Action]:
        try:
            commands = windows_commands_in(text) if powershell else commands_in(text)
            return [step for command in commands for step in self._steps(command, depth)]
        except UnreadableScriptError:
            return [Action(text, UNREADABLE, may_send=True)]

    def code(self, code: str, depth: int = 0, shown_as: str = "") -> list[Action]:
        text = shown_as or code
        steps = [Action(text, DELETE if deletes_files(code) else "", may_send=True)]
        if self.own.are_named_in(code, self.cwd):
            steps.append(Action(text, PROTECTED_WRITE))
        inner = (step for command in commands_in_code(code) for step in self.script(command, depth + 1))
        # A string that is no shell command was most likely handed to some other `run`.
        return [*steps, *(step for step in inner if step.rule != UNREADABLE)]

    def typed_into(self, running: str, text: str) -> list[Action]:
        steps = [Action(text, may_send=True)]
        for words in (step.text.split() for step in self.script(running)):
            program = _program(words)
            if program in (*_SHELLS, *_WINDOWS_SHELLS, "ssh"):
                steps += self.script(text, powershell=program in _WINDOWS_SHELLS)
            elif re.fullmatch(_INTERPRETER, program):
                steps += self.code(text)
            elif not rule_for(program, words[1:]):
                steps.append(Action(text, rule_for(program, [*words[1:], text])))
        return steps

    def _steps(self, command: ShellCommand, depth: int) -> Iterator[Action]:
        if depth > MAX_DEPTH:
            raise UnreadableScriptError
        program, arguments = _program(command.words), command.words[1:]
        inner = list(self._run_by(program, command, depth))
        if self._writes_protected_file(program, command, only_wraps=bool(inner)):
            yield Action(command.text, PROTECTED_WRITE)
        if re.search(r"[$`*?{]|\[.", program) and program not in ("[[", "?"):
            yield Action(command.text, UNREADABLE)
        rule = rule_for(program, (*arguments, command.given) if command.given else arguments)
        yield Action(command.text, rule, may_send=self._may_send(program, command, only_wraps=bool(inner)))
        if program in ("sudo", "doas", "su"):
            yield Action(command.text, "run as another user")
        if program in ("cd", "pushd", "set-location") and arguments:
            self.cwd = self.own.locate(arguments[-1], self.cwd)
        yield from inner

    def _run_by(self, program: str, command: ShellCommand, depth: int) -> Iterator[Action]:
        arguments = command.words[1:]
        if program in _WRAPPERS and not (program == "command" and arguments[:1] in (("-v",), ("-V",))):
            yield from self._inner(command, _wrapped(arguments, _WRAPPERS[program].split()), depth)
        elif program in ("uv", "poetry", "pipenv") and arguments[:1] == ("run",):
            yield from self._inner(command, _wrapped(arguments[1:], ("--with", "--python", "-p")), depth)
        elif program == "ssh":
            remote = _wrapped(arguments, [f"-{letter}" for letter in "bcDFiJLlopR"], numbers=False)[1:]
            yield from self.script(" ".join(remote) or command.given, depth + 1)
        elif program == "find":
            for index, word in enumerate(arguments):
                if word in ("-exec", "-execdir", "-ok", "-okdir"):
                    inner = takewhile(lambda each: each not in (";", "+"), arguments[index + 1 :])
                    yield from self._inner(command, tuple(inner), depth)
        elif program in ("eval", "trap"):
            yield from self.script(" ".join(arguments) if program == "eval" else "".join(arguments[:1]), depth + 1)
        elif program in ("iex", "invoke-expression"):
            yield Action(command.text, PIPED_CODE)
        elif program in (*_SHELLS, *_WINDOWS_SHELLS):
            yield from self._shell_steps(command, depth, windows=program in _WINDOWS_SHELLS)
        elif re.fullmatch(_INTERPRETER, program):
            if arguments[:2] == ("-m", "tekne"):
                yield from self._inner(command, arguments[1:], depth)
            yield from self.code("\n".join((*arguments, command.given)), depth, command.text)
            if _runs_its_input(command):
                yield Action(command.text, PIPED_CODE)

    def _inner(self, outer: ShellCommand, words: tuple[str, ...], depth: int) -> Iterator[Action]:
        if len(words) == 1 and " " in words[0]:  # watch 'rm x'
            yield from self.script(words[0], depth + 1)
        elif words:
            yield from self._steps(replace(outer, words=words, text=shlex.join(words), writes=()), depth + 1)

    def _shell_steps(self, command: ShellCommand, depth: int, *, windows: bool) -> Iterator[Action]:
        for index, word in enumerate(command.words):
            rest = command.words[index + 1 :]
            if windows and re.fullmatch(r"(?i)-e(c|n\w*)?", word):
                raise UnreadableScriptError
            if windows and re.fullmatch(r"(?i)/+[ck]|-c(om\w*)?", word):
                yield from self.script(" ".join(rest), depth + 1, powershell=True)
                return
            if not windows and re.fullmatch(r"-[a-z]*c[a-z]*", word):
                yield from self.script(next((each for each in rest if not each.startswith("-")), ""), depth + 1)
                return
        if command.given:
            yield from self.script(command.given, depth + 1, powershell=windows)
        elif _runs_its_input(command):
            yield Action(command.text, PIPED_CODE)

    def _writes_protected_file(self, program: str, command: ShellCommand, *, only_wraps: bool) -> bool:
        arguments = command.words[1:]
        written = (*command.writes, *_files_written(program, arguments))
        # Tekne's own files are few, so for them any program that is not known to only read is enough.
        only_reads = only_wraps or program in READERS or program in ("cp", "sed")
        named = (
            () if only_reads else (word.rpartition("=")[2] for word in arguments if not re.fullmatch(r"-[\w-]*", word))
        )
        return any(map(is_protected, written)) or any(
            self.own.is_setting(word, self.cwd) for word in (*written, *named)
        )

    def _may_send(self, program: str, command: ShellCommand, *, only_wraps: bool) -> bool:
        changed = (*command.writes, *(() if program in READERS else command.words[1:]))
        if any(self.own.is_kept(word, self.cwd) for word in changed):
            return True
        is_harmless_itself = not program or (only_wraps and program not in ("ssh", "npx", "uv", "iex"))
        return not keeps_to_this_machine(":" if is_harmless_itself else program, (*command.words[1:], *command.writes))


def _program(words: Sequence[str]) -> str:
    return re.sub(r"\.(exe|cmd|bat)$", "", re.split(r"[/\\]", words[0])[-1].lower()) if words else ""


def _wrapped(arguments: tuple[str, ...], options_with_value: Sequence[str], *, numbers: bool = True) -> tuple[str, ...]:
    while arguments and re.match(r"-|\w+=|[\d.]+[smhd]?$" if numbers else "-", arguments[0]):
        arguments = arguments[2 if arguments[0] in options_with_value else 1 :]
    return arguments


def _runs_its_input(command: ShellCommand) -> bool:
    """As in `curl … | sh` and `bash <(curl …)`: the code is not there to be read."""
    operands = [word for word in command.words[1:] if word in ("-", "-s") or not word.startswith("-")]
    first = operands[0] if operands else "-"
    return first.startswith("<(") or (command.piped and not command.given and first in ("-", "-s", "/dev/stdin"))


def _files_written(program: str, arguments: Sequence[str]) -> Sequence[str]:
    in_place = program in ("sed", "perl") and any(re.match(r"-\w*i|--in-place", word) for word in arguments)
    if in_place or program in ("tee", "mv", "set-content", "add-content", "out-file"):
        return arguments
    return arguments[-1:] if program in ("cp", "install", "ln") else ()
