"""What the skills in a conversation need in order to work: environment variables, and Python packages."""

from typing import Any

from tekne.contracts.extension import Extension
from tekne.contracts.tools import Tool, ToolResult
from tekne.features.skills.format import Document
from tekne.features.skills.skill import Skill
from tekne.features.skills.variables import Variables
from tekne.runtime.scope import Scope


class SkillDependencies(Extension):
    def __init__(self, scope: Scope) -> None:
        self.shell = scope.workspace.shell
        self.variables = Variables(scope)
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
        from tekne.features.skills.packages import Packages

        skills = [skill for skill in self._in_use.values() if skill.folder.is_dir()]
        if name == "terminal":
            command, workdir = (str(arguments.get(key) or "") for key in ("command", "workdir"))
            variables = await Packages(self._scope).for_command(command, workdir, skills)
        else:
            variables = await Packages(self._scope).for_code(str(arguments.get("code") or ""), skills)
        self._lent = {key: self.shell.environment.get(key) for key in variables}
        self.shell.environment.update(variables)

    async def after_tool(self, name: str, arguments: dict[str, Any], result: ToolResult) -> ToolResult:
        self._take_back()
        return result

    async def aclose(self) -> None:
        self._take_back()

    def _take_back(self) -> None:
        lent, self._lent = self._lent, {}
        for key, earlier in lent.items():
            if earlier is None:
                del self.shell.environment[key]
            else:
                self.shell.environment[key] = earlier
