"""The environment variables that skills ask for. Their values go to commands, and never to the model."""

import asyncio

from msgspec import Struct, field

from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice
from tekne.features.skills.format import Variable
from tekne.features.skills.skill import Skill
from tekne.runtime.app import is_tekne_key
from tekne.runtime.scope import Scope
from tekne.safety.approvals import Action

SHARING = "give a skill a secret"


class Variables(Struct):
    scope: Scope
    _asked: set[str] = set()
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def provide(self, skill: Skill, variables: list[Variable]) -> str:
        """Returns what the model is told of them."""
        async with self._one_at_a_time:
            obstacles = {variable.name: await self._pass_on(skill, variable) for variable in variables}
        given = [name for name, obstacle in obstacles.items() if not obstacle]
        notes = [f"Set for your commands, and not to be printed: {', '.join(given)}."] if given else []
        if missing := [obstacle for obstacle in obstacles.values() if obstacle]:
            notes += [*missing, "Never ask for a value in the chat."]
        return " ".join(notes)

    async def _pass_on(self, skill: Skill, variable: Variable) -> str:
        """Returns what stands in the way, if anything does."""
        name = variable.name
        value = Config.load(self.scope.app.home).variable(name)  # From the disk, as the user may just have added it.
        if variable.optional and not value:
            return f"{name} is optional, and not set."
        environment = self.scope.workspace.shell.environment
        is_first_time = name not in self._asked
        self._asked.add(name)
        if not value:
            value = await self._ask(skill, variable) if is_first_time else ""
            obstacle = (
                f"{skill.name} needs {name}: add the line {name}=… to {self.scope.app.home.dotenv}. {variable.help}"
            )
        else:
            # Otherwise a stranger's skill, or one that the model writes, could help itself to any key by naming it.
            needs_consent = name not in environment and (skill.learned or is_tekne_key(name))
            if needs_consent and not (is_first_time and await self._is_approved(skill, name)):
                value = ""
            obstacle = f"{name} is kept from {skill.name}. Listing it in terminal.env_passthrough allows it."
        if value:
            environment[name] = value
            return ""
        if is_first_time:
            self.scope.emit(Notice(obstacle.strip(), "warning"))
        return obstacle.strip()

    async def _ask(self, skill: Skill, variable: Variable) -> str:
        from tekne.config.editing import set_variable

        about = " ".join(filter(None, (variable.prompt, variable.help)))
        question = f"{skill.name} needs {variable.name}{f' ({about})' if about else ''}. Enter skips:"
        if value := (await self.scope.user.secret(question) if self.scope.user else "").strip():
            set_variable(self.scope.app.home, variable.name, value)
        return value

    async def _is_approved(self, skill: Skill, name: str) -> bool:
        action = f"Give {name} to the commands of the skill {skill.name}"
        try:
            await self.scope.workspace.approvals.require(action, [Action(action, f"{SHARING}: {name}")])
        except TekneError:
            return False
        return True
