"""Which commands, scripts and changes to files need approval. The shell parser is slow to import, so it waits."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.safety.approvals import AFTER_INJECTION, Action, Approvals
from tekne.safety.shell_rules import DELETE, PROTECTED_WRITE, is_protected

if TYPE_CHECKING:
    from tekne.safety.shell_risks import Reader

READ_ONLY_WRITE = "write to a read-only file"


@dataclass
class CommandPolicy:
    home: Home
    approvals: Approvals
    powershell: bool = False
    has_network: bool = True

    async def require(self, command: str, cwd: Path) -> None:
        await self._require(command, self._reader(cwd).script(command, powershell=self.powershell))

    async def require_code(self, code: str, cwd: Path) -> None:
        await self._require(code, self._reader(cwd).code(code))

    async def require_input(self, command: str, text: str) -> None:
        """For typing into a running command: a shell or an interpreter runs what it is given."""
        await self._require(text, self._reader(Path()).typed_into(command, text))

    async def _require(self, action: str, steps: Sequence[Action]) -> None:
        if self.approvals.injection_seen and self.has_network:
            steps = [*steps, *(Action(step.text, AFTER_INJECTION) for step in steps if step.may_send)]
        await self.approvals.require(action, steps)

    def _reader(self, cwd: Path) -> "Reader":
        from tekne.safety.own_files import OwnFiles
        from tekne.safety.shell_risks import Reader

        return Reader(OwnFiles(self.home), cwd)


class FilePolicy(Struct, frozen=True):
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
