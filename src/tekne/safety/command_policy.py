"""Which commands and scripts need approval. The parser is slow to import, so it is loaded with the first one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tekne.config.home import Home
from tekne.safety.approvals import AFTER_INJECTION, Action, Approvals

if TYPE_CHECKING:
    from tekne.safety.shell_risks import Reader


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
