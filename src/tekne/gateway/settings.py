"""The gateway's settings in config.yaml. Tokens and allow-lists are variables in .env, as in Hermes."""

from typing import Annotated, Literal

from msgspec import Meta, field

from tekne.config.loading import Settings
from tekne.contracts.tools import about
from tekne.people.roster import canonical

RequireMention = Annotated[bool, about("In groups, answer only when mentioned or replied to.")]
AllowedChats = Annotated[tuple[str, ...], about("If set, the only groups that are served.")]
FreeChats = Annotated[tuple[str, ...], about("Groups in which no mention is needed.")]


class GatewaySettings(Settings, frozen=True):
    section = "gateway"

    chats: Annotated[dict[str, str], about("Maps `platform:chat` to a profile. It wins over `people`.")] = field(
        default_factory=dict
    )
    database_url: Annotated[str, about("A PostgreSQL address. With it, `tekne worker` processes answer.")] = ""
    max_concurrent_chats: Annotated[int, Meta(ge=1), about("Chats of one profile that are worked on at once.")] = 8
    answer_timeout: Annotated[int, Meta(ge=1), about("Seconds to wait for an approval or an answer.")] = 600
    silence_timeout: Annotated[
        int, Meta(ge=3), about("Seconds without contact after which a platform is connected afresh.")
    ] = 120

    def __post_init__(self) -> None:
        for written in self.chats:
            canonical(written)


class StrangerSettings(Settings, frozen=True):
    section = ""

    unauthorized_dm_behavior: Annotated[
        Literal["pair", "ignore"], about("Whether a stranger who writes to the bot is sent a pairing code.")
    ] = "pair"


class TelegramSettings(Settings, frozen=True, rename={"allowed": "allowed_chats", "free": "free_response_chats"}):
    section = "telegram"

    require_mention: RequireMention = True
    allowed: AllowedChats = ()
    free: FreeChats = ()


class SlackSettings(Settings, frozen=True, rename={"allowed": "allowed_channels", "free": "free_response_channels"}):
    section = "slack"

    require_mention: RequireMention = True
    allowed: AllowedChats = ()
    free: FreeChats = ()


class DiscordSettings(Settings, frozen=True, rename={"allowed": "allowed_channels", "free": "free_response_channels"}):
    section = "discord"

    require_mention: RequireMention = True
    allowed: AllowedChats = ()
    free: FreeChats = ()
