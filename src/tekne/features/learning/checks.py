"""Running the commands that say whether a task was done."""

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.learning.episodes import Evidence
from tekne.features.learning.settings import LearningSettings
from tekne.runtime.scope import Scope


class Checks:
    """For one turn. They run where it began, wherever the model has gone since."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._folder = str(scope.workspace.shell.cwd)

    async def of_skill(self, command: str) -> tuple[int | None, str]:
        workspace = self._scope.workspace
        self._scope.rights.require("a check", "terminal")
        await workspace.commands.require(command, workspace.shell.cwd)
        return await self._run(command)

    async def asked(self) -> Evidence | None:
        """The user's own `--check`, which needs no approval."""
        if not (command := self._scope.options.check):
            return None
        try:
            code, output = await self._run(command)
        except TekneError as error:
            code, output = 1, error.cause
        ending = "passed" if code == 0 else "timed out" if code is None else f"exited with {code}"
        detail = f"`{command}` {ending}. {one_line(output[-600:], 600) if code else ''}".strip()
        return Evidence("check", "success" if code == 0 else "failure", detail, command)

    async def _run(self, command: str) -> tuple[int | None, str]:
        await self._scope.workspace.follow_settings()
        seconds = self._scope.app.config.read(LearningSettings).check_timeout
        return await self._scope.workspace.run(command, seconds, self._folder)
