"""What the skills in a conversation need in order to work: environment variables, and Python packages."""

import os
import re
from typing import TYPE_CHECKING, Any

from tekne.contracts.extension import Extension
from tekne.contracts.tools import Tool, ToolResult
from tekne.features.skills.format import Document
from tekne.features.skills.settings import InstallSettings
from tekne.features.skills.skill import Skill
from tekne.features.skills.variables import Variables
from tekne.models.providers import PROVIDERS
from tekne.runtime.scope import Scope

if TYPE_CHECKING:
    from tekne.features.skills.packages import Packages


class SkillDependencies(Extension):
    def __init__(self, scope: Scope) -> None:
        self.shell, approvals = scope.workspace.shell, scope.workspace.approvals
        self.variables = Variables(
            scope.app.home, self.shell.environment, scope.user, approvals, _is_tekne_key, scope.emit
        )
        self._scope = scope
        self._in_use: dict[str, Skill] = {}
        # The variables that were changed for the running command, with their earlier values.
        self._lent: dict[str, str | None] = {}

    async def take_up(self, skill: Skill, document: Document) -> str:
        """Called whenever a skill is in the model's context. Returns what the model is told with it."""
        self._in_use = {skill.name: skill} | {name: each for name, each in self._in_use.items() if name != skill.name}
        return await self.variables.provide(skill, document.variables)

    async def before_tool(self, tool: Tool, arguments: dict[str, Any]) -> None:
        self._take_back()
        name = tool.spec.name
        if name not in ("terminal", "execute_code") or not self._in_use or not self.shell.backend.shares_paths:
            return
        skills = [skill for skill in self._in_use.values() if skill.folder.is_dir()]
        if name == "terminal":
            command, workdir = (str(arguments.get(key) or "") for key in ("command", "workdir"))
            variables = await self._packages().for_command(command, workdir, skills)
        else:
            variables = await self._packages().for_code(str(arguments.get("code") or ""), skills)
        self._lent = {key: self.shell.environment.get(key) for key in variables}
        self.shell.environment.update(variables)

    async def after_tool(self, name: str, arguments: dict[str, Any], result: ToolResult) -> ToolResult:
        self._take_back()
        return result

    async def aclose(self) -> None:
        self._take_back()

    def _packages(self) -> "Packages":
        from tekne.features.skills.packages import Packages

        app, approvals = self._scope.app, self._scope.workspace.approvals
        own = {name: value for name, value in os.environ.items() if not app.secrets.is_withheld(name)}
        allowed = app.config.read(InstallSettings).allow_lazy_installs
        return Packages(app.home.python_environments, self.shell, own, approvals, allowed, self._scope.emit)

    def _take_back(self) -> None:
        lent, self._lent = self._lent, {}
        for key, earlier in lent.items():
            if earlier is None:
                del self.shell.environment[key]
            else:
                self.shell.environment[key] = earlier


def _is_tekne_key(name: str) -> bool:
    chat_app = r"(TELEGRAM|SLACK|DISCORD|WHATSAPP|FEISHU)_\w*(BOT_TOKEN|APP_TOKEN|ACCESS_TOKEN|SECRET)"
    return bool(re.fullmatch(chat_app, name)) or any(name in provider.key_variables for provider in PROVIDERS)
