"""`-w`: a git worktree for one conversation, removed afterwards only if it holds nothing of its own."""

import secrets
from pathlib import Path

from msgspec import Struct

from tekne.config.files import GENERATED_FOLDERS, replace_file
from tekne.contracts.errors import TekneError
from tekne.execution.git import git

FOLDER = ".worktrees"
_PREFIX = "tekne-"
_CACHES = tuple(f"{name}/" for name in (*GENERATED_FOLDERS, ".pytest_cache", ".mypy_cache", ".ruff_cache"))


class Worktree(Struct, frozen=True):
    path: Path

    @property
    def repository(self) -> Path:
        return self.path.parents[1]

    @property
    def branch(self) -> str:
        return f"tekne/{self.path.name.removeprefix(_PREFIX)}"

    @property
    def git_folder(self) -> Path:
        """Commits made in the worktree are written here."""
        return (self.repository / git(self.repository, "rev-parse", "--git-common-dir")).resolve()

    @classmethod
    def holding(cls, folder: Path) -> "Worktree | None":
        """The one of Tekne's that this path lies in, or lay in."""
        ours = (each for each in (folder, *folder.parents) if each.parent.name == FOLDER)
        return next((cls(each) for each in ours if each.name.startswith(_PREFIX)), None)

    @classmethod
    def create(cls, folder: Path) -> "Worktree":
        try:
            repository = Path(git(folder, "rev-parse", "--show-toplevel"))
            git(folder, "rev-parse", "--verify", "HEAD")
        except TekneError as error:
            fix = error.fix or "Run it in one, or leave out -w."
            raise TekneError(f"-w needs a git repository with a commit, and found none at {folder}.", fix) from None
        if not (ignore := repository / FOLDER / ".gitignore").exists():
            replace_file(ignore, "*\n")
        worktree = cls(repository / FOLDER / f"{_PREFIX}{secrets.token_hex(4)}")
        git(repository, "worktree", "add", "-b", worktree.branch, str(worktree.path), "HEAD")
        return worktree

    def counterpart(self, folder: Path) -> Path:
        """The worktree's copy of this folder of the repository, or its top if git does not track the folder."""
        copy = self.path / git(folder, "rev-parse", "--show-prefix")
        return copy if copy.is_dir() else self.path

    def remove_if_unused(self) -> str:
        """Returns what it holds that the repository's own branch lacks, or "" once it has been removed."""
        changes = git(self.path, "status", "--porcelain", "--ignored=matching", "--untracked-files=normal")
        if any(not (line.startswith("!!") and line.endswith(_CACHES)) for line in changes.splitlines()):
            return "files that are not committed"
        merged = git(self.repository, "rev-parse", "HEAD")
        if git(self.path, "rev-list", "-1", "HEAD", self.branch, "--not", merged):
            return "commits that are not merged"
        git(self.repository, "worktree", "remove", str(self.path))
        git(self.repository, "branch", "-d", self.branch)
        return ""
