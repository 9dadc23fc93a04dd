"""Where the bot answers, and which profile does."""

from dataclasses import dataclass
from functools import cached_property

from tekne.config.home import DEFAULT_PROFILE
from tekne.config.loading import Config
from tekne.gateway.payloads import Address
from tekne.gateway.platforms.catalog import PLATFORM_SPECS, PlatformSpec
from tekne.gateway.settings import DiscordSettings, GatewaySettings, SlackSettings, TelegramSettings
from tekne.people.directory import Directory
from tekne.people.roster import Roster, canonical, is_on, items
from tekne.people.settings import PeopleSettings

_GroupSettings = TelegramSettings | SlackSettings | DiscordSettings
_SECTIONS: dict[str, type[_GroupSettings]] = {
    "telegram": TelegramSettings,
    "slack": SlackSettings,
    "discord": DiscordSettings,
}


@dataclass(frozen=True)
class Access:
    config: Config
    directory: Directory

    @cached_property
    def settings(self) -> GatewaySettings:
        return self.config.read(GatewaySettings)

    @cached_property
    def profiles(self) -> list[str]:
        return sorted({DEFAULT_PROFILE, *self._people.values(), *self._chats.values()})

    def profile_for(self, address: Address, sender: str) -> str:
        routes = (self._chats.get(str(address)), self._chats.get(address.place), self._people.get(sender))
        return next(filter(None, routes), DEFAULT_PROFILE)

    def roster(self, profile: str = DEFAULT_PROFILE) -> Roster:
        return self.directory.own_roster(self.config, profile)

    def serves_group(self, spec: PlatformSpec, address: Address) -> bool:
        allowed = self._listed(spec, "ALLOWED_CHATS", "ALLOWED_CHANNELS", "ALLOWED_ROOMS") or items(
            *self._groups(spec).allowed
        )
        return not allowed or bool({address.chat, "*"} & allowed)

    def needs_mention(self, spec: PlatformSpec, address: Address) -> bool:
        groups, switch = self._groups(spec), spec.variable(self.config, "REQUIRE_MENTION")
        free = self._listed(spec, "FREE_RESPONSE_CHATS", "FREE_RESPONSE_CHANNELS", "FREE_RESPONSE_ROOMS") | items(
            *groups.free
        )
        return (is_on(switch) if switch else groups.require_mention) and not {address.chat, "*"} & free

    def home_channel(self, spec: PlatformSpec) -> Address | None:
        chat, thread = (spec.variable(self.config, name) for name in ("HOME_CHANNEL", "HOME_CHANNEL_THREAD_ID"))
        chat = chat or spec.variable(self.config, "HOME_ROOM") or spec.variable(self.config, "HOME_ADDRESS")
        return Address(spec.name, chat, thread) if chat else None

    def check(self) -> None:
        """Raise for a setting that is not valid, before any message depends on it."""
        for profile in self.profiles:
            self.roster(profile)
        for spec in PLATFORM_SPECS:
            self._groups(spec)

    @cached_property
    def _people(self) -> dict[str, str]:
        mapped = self.config.read(PeopleSettings).people
        return {canonical(person): profile.lower() for person, profile in mapped.items()}

    @cached_property
    def _chats(self) -> dict[str, str]:
        return {canonical(chat): profile.lower() for chat, profile in self.settings.chats.items()}

    def _groups(self, spec: PlatformSpec) -> _GroupSettings:
        return self.config.read(_SECTIONS[spec.name]) if spec.name in _SECTIONS else SlackSettings()

    def _listed(self, spec: PlatformSpec, *names: str) -> set[str]:
        return items(*(spec.variable(self.config, name) for name in names))
