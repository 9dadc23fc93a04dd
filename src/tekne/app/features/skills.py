"""Wiring the skill library."""

import os
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tekne.app.core import App
from tekne.app.options import Options
from tekne.app.rights import rights_of
from tekne.app.scope import Scope
from tekne.config.files import user_path
from tekne.contracts.extension import Extension
from tekne.contracts.health import Check
from tekne.contracts.text import counted
from tekne.models.providers import PROVIDERS
from tekne.skills import starter
from tekne.skills.bundles import FOLDER, Bundles
from tekne.skills.dependencies import SkillDependencies
from tekne.skills.extension import SkillsExtension
from tekne.skills.format import slug
from tekne.skills.library import Library
from tekne.skills.presenting import Presenter
from tekne.skills.routing import Audience, Router
from tekne.skills.settings import InstallSettings, SkillSettings
from tekne.skills.status import SkillStatuses
from tekne.skills.variables import Variables

if TYPE_CHECKING:
    from tekne.skills.packages import Packages


def library(app: App) -> Library:
    """The home's skills, as they are on disk now."""
    opened = app.part(open_library)
    opened.refresh()
    return opened


def bundles(app: App) -> Bundles:
    return Bundles(app.home.path / FOLDER)


def audience(app: App, options: Options) -> Audience:
    settings, rights = app.current_config().read(SkillSettings), rights_of(app, options.caller)
    platform = options.caller.platform or options.source
    disabled = (*settings.disabled, *options.hidden_skills, *settings.platform_disabled.get(platform, ()))
    return Audience(
        options.person,
        {slug(name) for name in disabled},
        has_skills=rights.has("shared_skills"),
        has_owners_skills=rights.has("private_skills"),
    )


def router(app: App, options: Options = Options()) -> Router:  # noqa: B008
    """With no conversation's tools to go by, and by default for the home's owner."""
    return Router(app.part(open_library), SkillStatuses(app.database), audience(app, options))


def warnings(app: App) -> list[str]:
    """All that is amiss with the skills and bundles."""
    skills = library(app)
    absent = [folder for folder in _external_folders(app) if not folder.is_dir()]
    return [
        *(f"skills.external_dirs names {folder}, which is not a folder." for folder in absent),
        *skills.problems(),
        *(skill.warning for skill in skills.all() if skill.warning),
        *bundles(app).problems(),
    ]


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


async def checks(app: App) -> list[Check]:
    skills = library(app)
    found = Check("skills", "ok", f"{counted(len(skills.all()), 'skill')} in {skills.root}")
    return [found, *(Check("skills", "warning", warning) for warning in warnings(app))]


def open_library(app: App) -> Library:
    if app.config.read(SkillSettings).starter:
        starter.refresh(app.home.skills, app.home.locks)
    opened = Library(app.home.skills, app.database, app.home.cache, lambda: _external_folders(app))
    app.cleanup.callback(opened.close)
    return opened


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


def _external_folders(app: App) -> list[Path]:
    return [app.home.path / user_path(folder) for folder in app.config.read(SkillSettings).external_dirs]
