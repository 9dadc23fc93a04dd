"""Where Tekne keeps things. The layout follows Hermes's."""

import os
import re
import sys
from pathlib import Path

from msgspec import Struct

from tekne.config.files import read_text
from tekne.contracts.errors import TekneError

DEFAULT_PROFILE = "default"
_CHOSEN = "_TEKNE_PROFILE_IS_CHOSEN"
_PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class Home(Struct, frozen=True):
    path: Path

    @classmethod
    def locate(cls) -> "Home":
        """`$TEKNE_HOME` or the usual folder. The command sets that variable when a profile is chosen."""
        if chosen := os.environ.get("TEKNE_HOME"):
            return cls(Path(chosen).expanduser().absolute())
        if sys.platform == "win32":
            return cls(Path(os.environ["LOCALAPPDATA"]) / "tekne")
        return cls(Path.home() / ".tekne")

    @classmethod
    def active(cls) -> "Home":
        """The same, or the profile that `tekne profile use` chose."""
        home = cls.locate()
        if home != home.root or os.environ.get(_CHOSEN) or not home.active_profile.exists():
            return home
        try:
            return home.profile(read_text(home.active_profile).strip() or DEFAULT_PROFILE)
        except TekneError as error:
            raise TekneError(
                f"{home.active_profile}: {error.cause}", "Run `tekne -p default profile use NAME`."
            ) from None

    @property
    def variables(self) -> dict[str, str]:
        """What keeps a child process in this home."""
        return {"TEKNE_HOME": str(self.path), _CHOSEN: "1"}

    @property
    def root(self) -> "Home":
        """The default profile's home, which holds the others."""
        return Home(self.path.parents[1]) if self.path.parent.name == "profiles" else self

    @property
    def profile_name(self) -> str:
        return DEFAULT_PROFILE if self.root == self else self.path.name

    def profile_names(self) -> list[str]:
        folders = (self.root.path / "profiles").glob("*")
        named = (each.name for each in folders if each.is_dir() and _PROFILE_NAME.fullmatch(each.name))
        return [DEFAULT_PROFILE, *sorted(named)]

    def profile(self, name: str, *, must_exist: bool = True) -> "Home":
        """The home of the profile with this name, asked from any profile."""
        name = name.strip().lower()
        if name == DEFAULT_PROFILE:
            return self.root
        if not _PROFILE_NAME.fullmatch(name):
            fix = "Use up to 64 letters, digits, - and _, starting with a letter or digit."
            raise TekneError(f"`{name}` cannot be a profile's name.", fix)
        home = Home(self.root.path / "profiles" / name)
        if must_exist and not home.path.is_dir():
            fix = f"Create it with `tekne profile create {name}`, or use one of: {', '.join(self.profile_names())}."
            raise TekneError(f"There is no profile {name}.", fix)
        return home

    def create(self) -> None:
        try:
            for home in (self.root, self):
                home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise TekneError(
                f"Cannot create Tekne's home at {self.path}: {error.strerror}.",
                "Set TEKNE_HOME to a folder that you can write to.",
            ) from None

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def dotenv(self) -> Path:
        return self.path / ".env"

    @property
    def database(self) -> Path:
        return self.path / "state.db"

    @property
    def skills(self) -> Path:
        return self.path / "skills"

    @property
    def memories(self) -> Path:
        return self.path / "memories"

    @property
    def plugins(self) -> Path:
        return self.path / "plugins"

    @property
    def active_profile(self) -> Path:
        """Names the profile that is meant when none is given."""
        return self.root.path / "active_profile"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def models(self) -> Path:
        return self.path / "models"

    @property
    def cache(self) -> Path:
        """Indexes and saved tool output. All of it may be deleted."""
        return self.path / "cache"

    @property
    def reserve(self) -> Path:
        """Takes up room that is given back when the disk is full."""
        return self.cache / "reserve"

    @property
    def python_environments(self) -> Path:
        """One for each skill that has needed packages."""
        return self.cache / "python"

    @property
    def locks(self) -> Path:
        return self.path / "locks"
