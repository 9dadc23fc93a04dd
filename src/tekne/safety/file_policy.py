"""Which changes by the file tools need approval."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.safety.approvals import Action, Approvals
from tekne.safety.shell_rules import DELETE, PROTECTED_WRITE, is_protected

READ_ONLY_WRITE = "write to a read-only file"


@dataclass(frozen=True)
class FilePolicy:
    home: Home
    approvals: Approvals

    async def require(
        self, writing: Sequence[Path] = (), deleting: Sequence[Path] = (), read_only: Sequence[Path] = ()
    ) -> None:
        steps = [Action(f"delete {path}", DELETE) for path in deleting]
        steps += (Action(f"write {path}", READ_ONLY_WRITE) for path in read_only)
        for path in writing:
            if _is_within(path, self.home.skills):
                raise TekneError("The file tools cannot change skills.", "Use skill_manage, which keeps their history.")
            if _is_within(path, self.home.path) or is_protected(str(path)) or is_protected(str(path.resolve())):
                steps.append(Action(f"write {path}", PROTECTED_WRITE))
        if steps:
            await self.approvals.require("\n".join(step.text for step in steps), steps)


def _is_within(path: Path, folder: Path) -> bool:
    """By any route: a link into the folder, or a link that the folder holds."""
    return any(each.resolve().is_relative_to(folder.resolve()) for each in (path, *path.parents))
