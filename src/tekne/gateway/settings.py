"""The gateway's settings in config.yaml. Tokens and allow-lists are variables in .env, as in Hermes."""

from typing import Annotated, Any, Literal, Self

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from tekne.config.loading import Config, S, Settings, as_list
from tekne.contracts.errors import TekneError
from tekne.contracts.tools import about
from tekne.people.roster import canonical, is_on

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


class ApiLimitSettings(Settings, frozen=True):
    section = "gateway.api_server"

    max_concurrent_runs: Annotated[int, Meta(ge=1), about("Requests that the API answers at once.")] = 10


class ApiSettings(Settings, frozen=True):
    section = "platforms.api_server.extra"

    key: Annotated[str, about("The bearer token, which turns the API on. Better kept in .env, as API_SERVER_KEY.")] = ""
    host: Annotated[str, about("Where it listens; also API_SERVER_HOST.")] = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65_535), about("Also API_SERVER_PORT.")] = 8642
    cors_origins: Annotated[tuple[str, ...], about("Pages that may call it; also API_SERVER_CORS_ORIGINS.")] = ()
    model_name: Annotated[str, about("By default `tekne`, or the profile; also API_SERVER_MODEL_NAME.")] = ""

    @classmethod
    def of(cls, config: Config) -> Self:
        return _with_variables(config, cls, "API_SERVER")

    @classmethod
    def is_on(cls, config: Config) -> bool:
        switch = config.variable("API_SERVER_ENABLED") or str(config.lookup(["platforms", "api_server", "enabled"]))
        return bool(cls.of(config).key) if switch == "None" else is_on(switch)


class Route(Struct, frozen=True, omit_defaults=True):
    secret: Annotated[str, about("What its requests are signed with; else the shared one.")] = ""
    events: Annotated[tuple[str, ...], about("If set, the only events that are taken.")] = ()
    prompt: Annotated[str, about("What to do, with `{a.b}` for a field of the payload.")] = ""
    skills: Annotated[tuple[str, ...], about("Skills to load.")] = ()
    toolsets: Annotated[tuple[str, ...], about("Its tools; by default only `web`.")] = ()
    deliver: Annotated[str, about("`log`, or a chat app.")] = "log"
    deliver_extra: Annotated[dict[str, str | int], about("`chat_id` and `thread_id`.")] = {}
    deliver_only: Annotated[bool, about("Send the filled prompt, and ask no model.")] = False
    enabled: Annotated[bool, about("`false` refuses its requests.")] = True
    filters: Annotated[Any, about("Hermes's. A route that has any is refused.")] = None
    script: Annotated[str, about("Likewise.")] = ""


class WebhookSettings(Settings, frozen=True):
    section = "platforms.webhook.extra"

    host: Annotated[str, about("Where it listens; also WEBHOOK_HOST.")] = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65_535), about("Also WEBHOOK_PORT.")] = 8644
    secret: Annotated[str, about("For routes that have none; also WEBHOOK_SECRET.")] = ""
    rate_limit: Annotated[int, Meta(ge=1), about("Requests a minute, for each route.")] = 30
    max_body_bytes: Annotated[int, Meta(ge=1), about("The largest request.")] = 2**20
    routes: Annotated[dict[str, Route], about("Beside those of `tekne webhook subscribe`.")] = {}

    @classmethod
    def of(cls, config: Config) -> Self:
        return _with_variables(config, cls, "WEBHOOK")

    @classmethod
    def is_on(cls, config: Config) -> bool:
        return is_on(config.variable("WEBHOOK_ENABLED") or str(config.lookup(["platforms", "webhook", "enabled"])))


def _with_variables(config: Config, kind: type[S], prefix: str) -> S:
    """Each key may also be a variable, which wins."""
    settings = config.read(kind)
    for name in kind.__struct_fields__:
        usual, variable = getattr(settings, name), f"{prefix}_{name.upper()}"
        if not isinstance(usual, dict) and (text := config.variable(variable).strip()):
            if isinstance(usual, int) and not text.isdecimal():
                raise TekneError(f"{variable} is not a number.", f"Correct it in {config.home.dotenv}.")
            value = tuple(as_list(text, name)) if isinstance(usual, tuple) else type(usual)(text)
            settings = replace(settings, **{name: value})
    return settings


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
