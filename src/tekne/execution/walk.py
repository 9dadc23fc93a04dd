"""Going through a project's own files: those that .gitignore does not list and no tool generated."""

import contextlib
import os
import re
import stat
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from tekne.config.files import GENERATED_FOLDERS

NEVER_ENTERED = (".git", ".hg", ".svn", ".worktrees", *GENERATED_FOLDERS)


def project_paths(root: Path) -> Iterator[Path]:
    """Files, links and folders below `root`, in order. Links are not followed."""
    return (Path(entry.path) for entry, is_own in project_entries(root) if is_own)


def project_entries(root: Path, skip: Path | None = None) -> Iterator[tuple[os.DirEntry[str], bool]]:
    """Each with whether it is the project's own. Folders that are not, are not entered."""
    skipped = str(skip)
    waiting: list[tuple[str, tuple[_Ignores, ...]]] = [(str(root), ())]
    while waiting:
        folder, ignores = waiting.pop()
        try:
            with os.scandir(folder) as found:
                entries = sorted((_is_folder(entry), entry.name, entry) for entry in found)
        except OSError:
            continue
        if any(name == ".gitignore" and entry.is_file() for _, name, entry in entries):
            with contextlib.suppress(OSError):
                ignores = (_Ignores(folder), *ignores)
        entered = []
        for is_folder, name, entry in entries:
            is_own = name not in NEVER_ENTERED and entry.path != skipped
            is_own = is_own and not (ignores and _ignored(entry.path + "/" * is_folder, ignores))
            yield entry, is_own
            if is_own and is_folder:
                entered.append((entry.path, ignores))
        waiting += reversed(entered)


def fits(file: Path, root: Path, glob: str) -> bool:
    """In any letter case. A glob with a slash is matched against the path from `root`, any other against the name."""
    name = (file.relative_to(root).as_posix() if "/" in glob else file.name).lower()
    return fnmatch(name, glob.lower()) or fnmatch(name, glob.lower().replace("**/", ""))


class _Ignores:
    """One folder's .gitignore."""

    def __init__(self, folder: str) -> None:
        from pathspec import GitIgnoreSpec

        self._start = len(folder.rstrip(os.sep)) + 1
        specs = []
        for line in Path(folder, ".gitignore").read_text(encoding="utf-8-sig", errors="replace").splitlines():
            with contextlib.suppress(ValueError, re.error):  # Git passes over a line that it cannot read, too.
                specs.append((line, GitIgnoreSpec.from_lines([line])))
        self._spec = GitIgnoreSpec([pattern for _, spec in specs for pattern in spec.patterns])
        # Trying each pattern on each path is most of a walk's time. Few paths hold the plain text of any pattern.
        words = (_plain_text(line) for line, spec in specs if any(each.include is not None for each in spec.patterns))
        self._may_match = re.compile("|".join(map(re.escape, words)) or "(?!)").search

    def verdict(self, path: str) -> bool | None:
        name = path[self._start :]
        return self._spec.check_file(name).include if self._may_match(name) else None


def _plain_text(pattern: str) -> str:
    """The longest text that every path that matches must hold."""
    return max(re.split(r"\[.*\]|\\.?|[*?/!\s]", pattern), key=len)


def _ignored(path: str, nearest_first: tuple[_Ignores, ...]) -> bool:
    """As in git, the nearest .gitignore that says anything of the path decides."""
    verdicts = (each.verdict(path) for each in nearest_first)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    if not entry.is_dir(follow_symlinks=False):
        return False
    if sys.platform == "win32":  # A junction is a link in all but name.
        return entry.stat(follow_symlinks=False).st_reparse_tag != stat.IO_REPARSE_TAG_MOUNT_POINT
    return True
