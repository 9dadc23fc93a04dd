"""Asking `people.rights`, with the settings and the pairings as they are at this moment."""

from typing import TYPE_CHECKING

from tekne.contracts.events import Notice
from tekne.contracts.user import Caller
from tekne.people.rights import Rights, decide
from tekne.people.settings import PeopleSettings
from tekne.runtime.app import App, per_app
from tekne.tools.toolsets import TOOLSETS, ExtraToolset, expand

if TYPE_CHECKING:
    from tekne.people.directory import Directory


def rights_of(app: App, caller: Caller) -> Rights:
    if not caller.account:
        return Rights()
    roster = directory(app).roster(app.current_config())
    return decide(caller, roster, () if caller.is_owner else granted_to(app, caller.account))


@per_app
def directory(app: App) -> "Directory":
    from tekne.people.directory import Directory

    return Directory(app.home, app.database)


def granted_to(app: App, account: str) -> list[str]:
    """What this account has as a guest, with groups of toolsets spelled out."""
    settings, servers = app.current_config().read(PeopleSettings), server_toolsets(app)
    names = expand([*settings.guest_toolsets, *settings.granted_to(account)], servers)
    every = [*TOOLSETS, *(each.name for each in extra_toolsets(app))]
    return list(dict.fromkeys(each for name in names for each in (every if name == "all" else [name])))


def server_toolsets(app: App) -> list[str]:
    return [each.name for each in extra_toolsets(app) if each.name.startswith("mcp-")]


def take_notices(app: App, caller: Caller, session_id: str = "") -> list[Notice]:
    """What has happened in the background for this person, if it may be told where they are."""
    general = app.notifications.take(caller.person) if rights_of(app, caller).hears_notices else []
    return [*general, *app.features.collect("extension", "news", app, caller, session_id)]


def extra_toolsets(app: App) -> list[ExtraToolset]:
    return app.features.collect("extension", "toolsets", app)
