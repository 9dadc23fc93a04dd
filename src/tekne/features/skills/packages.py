"""Giving a command the Python packages that it needs in order to follow a skill.

Only that command runs in the skill's environment. Any other `python` is still the user's own.
"""

import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from tekne.config.files import user_path
from tekne.contracts.events import Notice
from tekne.execution.backends import Local
from tekne.features.skills.environments import Environment
from tekne.features.skills.requirements import declared_in, imports_in, module_of, named_by, pip_installs_in, source_of
from tekne.features.skills.settings import InstallSettings
from tekne.features.skills.skill import Skill
from tekne.runtime.scope import Scope
from tekne.safety.approvals import Action

RULE = "install Python packages"

_COMMAND_START = r"(?m)(?:^|[;&|(])\s*(?:\w+=\S*\s+)*"
_USUAL_PYTHON = rf"""{_COMMAND_START}(?:(?:timeout|time|env|exec)\b[^\n;&|]*?\s)?(?:python3?|pip3?|["']?\S+\.py)\b"""
_OWN_ENVIRONMENT = r"[/\\]activate\b|conda activate"


class Packages:
    def __init__(self, scope: Scope) -> None:
        self.app, self.emit = scope.app, scope.emit
        self.shell, self.approvals = scope.workspace.shell, scope.workspace.approvals
        self.variables = {name: value for name, value in os.environ.items() if not self.app.secrets.is_withheld(name)}

    async def for_command(self, command: str, workdir: str, skills: Iterable[Skill]) -> dict[str, str]:
        """The variables to run it with, once all that it needs is installed."""
        if re.search(_OWN_ENVIRONMENT, command):
            return {}
        runs_python = bool(re.search(_USUAL_PYTHON, command))
        programs = [word for word in re.findall(rf"{_COMMAND_START}([\w-]+)\s", command) if not shutil.which(word)]
        if not runs_python and not programs:
            return {}
        scripts = list(self._scripts_in(command, workdir)) if runs_python else []
        if self.shell.exports.has_python_environment:  # Then only a skill's own scripts run in another.
            skills = [skill for skill in skills if any(skill.folder in path.parents for path in scripts)]
        for skill in sorted(skills, key=lambda skill: not any(skill.folder in path.parents for path in scripts)):
            environment, named = self._environment(skill), named_by(skill)
            blocks = [block for path in scripts if (block := declared_in(source_of(path))) is not None]
            asked = [*(pip_installs_in(command) if runs_python else ()), *programs]
            wanted = [named[module] for module in map(module_of, asked) if module in named]
            code = "\n".join([command, *map(source_of, scripts)]) if runs_python and not blocks else ""
            modules = sorted(module for module in imports_in(code) if module.lower() in named)
            imported = [named[module.lower()] for module in modules]
            needs_it = blocks or wanted or (imported and not environment.lacks(imported))
            if needs_it or (imported and not await environment.usual_python_has(modules)):
                await self._provide(skill, [*(each for block in blocks for each in block), *wanted, *imported])
                path = os.pathsep.join([environment.path("scripts"), self.variables.get("PATH", "")])
                return {"PATH": path, "VIRTUAL_ENV": str(environment.folder)}
        return {}

    async def for_code(self, code: str, skills: Iterable[Skill]) -> dict[str, str]:
        """The same for `execute_code`, which runs on Tekne's own Python."""
        absent = sorted(module.lower() for module in imports_in(code) if not importlib.util.find_spec(module))
        for skill in skills if absent else ():
            named = named_by(skill)
            if wanted := [named[module] for module in absent if module in named]:
                await self._provide(skill, wanted)
                return {"PYTHONPATH": self._environment(skill).path("purelib")}
        return {}

    def _environment(self, skill: Skill) -> Environment:
        name = "-".join([*re.findall(r"[^\W_]+", skill.name.lower()[:60]), *map(str, sys.version_info[:2])])
        return Environment(self.app.home.python_environments / name, self.variables)

    async def _provide(self, skill: Skill, requirements: list[str]) -> None:
        environment = self._environment(skill)
        if missing := environment.lacks(requirements):
            action = f"pip install {' '.join(missing)}"
            allowed = self.app.config.read(InstallSettings).allow_lazy_installs
            rule = "" if allowed and not self.approvals.injection_seen else RULE
            await self.approvals.require(action, [Action(action, rule)])
            self.emit(Notice(f"Installing {', '.join(missing)} for the skill {skill.name}, in {environment.folder}."))
        await environment.provide(requirements, may_build=isinstance(self.shell.backend, Local))

    def _scripts_in(self, command: str, workdir: str) -> Iterator[Path]:
        """The Python files that it names, and those beside them that they import."""
        word = r""""([^"\n]+{0})"|'([^'\n]+{0})'|([^\s"';&|<>()=]+{0})"""
        folder = self.shell.resolve(workdir)
        for entered in re.findall(rf"\bcd (?:{word.format('')})", command):
            folder /= user_path("".join(entered))
        for written in re.findall(word.format(r"\.py\b"), command[:10_000]):
            path = Path(os.path.normpath(folder / user_path("".join(written))))
            if source := source_of(path):
                yield path
                yield from filter(source_of, (path.with_name(f"{module}.py") for module in imports_in(source)))
