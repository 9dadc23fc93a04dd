"""Changing who owns the home and what a guest has, and saying what that is."""

from collections.abc import Sequence

from tekne.config.editing import update_config
from tekne.config.home import DEFAULT_PROFILE
from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean
from tekne.people.rights import OTHER_RIGHTS
from tekne.people.roster import Roster, canonical
from tekne.people.settings import PeopleSettings
from tekne.runtime.app import App
from tekne.runtime.rights import directory, extra_toolsets, granted_to, server_toolsets
from tekne.tools.toolsets import GROUPS, TOOLSETS, expand

_AS_A_GUEST = {
    "web_search": "Search the web",
    "read_file": "Read any of your files",
    "file": "Read and change any of your files",
    "terminal": "Run commands as you, and so reach all that you can",
    "code_execution": "Run Python as you, and so reach all that you can",
    "vision": "Look at images, yours included",
    "skills": "Use shared skills, and have skills of their own written",
    "memory": "Keep notes of their own",
    "session_search": "Search their own conversations",
    "cronjob": "Schedule jobs that deliver to their own chat",
    "clarify": "Be asked questions",
}


def own_roster(app: App) -> Roster:
    return directory(app).own_roster(app.current_config(), DEFAULT_PROFILE)


def set_owner(app: App, account: str, is_owner: bool) -> None:
    account, named = canonical(account), set(map(canonical, app.current_config().read(PeopleSettings).owners))
    if is_owner:
        # Naming one owner must not demote another who is one by the allow-list.
        update_config(app.home, {"gateway.owners": sorted(own_roster(app).owners | {account})})
    elif account in named:
        own_roster(app)  # Read while they are still named, so that whoever is left on the allow-list stays a guest.
        update_config(app.home, {"gateway.owners": sorted(named - {account})})
    app.reload_config()


def checked_rights(app: App, names: Sequence[str]) -> list[str]:
    servers = server_toolsets(app)
    known = [*_summaries(app), *GROUPS, "all"]
    wanted = list(expand(names, servers))
    if unknown := [name for name in wanted if name not in known]:
        fix = f"{did_you_mean(unknown[0], known)}These exist: {', '.join(sorted(known))}."
        raise TekneError(f"There is no toolset or right `{unknown[0]}`.", fix)
    return wanted


def grants_of(app: App, account: str) -> list[str]:
    """What this guest has beyond `guest_toolsets`."""
    return list(expand(app.current_config().read(PeopleSettings).granted_to(account), server_toolsets(app)))


def set_grants(app: App, account: str, names: Sequence[str]) -> None:
    before = app.current_config().read(PeopleSettings).grants
    after = {each: list(granted) for each, granted in before.items() if canonical(each) != account}
    if names or len(after) < len(before):
        after |= {account: list(dict.fromkeys(names))} if names else {}
        update_config(app.home, {"gateway.grants": after or None})
        app.reload_config()


def described(app: App, account: str) -> str:
    """What this account can do as a guest."""
    summaries = _summaries(app)
    lines = [f"  {name:<15} {summaries[name]}" for name in granted_to(app, account) if name in summaries]
    return "\n".join(lines) or "  No tools: only talk."


def _summaries(app: App) -> dict[str, str]:
    extra = {each.name: "Use this plug-in as you" for each in extra_toolsets(app)}
    extra |= dict.fromkeys(server_toolsets(app), "Use this MCP server as you")
    return TOOLSETS | _AS_A_GUEST | OTHER_RIGHTS | extra
