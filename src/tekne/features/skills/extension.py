"""Wiring the skill library."""

import os
import re
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from tekne.config.files import user_path
from tekne.contracts.extension import Extension
from tekne.features.skills.service import audience, open_library
from tekne.models.providers import PROVIDERS
from tekne.runtime.scope import Scope
from tekne.skills.dependencies import SkillDependencies
from tekne.skills.extension import SkillsExtension
from tekne.skills.presenting import Presenter
from tekne.skills.routing import Router
from tekne.skills.settings import InstallSettings, SkillSettings
from tekne.skills.status import SkillStatuses
from tekne.skills.variables import Variables

if TYPE_CHECKING:
    from tekne.skills.packages import Packages


def extensions(scope: Scope) -> list[Extension]:
    app, cleanup = scope.app, ExitStack()
    skills = app.part(open_library)
    if scope.options.skill_dirs:
        folders = [user_path(folder).absolute() for folder in scope.options.skill_dirs]
        skills = cleanup.enter_context(skills.extended(folders))

    def current_router() -> Router:
        equipped = replace(audience(app, scope.options), tools=scope.toolbox.tools, toolsets=scope.toolbox.toolsets)
        return Router(skills, SkillStatuses(app.database), equipped)

    presenter = Presenter(app.config.read(SkillSettings), scope.transcript.id)
    dependencies = _dependencies(scope)
    return [SkillsExtension(current_router, presenter, dependencies, scope.model.info, cleanup), dependencies]


def _dependencies(scope: Scope) -> SkillDependencies:
    app, shell, approvals = scope.app, scope.workspace.shell, scope.workspace.approvals

    def packages() -> "Packages":
        from tekne.skills.packages import Packages

        own = {name: value for name, value in os.environ.items() if not app.secrets.is_withheld(name)}
        allowed = app.config.read(InstallSettings).allow_lazy_installs
        return Packages(app.home.python_environments, shell, own, approvals, allowed, scope.emit)

    variables = Variables(app.home, shell.environment, scope.user, approvals, _is_tekne_key, scope.emit)
    return SkillDependencies(shell, variables, packages)


def _is_tekne_key(name: str) -> bool:
    chat_app = r"(TELEGRAM|SLACK|DISCORD|WHATSAPP|FEISHU)_\w*(BOT_TOKEN|APP_TOKEN|ACCESS_TOKEN|SECRET)"
    return bool(re.fullmatch(chat_app, name)) or any(name in provider.key_variables for provider in PROVIDERS)
