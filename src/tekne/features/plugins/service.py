"""A home's plug-ins: which there are, turning them on and off, and the processes that its conversations share."""

import asyncio
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from tekne.config.editing import update_config
from tekne.config.files import copy_folder
from tekne.contracts.errors import Check, TekneError
from tekne.contracts.text import did_you_mean, one_line
from tekne.contracts.tools import TOOL_NAME
from tekne.features.plugins import installer
from tekne.features.plugins.discovery import Plugin, find_plugins, plugins_in
from tekne.features.plugins.process import PluginProcess, PluginTool, Registered, last_registered
from tekne.features.plugins.settings import EVENTS, HookSettings, PluginSettings
from tekne.features.plugins.shell_hooks import Consents, accepts_all
from tekne.people.rights import OTHER_RIGHTS
from tekne.runtime.app import App, per_app
from tekne.runtime.backends import RUN_BY_THE_AGENT
from tekne.tools.toolsets import ExtraToolset, is_free_name

__all__ = ["plugins_in"]


class PluginStatus(Struct, frozen=True):
    name: str
    enabled: bool
    version: str
    description: str
    source: str
    hash: str
    """What it was pinned to when it was installed."""
    edited: bool
    tools: list[str]
    hooks: list[str]
    commands: list[str]
    skills: list[str]
    unsupported: list[str]
    problem: str


class Running:
    """The enabled plug-ins' processes. They end when the last conversation does."""

    def __init__(self, app: App) -> None:
        self.sessions: list[str] = []
        self._app = app
        self._processes: dict[Plugin, PluginProcess] = {}

    def enabled(self) -> list[PluginProcess]:
        """As the settings are now, so disabling one binds at once."""
        settings = self._app.config.read(PluginSettings)
        return [each for each in self._processes.values() if is_enabled(each.plugin, settings)]

    async def take_up_changes(self) -> None:
        wanted = enabled_plugins(self._app, await asyncio.to_thread(find_plugins, self._app.home))
        before = self._processes
        self._processes = {
            each: before.pop(each) if each in before else PluginProcess(self._app, each) for each in wanted
        }
        await asyncio.gather(*(each.stop() for each in before.values()))

    async def leave(self, session_id: str) -> None:
        self.sessions.remove(session_id)
        if not self.sessions:
            await asyncio.gather(*(each.stop() for each in self._processes.values()))


running = per_app(Running)


def is_enabled(plugin: Plugin, settings: PluginSettings) -> bool:
    return plugin.is_called(*settings.enabled) and not plugin.is_called(*settings.disabled)


def enabled_plugins(app: App, found: Sequence[Plugin]) -> list[Plugin]:
    """One that is gone is among them if it has loaded before, since it may have been a guard."""
    settings, plugins = app.config.read(PluginSettings), []
    for name in settings.active:
        if plugin := next((each for each in found if each.is_called(name)), None):
            plugins += [plugin] * is_enabled(plugin, settings)
        elif last_registered(app.home, name) != Registered():
            plugins.append(Plugin(name, "", problem="It is no longer installed."))
    return list(dict.fromkeys(plugins))


def _is_own_name(name: str) -> bool:
    """Rights are granted by the names of toolsets, so a plug-in's must not mean something else."""
    return bool(re.fullmatch(TOOL_NAME, name)) and is_free_name(name) and name not in (*OTHER_RIGHTS, "project_files")


def toolset_of(plugin_name: str, tool: PluginTool) -> str:
    return next(filter(_is_own_name, (tool.toolset.lower(), plugin_name.lower())), f"plugin-{plugin_name.lower()}")


def known_toolsets(app: App) -> list[ExtraToolset]:
    """Those that the enabled plug-ins had when they last loaded."""
    active = app.config.read(PluginSettings).active
    names = {toolset_of(name, tool): name for name in active for tool in last_registered(app.home, name).tools}
    return [ExtraToolset(toolset, f"From the plug-in {name}") for toolset, name in names.items()]


def named(app: App, name: str) -> Plugin:
    found = find_plugins(app.home)
    if plugin := next((each for each in found if each.is_called(name)), None):
        return plugin
    guess = did_you_mean(name, (each.name for each in found))
    raise TekneError(f"There is no plug-in `{name}`.", f"{guess}`tekne plugins list` shows them.")


def statuses(app: App) -> list[PluginStatus]:
    settings, pins = app.config.read(PluginSettings), installer.pins(app.home)

    def status(plugin: Plugin) -> PluginStatus:
        known, pin = last_registered(app.home, plugin.name), pins.get(plugin.name) if plugin.folder else None
        return PluginStatus(
            plugin.name,
            is_enabled(plugin, settings),
            plugin.version,
            plugin.description,
            pin.identifier if pin else "folder" if plugin.folder else "package",
            pin.hash if pin else "",
            bool(pin and plugin.folder and installer.is_edited(plugin.folder, pin)),
            [each.name for each in known.tools],
            [each for each in dict.fromkeys(known.hooks) if each in EVENTS],
            [each.name for each in known.commands],
            [each.name for each in known.skills],
            known.unsupported,
            plugin.problem,
        )

    return list(map(status, find_plugins(app.home)))


def require_the_user(action: str) -> None:
    if os.environ.get(RUN_BY_THE_AGENT):
        raise TekneError(f"The agent cannot {action}.", "Ask the user to run this in their own terminal.")


async def try_out(app: App, plugin: Plugin) -> Registered:
    process = PluginProcess(app, plugin)
    try:
        await process.start()
    finally:
        await process.stop()
    return process.registered


async def enable(app: App, plugin: Plugin) -> Registered:
    """Only one that loads."""
    require_the_user("enable a plug-in")
    registered, settings = await try_out(app, plugin), app.config.read(PluginSettings)
    enabled = settings.enabled if plugin.is_called(*settings.enabled) else (*settings.enabled, plugin.name)
    disabled = [name for name in settings.disabled if not plugin.is_called(name)]
    update_config(app.home, {"plugins.enabled": list(enabled), "plugins.disabled": disabled or None})
    app.reload_config()
    return registered


def disable(app: App, name: str) -> None:
    """Also one that is enabled and no longer installed."""
    require_the_user("disable a plug-in")
    enabled = app.config.read(PluginSettings).enabled
    is_gone = name in enabled and not any(each.is_called(name) for each in find_plugins(app.home))
    plugin = Plugin(name, "") if is_gone else named(app, name)
    if plugin.is_called(*enabled):
        update_config(app.home, {"plugins.enabled": [each for each in enabled if not plugin.is_called(each)] or None})
        app.reload_config()


def adopt(app: App, plugin: Plugin, place: Path) -> None:
    """Copy in another home's plug-in, disabled whatever the settings said of its name."""
    assert plugin.folder
    if plugin.is_called(*(enabled := app.config.read(PluginSettings).enabled)):
        update_config(app.home, {"plugins.enabled": [each for each in enabled if not plugin.is_called(each)] or None})
        app.reload_config()
    copy_folder(plugin.folder, app.home.plugins / place)


async def health_checks(app: App) -> list[Check]:
    found, installed = [], find_plugins(app.home)
    for name in app.config.read(PluginSettings).active:
        if not any(each.is_called(name) for each in installed):
            fix = f"Install it, or run `tekne plugins disable {name}`."
            found.append(Check("plugins", "warning", f"{name} is enabled, but not installed.", fix))
    for plugin in (each for each in enabled_plugins(app, installed) if each.target):
        try:
            lacks = ", ".join((await try_out(app, plugin)).unsupported)
        except TekneError as error:
            found.append(Check.failed("plugins", error))
        else:
            detail = f"{plugin.name} loads" + (f", but Tekne has no {lacks}." if lacks else "")
            found.append(Check("plugins", "warning" if lacks else "ok", detail))
    return [*found, *hook_checks(app)]


def hook_checks(app: App) -> list[Check]:
    """It runs none of them."""
    consents, found = Consents(app.home, Path.cwd()), []
    for event, hooks in app.config.read(HookSettings).hooks.items():
        for hook in hooks:
            about, state = f"{event}: `{one_line(hook.command)}`", consents.state(event, hook)
            if not shutil.which(hook.words[0]):
                found.append(
                    Check("hooks", "failed", f"{about} cannot start.", "Check its path, and that it is executable.")
                )
            elif state != "accepted" and not accepts_all(app):
                found.append(
                    Check("hooks", "warning", f"{about} is {state}.", "Read it, then run `tekne hooks accept`.")
                )
            else:
                found.append(Check("hooks", "ok", about))
    written = app.config.lookup(["hooks"])
    for name, hooks in written.items() if isinstance(written, dict) else ():
        if isinstance(hooks, list) and hooks and str(name).lower() not in EVENTS:
            fix = f"{did_you_mean(str(name), EVENTS)}docs/plugins.md lists the events."
            found.append(Check("hooks", "warning", f"Tekne has no event `{name}`, so its hooks never run.", fix))
    return found
