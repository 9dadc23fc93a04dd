"""Slips that a small model makes in a command whose meaning is plain. The guards see the repaired command."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from tekne.contracts.text import FILE_NAME
from tekne.execution.dialects import POWERSHELL
from tekne.execution.shell import Shell
from tekne.features.compact.changes import quoted
from tekne.features.compact.progress import Progress
from tekne.features.compact.wording import mentions_a_folder
from tekne.safety.shell_syntax import UnreadableScriptError, commands_in

_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*\""""


def repaired(command: str, progress: Progress, shell: Shell) -> str | None:
    """None if it is past repair."""
    if is_cut_by_a_quote(command):
        return None
    command = with_quotes(command, progress.listing)
    if shell.dialect.name == POWERSHELL:
        return command
    if not progress.has_skill:
        command = without_extras(command if progress.steps else up_to_parsing(command), progress.part)
    if not shell.backend.shares_paths:
        return command
    return with_folders(command, shell.cwd, folder_was_mentioned=mentions_a_folder(progress.request.text_for_model))


def with_quotes(command: str, listing: str) -> str:
    """Quote the names that are quoted in the listing's first line."""
    names = re.findall(r"(?<= )'([^'\n]+?)/?'(?=,| and |$)", listing.partition("\n")[0])
    if not names or "<<" in command:
        return command
    bare = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = rf"{_QUOTED}|(?<![^\s/>])({bare})(?![^\s/;&|])"
    return re.sub(pattern, lambda found: f"'{found[1]}'" if found[1] else found[0], command)


def up_to_parsing(command: str) -> str:
    """Stop a pipeline where it would pick columns from output that nobody has seen. The guess is usually wrong."""
    for found in re.finditer(
        rf"{_QUOTED}|([(`]|<<|\b(?:do|then)\b)|(?<!\|)(\|\s*(?:cut|awk|xargs|sort -[nk]\w*)\b)", command
    ):
        if found[1] or found[2]:
            return command[: found.start()].rstrip() if found[2] else command
    return command


def without_extras(command: str, request: str) -> str:
    """Asked for one thing about one file, the model likes to chain on more. Only what builds on the first is kept."""
    if (
        not request.isascii()
        or len(FILE_NAME.findall(request)) != 1
        or re.search(r"\b(?:and|then|also|all)\b", request)
    ):
        return command
    joints = [found for found in re.finditer(rf"{_QUOTED}|( && )", command) if found[1]]
    for start, joint in zip([0, *(each.end() for each in joints)], joints, strict=False):
        words = command[start : joint.start()].split()
        if words[:1] in (["mv"], ["cp"]) or ">>" in words:
            is_used = not words[-1].endswith(("/", ".")) and words[-1] in command[joint.end() :].split()
            return command if is_used or re.search(r"[(`]|\bdo\b", command) else command[: joint.start()]
    return command


def is_cut_by_a_quote(command: str) -> bool:
    """A double quote that is not escaped ends the JSON string, and with it the command."""
    return bool(re.search(r"(?:[ =]|\becho|\bprintf)$", command))


def with_folders(command: str, cwd: Path, *, folder_was_mentioned: bool) -> str:
    """First make the folders that it moves, copies or writes into, if they are below `cwd` and missing."""
    try:
        commands = commands_in(command)
    except UnreadableScriptError:
        return command
    wanted: list[PurePosixPath] = []
    for each in commands:
        program, *words = [word for word in each.words if not word.startswith("-")] or [""]
        if program in ("cd", "pushd", "mkdir"):
            break
        wanted += (PurePosixPath(name).parent for name in (*each.writes, *words * (program == "touch")))
        if program in ("mv", "cp") and len(words) > 1 and "-t" not in each.words:
            *sources, target = words
            is_folder = len(sources) > 1 or "*" in sources[0] or target.endswith("/")
            loses_suffix = PurePosixPath(sources[0]).suffix and "." not in target
            is_into = (is_folder or (loses_suffix and folder_was_mentioned)) and not os.path.isdir(cwd / sources[0])  # noqa: PTH112
            wanted.append(PurePosixPath(target) if is_into else PurePosixPath(target).parent)
    missing = [quoted(str(path)) for path in _below(wanted) if not os.path.lexists(cwd / path)]
    return f"mkdir -p {' '.join(dict.fromkeys(missing))} && {command}" if missing else command


def _below(paths: Iterable[PurePosixPath]) -> Iterable[PurePosixPath]:
    return (path for path in paths if re.fullmatch(r"\w[\w ./-]*", str(path)) and ".." not in path.parts)
