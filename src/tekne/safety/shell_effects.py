"""Which files a command line may change, so that they can be copied first. A doubt counts as a change."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from pathlib import Path

from tekne.safety.shell_rules import READERS
from tekne.safety.shell_syntax import UnreadableScriptError, commands_in
from tekne.safety.windows_syntax import windows_commands_in

MAX_NAMED_PATHS = 5000

_MORE_READERS = """bc cal cksum column comm expr fmt fold free groups hexdump hostname id join locale lscpu nproc paste
    printenv read rev sha1sum strings tac uptime exit format-list format-table get-date get-process"""
# These only read, unless the pattern is found in their arguments, which are one to a line.
_READERS_UNLESS = {
    "find": r"^-(delete|exec|ok|fpr|fls)",
    "sort": r"^(-[a-zA-Z]*o|--o)",
    "tree": r"^-[a-zA-Z]*o",
    "iconv": r"^(-[a-zA-Z]*o|--o)",
    "uniq": r"(?s)^[^-\n].*^[^-\n]",
    "sed": r"^(-[a-zA-Z]*[if]|--[if])|(?<![a-z-])[gip]*[wWe](\s|$)",
    "awk": r"^-[a-zA-Z]*[if]|system|\bprintf?\b[^;}]*[>|]|\|\s*getline",
    "curl": r"^(-[a-zA-Z]*[oOcDK]|--(output|remote-name|cookie-jar|dump|config|trace|stderr))",
    "git": r"\A(?!(status|diff|log|show|blame|grep|rev-parse|ls-files|shortlog|describe)$)|^--output",
    "env": r".",
}
# These change the paths that they are given. The others' arguments are as likely to be words or inputs.
_WRITERS = """rm unlink rmdir mv truncate tee touch chmod sed perl gzip gunzip rename remove-item ri del erase rd
    move-item move rename-item ren set-content add-content clear-content out-file new-item"""
_COPIERS = "cp ln install rsync mv copy-item copy move-item move"
_WRAPPERS = ("sudo", "command", "nohup", "time", "xargs")
_NO_FILE = r"\d|-|/dev/(null|stdout|stderr|tty)|\$null|nul"

Expand = Callable[[Sequence[str]], Iterator[Path]]


@dataclass
class Effects:
    folders: list[Path] = field(default_factory=list)
    """Where the commands that may change something run. Empty if all of them only read."""
    named: list[Path] = field(default_factory=list)
    """Paths that they plainly write, move or delete."""
    replaced: list[Path] = field(default_factory=list)
    """Those of them whose content would be lost: a `>` empties them, or a file that exists is put in their place."""


def effects_of(script: str, cwd: Path, resolve: Callable[[str], Path], *, powershell: bool = False) -> Effects:
    """`resolve` is given the paths that do not start from the working folder. Globs are tried on this machine."""

    def locate(word: str) -> Path:
        word = re.sub(r"^\$(HOME|\{HOME\}|env:USERPROFILE)(?=[/\\]|$)", "~", word)
        return resolve(word) if word.startswith(("~", "/")) else cwd / word

    def expand(words: Sequence[str]) -> Iterator[Path]:
        for path in (locate(word) for word in words if 0 < len(word) < 1000 and "\0" not in word):
            is_literal = not glob.has_magic(str(path)) or os.path.lexists(path)
            yield from [path] if is_literal else map(Path, glob.iglob(str(path)))  # noqa: PTH207

    effects = Effects()
    try:
        commands = list(windows_commands_in(script) if powershell else commands_in(script))
    except UnreadableScriptError:
        return Effects([cwd])
    for command in commands:
        words = command.words
        while len(words) > 1 and words[0] in _WRAPPERS and not words[1].startswith("-"):
            words = words[1:]
        program, arguments = words[0].lower() if words else "", words[1:]
        written = [word for word in command.writes if not re.fullmatch(_NO_FILE, word, re.IGNORECASE)]
        if program in ("cd", "pushd", "set-location") and not written:
            cwd = locate(arguments[-1] if arguments else "~")
        elif written or not _only_reads(program, arguments, powershell=powershell):
            effects.folders.append(cwd)
            named = chain(expand(written), _named(program, arguments, expand))
            emptied = expand([word for word in written if word not in command.appends])
            replaced = chain(emptied, _written_over(program, arguments, expand))
            effects.replaced += islice(replaced, MAX_NAMED_PATHS - len(effects.replaced))
            effects.named += islice(named, MAX_NAMED_PATHS - len(effects.named))
    return effects


def only_reads(script: str) -> bool:
    return not effects_of(script, Path(), Path).folders


def _only_reads(program: str, arguments: Sequence[str], *, powershell: bool) -> bool:
    if not program:
        return not powershell  # There, `[IO.File]::Delete(…)` has no program.
    if program in _READERS_UNLESS:
        return not re.search(_READERS_UNLESS[program], "\n".join(arguments), re.MULTILINE)
    return program in READERS or program in _MORE_READERS.split()


def _transfers(program: str, arguments: Sequence[str], expand: Expand) -> Iterator[tuple[Path, Path]]:
    """Each file that is copied or moved, and where to."""
    operands = [word for word in arguments if not word.startswith("-")] if program in _COPIERS.split() else []
    for target in expand(operands[-1:]):
        for source in expand(operands[:-1]):
            yield source, target / source.name if os.path.isdir(target) else target  # noqa: PTH112


def _written_over(program: str, arguments: Sequence[str], expand: Expand) -> Iterator[Path]:
    """A source that is not there yet is the line's own draft, as in `sort a > b && mv b a`."""
    if program == "tar" and arguments and re.fullmatch(r"-?[a-zA-Z]*c[a-zA-Z]*f", arguments[0]):
        return expand(arguments[1:2])
    return (to for source, to in _transfers(program, arguments, expand) if source != to and os.path.lexists(source))


def _named(program: str, arguments: Sequence[str], expand: Expand) -> Iterator[Path]:
    operands = [word for word in arguments if not word.startswith("-")]
    if program in _COPIERS.split():
        for source, target in _transfers(program, arguments, expand):
            yield from [source, target] if program in _WRITERS.split() else [target]
    elif program in _WRITERS.split():
        yield from expand(operands[1:] if program in ("chmod", "sed", "perl") and len(operands) > 1 else operands)
    elif program == "mkdir":
        yield from (path for path in expand(operands) if not os.path.lexists(path))
    elif program == "find" and "-delete" in arguments:
        yield from expand(operands[:1])
    else:
        yield from expand([word for flag, word in pairwise(arguments) if flag in ("-o", "--output", "-OutFile")])
