"""How people and chats are written: `platform:user` and `platform:chat`."""

from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean

PREFIXES = {
    "telegram": "TELEGRAM",
    "slack": "SLACK",
    "discord": "DISCORD",
    "whatsapp": "WHATSAPP_CLOUD",
    "feishu": "FEISHU",
}
"""Of each platform's variables."""


def canonical(written: str) -> str:
    """A person or a chat from the settings, as the gateway spells it."""
    platform, _, rest = written.partition(":")
    for name, prefix in PREFIXES.items():
        if platform.strip().lower() in (name, prefix.lower()):
            return f"{name}:{_bare(rest)}"
    fix = f"{did_you_mean(platform, PREFIXES)}These exist: {', '.join(PREFIXES)}."
    raise TekneError(f"There is no platform {platform}.", fix)


def items(*lists: str) -> set[str]:
    parts = (part for each in lists for part in each.replace("，", ",").split(","))
    return set(filter(None, map(_bare, parts)))


def is_on(value: str) -> bool:
    return value.strip().lower() in ("true", "1", "yes", "on")


def _bare(identifier: str) -> str:
    """People write a phone number with a plus. WhatsApp does not."""
    return identifier.strip().removeprefix("+")
