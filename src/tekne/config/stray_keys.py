"""Finding a guard whose key is misspelt or misplaced.

Other unknown keys are ignored, since most are Hermes's. Ignoring one of these would leave the guard off.
"""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from msgspec import Struct

Keys = tuple[str, ...]

GUARDS = {
    "terminal.backend": "terminal.env_type terminal.sandbox terminal_backend terminal_env",
    "terminal.sandbox_hidden": "",
    "terminal.docker_network": "",
    "approvals.deny": "approvals.denied approvals.denylist approvals.blocklist approvals.blacklist command_denylist",
    "security.website_blocklist": "security.blocklist security.blocked_domains",
    "security.website_blocklist.domains": "",
    "toolsets": "agent.toolsets agent.enabled_toolsets",
    "platform_toolsets": "",
    "agent.disabled_toolsets": "agent.disabled_tools tools.disabled",
    "gateway.guest_toolsets": "gateway.guest_tools",
    "gateway.owners": "",
    "gateway.people": "",
    "gateway.chats": "",
    "unauthorized_dm_behavior": "gateway.unauthorized_dm_behavior",
    "telegram.allowed_chats": "telegram.allowed_channels telegram.allowed_groups",
    "slack.allowed_channels": "slack.allowed_chats",
    "discord.allowed_channels": "discord.allowed_chats",
    "memory.memory_enabled": "memory.enabled",
    "memory.user_profile_enabled": "",
    "memory.write_approval": "",
    "skills.write_approval": "",
    "skills.disabled": "",
    "skills.platform_disabled": "",
    "learning.review": "learning.enabled",
    "curator.enabled": "",
    "usage.daily_cost_cap_usd": "",
    "hooks.pre_tool_call": "hooks.PreToolUse hooks.pre_tool_use hooks.before_tool_call",
    **dict.fromkeys(("hooks.post_tool_call", "hooks.pre_llm_call", "hooks.post_llm_call"), ""),  # Not slips for that.
    "plugins.disabled": "",
}
"""The settings that make Tekne more careful than its defaults, each with names that people guess for it."""

SERVER_GUARDS = {
    "tools.include": "include_tools allowed_tools enabled_tools",
    "tools.exclude": "exclude_tools disabled_tools",
    "enabled": "",
}
"""The same within each entry of `mcp_servers`."""

_BY_PLATFORM = ("platform_toolsets", "skills.platform_disabled")
_PLATFORMS = ("cli", "cron", "telegram", "slack", "discord", "whatsapp", "feishu")
# Under another section, these names may well mean something of that section's.
_COMMON_NAMES = re.compile("enabled|disabled|domains|review|toolsets|people|chats|..clude|allowed.*|unauthorized.*")


class Stray(Struct, frozen=True):
    keys: Keys
    """As the file has them."""
    value: Any
    meant: Keys

    @property
    def problem(self) -> str:
        written, meant = ".".join(self.keys), ".".join(self.meant)
        if written.lower() != meant.lower():
            return f"`{written}` is no setting, and looks like `{meant}`"
        if len(self.keys) == len(self.meant):
            return f"`{meant}` or its section is given twice, in different letter case"
        return f"`{written}` is written as one key, and each part needs a line of its own"

    @property
    def fix(self) -> str:
        place = f"indented under `{self.meant[-2]}:`" if len(self.meant) > 1 else "with no indent"
        return f"Write it as `{self.meant[-1]}:`, {place}, or delete it."


def find_strays(written: dict[Any, Any]) -> list[Stray]:
    """In the order of the file. A key that could be either of two guards is there for both."""
    guards = _guards(written)
    real = {_lowered(guard): guard for guard in guards}
    by_name: dict[str, list[tuple[Keys, Keys]]] = {}
    for guard, guesses in guards.items():
        for form in map(_names, (guard, *guesses)):
            by_name.setdefault(form[-1], []).append((form, guard))
    # A slip seldom changes both ends of a name, and a config.yaml from Hermes has hundreds of keys to compare.
    by_end: dict[str, list[str]] = {}
    for name in by_name:
        for end in (name[:1], name[-2:]):
            by_end.setdefault(end, []).append(name)
    found: list[Stray] = []
    for keys, value, is_twice in _nodes(written):
        names = _names(keys)
        if _lowered(keys) in real:
            meant = [real[_lowered(keys)]] * is_twice
        else:
            near = dict.fromkeys([*by_end.get(names[-1][:1], ()), *by_end.get(names[-1][-2:], ())])
            similar = (each for name in near if _is_like(names[-1], name) for each in by_name[name])
            ranked = sorted(similar, key=lambda each: each[0][-1] != names[-1])
            meant = [guard for form, guard in ranked if _stands_for(names, value, form, guard)]
        found += (Stray(keys, value, guard) for guard in dict.fromkeys(meant))
    return found


def is_misspelling(written: str, name: str) -> bool:
    """Also true of the name itself."""
    if abs(len(written) - len(name)) > 2 or len(_letters(written) ^ _letters(name)) > 3:
        return False
    return SequenceMatcher(None, written, name).ratio() >= 0.75


def _guards(written: dict[Any, Any]) -> dict[Keys, list[Keys]]:
    def table(prefix: Keys, guards: dict[str, str]) -> dict[Keys, list[Keys]]:
        return {
            (*prefix, *guard.split(".")): [(*prefix, guess) for guess in guesses.split()]
            for guard, guesses in guards.items()
        }

    found = table((), GUARDS | {f"{key}.{platform}": "" for key in _BY_PLATFORM for platform in _PLATFORMS})
    for key, servers in written.items():
        if str(key).lower() == "mcp_servers" and isinstance(servers, dict):
            for name in servers:
                found |= table(("mcp_servers", str(name)), SERVER_GUARDS)
    return found


def _nodes(mapping: dict[Any, Any], above: Keys = (), is_twice: bool = False) -> Iterator[tuple[Keys, Any, bool]]:
    """Every key, its value, and whether it or a key above it is there again in other letter case."""
    counts = Counter(str(key).lower() for key in mapping)
    for key, value in mapping.items():
        keys, is_in_doubt = (*above, str(key)), is_twice or counts[str(key).lower()] > 1
        yield keys, value, is_in_doubt
        if isinstance(value, dict):
            yield from _nodes(value, keys, is_in_doubt)


def _stands_for(names: Keys, value: Any, form: Keys, guard: Keys) -> bool:
    """`form` is the guard's key or a guess at it, and the last names are alike."""
    (*above, last), (*section, name) = names, form
    is_in_place = len(above) == len(section) and all(map(is_misspelling, above, section))
    if guard[-1] in _PLATFORMS:
        return is_misspelling(last, name) and (is_in_place or (not above and isinstance(value, list)))
    if not is_misspelling(last, name):
        return is_in_place and bool(section) and form == _names(guard)
    # Hermes nests a platform's settings, and keeps some under `extra`.
    is_too_deep = bool(section) and [each for each in above if each != "extra"][-len(section) :] == section
    is_too_shallow = len(above) < len(section) and all(each in section for each in above)
    if is_in_place or is_too_deep or is_too_shallow:
        return True
    if len(above) != 1 or form != _names(guard):
        return False
    return (
        str(value).lower() in ("sandbox", "docker", "ssh") if name == "backend" else not _COMMON_NAMES.fullmatch(name)
    )


def _is_like(written: str, name: str) -> bool:
    """Misspelt, cut short or drawn out, as `daily_cost_cap` and `deny_patterns` are."""
    return (len(written) > 3 and (written.startswith(name) or name.startswith(written))) or is_misspelling(
        written, name
    )


def _names(keys: Keys) -> Keys:
    return tuple(re.sub(r"[-_\s]", "", ".".join(keys)).lower().split("."))


def _lowered(keys: Keys) -> Keys:
    return tuple(map(str.lower, keys))


@lru_cache(maxsize=2048)
def _letters(name: str) -> frozenset[str]:
    return frozenset(name)
