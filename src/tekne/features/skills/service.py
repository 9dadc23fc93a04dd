"""A home's skills, and all that other features may use of them."""

from collections.abc import Sequence
from pathlib import Path

from tekne.config.files import user_path
from tekne.contracts.errors import Check
from tekne.contracts.models import ModelInfo
from tekne.contracts.text import counted
from tekne.contracts.tools import Tool
from tekne.features.skills import hub_lock, starter
from tekne.features.skills.authoring import standard_name
from tekne.features.skills.bundles import FOLDER, Bundles
from tekne.features.skills.discovery import skill_files
from tekne.features.skills.draft import Draft, SkillEdit
from tekne.features.skills.format import FILE_NAME, parse, slug
from tekne.features.skills.hub.taps import Taps
from tekne.features.skills.library import Library
from tekne.features.skills.pitfalls import joined, with_dates, without_expired
from tekne.features.skills.presenting import Presenter
from tekne.features.skills.proposals import Proposal, Proposals
from tekne.features.skills.revisions import PEOPLE, Author, Revision, RevisionOrigin
from tekne.features.skills.routing import Audience, Router
from tekne.features.skills.sections import checks_of, dated, procedure_of, section, with_pitfalls, with_section
from tekne.features.skills.settings import SkillSettings
from tekne.features.skills.skill import Skill
from tekne.features.skills.snapshots import Files, added_lines, changed_names, diff, document_of, text_of, write_folder
from tekne.features.skills.status import Label, SkillStatus, SkillStatuses
from tekne.features.skills.tools import SkillReader, manage_tool
from tekne.features.skills.writer import SkillWriter
from tekne.runtime.app import App, per_app
from tekne.runtime.options import Options
from tekne.runtime.rights import rights_of
from tekne.search.index import Collection

__all__ = [
    "FILE_NAME",
    "PEOPLE",
    "Author",
    "Draft",
    "Files",
    "Label",
    "Proposal",
    "Proposals",
    "Revision",
    "RevisionOrigin",
    "Skill",
    "SkillEdit",
    "SkillSettings",
    "SkillStatus",
    "SkillStatuses",
    "Taps",
    "added_lines",
    "changed_names",
    "checks_of",
    "dated",
    "diff",
    "document_of",
    "hub_lock",
    "joined",
    "manage_tool",
    "parse",
    "procedure_of",
    "section",
    "skill_files",
    "slug",
    "standard_name",
    "starter",
    "text_of",
    "with_dates",
    "with_pitfalls",
    "with_section",
    "without_expired",
    "write_folder",
]


def library(app: App) -> Library:
    """The home's skills, as they are on disk now."""
    opened = open_library(app)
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
    return Router(library(app), app.search, SkillStatuses(app.database), audience(app, options))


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


def collections(app: App) -> list[Collection]:
    skills = library(app)
    return [each for person in {"", *app.sessions.people()} for each in skills.collections(person)]


async def health_checks(app: App) -> list[Check]:
    skills = library(app)
    found = Check("skills", "ok", f"{counted(len(skills.all()), 'skill')} in {skills.root}")
    return [found, *(Check("skills", "warning", warning) for warning in warnings(app))]


@per_app
def open_library(app: App) -> Library:
    if app.config.read(SkillSettings).starter:
        starter.refresh(app.home.skills, app.home.locks)
    opened = Library(app.home.skills, app.database, app.home.cache, lambda: _external_folders(app))
    app.cleanup.callback(opened.close)
    return opened


def _external_folders(app: App) -> list[Path]:
    return [app.home.path / user_path(folder) for folder in app.config.read(SkillSettings).external_dirs]


def skill_tools(app: App, model: ModelInfo) -> Sequence[Tool]:
    """For another agent, which sees the owner's skills."""

    async def current() -> Router:
        return router(app)

    return SkillReader(current, Presenter(app.config.read(SkillSettings), ""), model).tools()


@per_app
def skill_writer(app: App) -> SkillWriter:
    return SkillWriter(open_library(app), app.database, app.home.locks)
