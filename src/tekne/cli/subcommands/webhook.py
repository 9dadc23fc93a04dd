"""`tekne webhook`"""

import asyncio
import re
import secrets

import click

from tekne.config.editing import set_variable
from tekne.config.loading import Config
from tekne.console.io import json_option, open_app, print_json, print_result, print_table, say
from tekne.contracts.errors import TekneError, errors_from
from tekne.features.skills.service import library
from tekne.gateway.settings import Route, WebhookSettings
from tekne.gateway.webhooks.routes import all_routes, save_subscriptions, secret_of, subscriptions
from tekne.gateway.webhooks.signatures import signature_of
from tekne.net.fetch import ask_service
from tekne.people.roster import items


@click.group("webhook")
def command() -> None:
    """Have the gateway act when another service calls it."""


@command.command()
@click.argument("name")
@click.option("--prompt", default="", help="What to do. {a.b} is a field of the payload, and {__raw__} all of it.")
@click.option("--events", default="", metavar="A,B", help="Take only these events.")
@click.option("--skills", default="", metavar="A,B", help="Load these skills.")
@click.option("--toolsets", default="web", metavar="A,B", help="Its tools. By default, only `web`.")
@click.option("--deliver", default="log", metavar="PLATFORM", help="Send the result there.")
@click.option("--deliver-chat-id", default="", metavar="CHAT", help="To this chat, and not the home channel.")
@click.option("--deliver-only", is_flag=True, help="Send the filled prompt, and ask no model.")
@click.option("--secret", default="", help="The sender's signing secret. By default, a new one.")
def subscribe(name: str, prompt: str, deliver: str, deliver_only: bool, **given: str) -> None:
    """Add a route, or replace one and keep its secret."""
    app = open_app()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name) or name in WebhookSettings.of(app.config).routes:
        raise TekneError(f"`{name}` cannot be the name.", "Use a-z, 0-9, - and _, and none that config.yaml has.")
    routes = subscriptions(app.home)
    secret = given["secret"] or routes.get(name, Route()).secret or secrets.token_urlsafe(32)
    routes[name] = route = Route(
        secret=secret,
        events=tuple(sorted(items(given["events"]))),
        prompt=prompt,
        skills=tuple(library(app).get(each).name for each in sorted(items(given["skills"]))),
        toolsets=tuple(sorted(items(given["toolsets"]))),
        deliver=deliver,
        deliver_extra={"chat_id": given["deliver_chat_id"]} if given["deliver_chat_id"] else {},
        deliver_only=deliver_only,
    )
    secret_of(app.config, route)
    save_subscriptions(app.home, routes)
    print_result(f"URL     {_url(app.config, name)}\nSecret  {secret}")
    if not WebhookSettings.is_on(app.config):
        set_variable(app.home, "WEBHOOK_ENABLED", "true")
        say("Turned webhooks on. `tekne gateway restart` starts listening.")


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the routes."""
    config = open_app().config
    rows = [
        (name, _url(config, name), ", ".join(route.events) or "all", route.deliver, _state(config, route))
        for name, route in all_routes(config).items()
    ]
    headings = ("name", "url", "events", "deliver", "state")
    if as_json:
        print_json([dict(zip(headings, row, strict=True)) for row in rows])
    else:
        print_table(
            [each.upper() for each in headings], rows, "There are none. `tekne webhook subscribe NAME` adds one."
        )


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a route."""
    home = open_app().home
    if not (routes := subscriptions(home)).pop(name, None):
        raise TekneError(f"Nothing is subscribed as {name}.", "A route of config.yaml is removed there.")
    save_subscriptions(home, routes)
    say(f"Removed {name}.")


@command.command()
@click.argument("name")
@click.option("--payload", default='{"test": true}', metavar="JSON", help="The body to send.")
def test(name: str, payload: str) -> None:
    """Send a route a signed request, through the running gateway."""
    config = open_app().config
    if not (route := all_routes(config).get(name)):
        raise TekneError(f"There is no route {name}.", "`tekne webhook list` shows them.")
    headers = {
        "X-Hub-Signature-256": f"sha256={signature_of(secret_of(config, route), payload.encode())}",
        "X-GitHub-Event": route.events[0] if route.events else "test",
    }
    sending = ask_service("The gateway", "POST", _url(config, name), 30, headers=headers, content=payload.encode())
    print_result(asyncio.run(sending).decode())


def _url(config: Config, name: str) -> str:
    settings = WebhookSettings.of(config)
    host = "127.0.0.1" if settings.host in ("0.0.0.0", "::") else settings.host
    return f"http://{f'[{host}]' if ':' in host else host}:{settings.port}/webhooks/{name}"


def _state(config: Config, route: Route) -> str:
    problem = errors_from({"": lambda: secret_of(config, route)}).get("")
    return str(problem or ("on" if route.enabled and WebhookSettings.is_on(config) else "off"))
