"""Showing and changing which toolsets are on, outside any conversation."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from tekne.config.editing import update_config
from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean
from tekne.runtime.app import App
from tekne.runtime.gate import choose_toolsets, configured_toolsets
from tekne.runtime.rights import extra_toolsets, server_toolsets
from tekne.runtime.toolbox import missing_for_tools
from tekne.tools.settings import DisabledToolsetSettings, ToolsetSettings
from tekne.tools.toolsets import ALWAYS_ON, GROUPS, TOOLSETS, expand, is_free_name


class Toolset(Struct, frozen=True):
    name: str
    state: Literal["on", "off", "not set up"]
    summary: str
    needs: str


def report(app: App, platform: str = "cli") -> list[Toolset]:
    enabled = [each for each in extra_toolsets(app) if each.enabled]
    summaries = TOOLSETS | {each.name: each.summary for each in enabled}
    needs = missing_for_tools(app) | {each.name: each.missing for each in enabled if each.missing}
    choice = choose_toolsets(app, platform, server_toolsets(app))
    found = []
    for name, summary in summaries.items():
        # Tools carry their toolset's name in front, as `web_extract` does.
        need = next((str(need) for key, need in needs.items() if f"{key}_".startswith(f"{name}_")), "")
        found.append(Toolset(name, "off" if not choice.has(name) else "not set up" if need else "on", summary, need))
    return found


def switch(app: App, names: Sequence[str], platform: str = "", *, on: bool) -> list[Toolset]:
    """Returns those that were named, as they are afterwards."""
    before = report(app, platform or "cli")
    known = [each.name for each in before]
    of_servers = [name for name in known if name.startswith("mcp-")]

    def spelled_out(given: Sequence[str]) -> list[str]:
        return [each for name in expand(given, of_servers) for each in (known if name == "all" else [name])]

    def own(given: Sequence[str]) -> list[str]:
        """`productivity` only borrows `read_file`, so turning that group off must not name it."""
        return [name for name in spelled_out(given) if name != "read_file" or name in given]

    meant = ["web" if name == "web_search" else name for name in own(names)]
    if unknown := [name for name in meant if name not in known]:
        fix = f"{did_you_mean(unknown[0], [*known, *GROUPS])}`tekne tools` lists them."
        raise TekneError(f"There is no toolset {unknown[0]}.", fix)
    if platform and not on and (fixed := {name for name in meant if name in ALWAYS_ON or is_free_name(name)}):
        raise TekneError(f"{', '.join(sorted(fixed))} cannot be off for one platform alone.", "Leave out --platform.")

    disabled = own(app.config.read(DisabledToolsetSettings).disabled_toolsets)
    if on:
        disabled = [name for name in disabled if name not in meant]
    elif not platform:
        disabled += meant
    changes = {"agent.disabled_toolsets": list(dict.fromkeys(disabled)) or None}

    # The list itself is rewritten only if it has to be, since a list that is spelled out misses later toolsets.
    listed = spelled_out(configured_toolsets(app, platform or "cli"))
    listed += [each.name for each in before if each.state != "off" and each.name not in listed]
    wanted = [*listed, *meant] if on else [name for name in listed if not platform or name not in meant]
    if set(wanted) != set(listed):
        wanted = [name for name in dict.fromkeys(wanted) if name != "no_mcp"]
        wanted += ["no_mcp"] if of_servers and set(of_servers).isdisjoint(wanted) else []
        has_own_list = platform or "cli" in app.config.read(ToolsetSettings).platform_toolsets
        changes[f"platform_toolsets.{platform or 'cli'}" if has_own_list else "toolsets"] = wanted
    update_config(app.home, changes)
    app.reload_config()
    return [each for each in report(app, platform or "cli") if each.name in meant]
