"""The routes of config.yaml and of `tekne webhook subscribe`, and the prompts that they fill in."""

import re
from typing import Any

import msgspec

from tekne.config.files import read_text, replace_file
from tekne.config.home import Home
from tekne.config.loading import VARIABLE, Config
from tekne.contracts.errors import TekneError
from tekne.contracts.text import cut_middle
from tekne.features.cron.service import parse_targets
from tekne.gateway.settings import Route, WebhookSettings

FILE = "webhook_subscriptions.json"
MAX_VALUE_BYTES = 4000
MAX_PROMPT_BYTES = 30_000

_FIELD = re.compile(r"\{([\w.-]+)\}")
_USUAL_PROMPT = "The event {event_type} has come in. Say what matters in it.\n\n{__raw__}"


def subscriptions(home: Home) -> dict[str, Route]:
    path = home.path / FILE
    try:
        return (
            msgspec.json.decode(read_text(path).strip() or "{}", type=dict[str, Route], strict=False)
            if path.exists()
            else {}
        )
    except msgspec.DecodeError as error:
        raise TekneError(f"{path} is not valid: {error}.", "Correct it, or delete it and subscribe again.") from None


def save_subscriptions(home: Home, routes: dict[str, Route]) -> None:
    replace_file(home.path / FILE, msgspec.json.format(msgspec.json.encode(routes)) + b"\n", private=True)


def all_routes(config: Config) -> dict[str, Route]:
    return subscriptions(config.home) | WebhookSettings.of(config).routes


def secret_of(config: Config, route: Route) -> str:
    """Raises for a route that cannot be served as it is written."""
    secret = str(config.expand(route.secret)) or WebhookSettings.of(config).secret
    if not secret or VARIABLE.search(secret) or secret == "INSECURE_NO_AUTH":
        raise TekneError("The route has no secret.", "Give it one.")
    if route.filters or route.script:
        raise TekneError(
            "Tekne has no `filters` or `script` for a route.", "Remove them, and use `events` and the prompt."
        )
    target_of(route)
    return secret


def target_of(route: Route) -> str:
    """Where its result goes, or empty if it is only recorded. A payload has no say in it."""
    if route.deliver.lower() in ("log", "local", ""):
        if route.deliver_only:
            raise TekneError("The route only delivers, and names no chat app.", "Give it one with --deliver.")
        return ""
    place = (str(route.deliver_extra.get(name, "")) for name in ("chat_id", "thread_id"))
    if len(targets := parse_targets(":".join(filter(None, [route.deliver, *place])), "owner")) != 1:
        raise TekneError("A route delivers to one place.", "Name one, or `all`.")
    return targets[0]


def filled(prompt: str, event: str, payload: Any) -> str:
    """In one pass, so that a field in the payload's own text stays as it is."""

    def value_of(field: re.Match[str]) -> str:
        value = event if field[1] == "event_type" else payload
        for key in () if field[1] in ("event_type", "__raw__") else field[1].split("."):
            items = {str(at): each for at, each in enumerate(value)} if isinstance(value, list) else value
            if not isinstance(items, dict) or key not in items:
                return field[0]
            value = items[key]
        return cut_middle(value if isinstance(value, str) else msgspec.json.encode(value).decode(), MAX_VALUE_BYTES)

    return cut_middle(_FIELD.sub(value_of, prompt or _USUAL_PROMPT), MAX_PROMPT_BYTES)
