"""The platforms as data, so that set-up and status need none of their libraries."""

import importlib
from dataclasses import dataclass

from tekne.config.loading import Config
from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.contracts.text import did_you_mean
from tekne.gateway.platforms.base import Platform


@dataclass(frozen=True)
class PlatformSpec:
    name: str
    title: str
    prefix: str
    """Of its variables."""
    credentials: tuple[str, ...]
    """The variables that it needs, less the prefix. Setting the first turns the platform on."""
    has_open_threads: bool = False
    """Once the bot is in a thread, it answers there without being mentioned."""
    also_asked: tuple[str, ...] = ()
    """Variables that set-up asks for, though others can stand in for them."""

    @property
    def hermes_name(self) -> str:
        return self.prefix.lower()

    def variable(self, config: Config, name: str) -> str:
        return config.variable(f"{self.prefix}_{name}").strip()

    def is_configured(self, config: Config) -> bool:
        return bool(self.variable(config, self.credentials[0]))

    def adapter(self, config: Config) -> type[Platform]:
        if missing := [f"{self.prefix}_{name}" for name in self.credentials if not self.variable(config, name)]:
            raise TekneError(f"{self.title} also needs {' and '.join(missing)}.", "Run `tekne gateway setup`.")
        try:
            module = importlib.import_module(f"tekne.gateway.platforms.{self.name}")
        except ModuleNotFoundError:
            raise MissingExtraError(self.title, "gateway") from None
        adapter: type[Platform] = getattr(module, self.title)
        return adapter


PLATFORM_SPECS = (
    PlatformSpec("telegram", "Telegram", "TELEGRAM", ("BOT_TOKEN",)),
    PlatformSpec("slack", "Slack", "SLACK", ("BOT_TOKEN", "APP_TOKEN"), has_open_threads=True),
    PlatformSpec("discord", "Discord", "DISCORD", ("BOT_TOKEN",), has_open_threads=True),
    PlatformSpec(
        "whatsapp", "WhatsApp", "WHATSAPP_CLOUD", ("ACCESS_TOKEN", "PHONE_NUMBER_ID", "APP_SECRET", "VERIFY_TOKEN")
    ),
    PlatformSpec("feishu", "Feishu", "FEISHU", ("APP_ID", "APP_SECRET"), has_open_threads=True),
    PlatformSpec("email", "Email", "EMAIL", ("IMAP_HOST", "SMTP_HOST", "ADDRESS", "PASSWORD")),
    PlatformSpec("matrix", "Matrix", "MATRIX", ("HOMESERVER",), has_open_threads=True, also_asked=("ACCESS_TOKEN",)),
)


def platform_named(name: str) -> PlatformSpec:
    for spec in PLATFORM_SPECS:
        if name.strip().lower() in (spec.name, spec.hermes_name):
            return spec
    names = [spec.name for spec in PLATFORM_SPECS]
    raise TekneError(f"There is no platform {name}.", f"{did_you_mean(name, names)}These exist: {', '.join(names)}.")
