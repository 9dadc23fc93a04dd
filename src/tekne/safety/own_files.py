"""Telling whether a word in a command, or a piece of code, names Tekne's own settings or credentials."""

import os
import re
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from tekne.config.home import Home

_SETTINGS = (
    "config.yaml",
    ".env",
    "auth.json",
    "mcp-tokens",
    "state.db",
    "active_profile",
    "soul.md",
    "shell-hooks-allowlist.json",
    "webhook_subscriptions.json",
)
_CODE = ("scripts", "plugins")
_KEPT = ("skills", "memories")
_HOME_VARIABLE = r"(?i)\$(env:)?\{?TEKNE_HOME(:-[^}]*)?\}?|%TEKNE_HOME%|(\$env:LOCALAPPDATA|%LOCALAPPDATA%)/tekne\b"
_USER_VARIABLE = r"(?i)^(~|\$\{?HOME\}?|\$env:USERPROFILE|%USERPROFILE%)(?=/|$)"


@dataclass(frozen=True)
class OwnFiles:
    home: Home

    def locate(self, word: str, cwd: Path) -> Path:
        word = re.sub(_HOME_VARIABLE, lambda _: self.home.path.as_posix(), word.replace("\\", "/"))
        return cwd / re.sub(_USER_VARIABLE, lambda _: Path.home().as_posix(), word)

    def is_setting(self, word: str, cwd: Path) -> bool:
        """A home itself counts, since `cp file ~/.tekne` changes what is in it."""
        first = self._first_name(word, cwd)
        return first == "" or any(fnmatch(name, first or "") for name in (*_SETTINGS, *_CODE))

    def is_kept(self, word: str, cwd: Path) -> bool:
        """Skills and notes."""
        return self._first_name(word, cwd) in _KEPT

    def are_named_in(self, code: str, cwd: Path) -> bool:
        """Code builds its paths from pieces, so naming the home and one of the files is enough."""
        in_home = self._first_name(".", cwd) == ""
        names_home = in_home or re.search(rf"\.tekne\b|TEKNE_HOME|{re.escape(self.home.root.path.as_posix())}\b", code)
        return bool(names_home) and any(name in code.lower() for name in (*_SETTINGS, "plugins"))

    def _first_name(self, word: str, cwd: Path) -> str | None:
        """The top entry of a home that the word lies in, "" for a home itself, and None outside them."""
        if not word or "\0" in word or len(word) > 1000:
            return None
        path, root = (Path(os.path.realpath(each)) for each in (self.locate(word, cwd), self.home.root.path))
        if not path.is_relative_to(root):
            return None
        parts = path.relative_to(root).parts
        return "".join(parts[2:3] if parts[:1] == ("profiles",) else parts[:1]).lower()
