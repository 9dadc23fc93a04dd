"""Connecting a chat app, step by step."""

import secrets

import click

from tekne.config.editing import set_variable
from tekne.config.files import prompt_text
from tekne.console.io import has_terminal, print_result, say
from tekne.contracts.errors import TekneError
from tekne.gateway.platforms.catalog import PLATFORM_SPECS, PlatformSpec, platform_named
from tekne.runtime.app import App
from tekne.runtime.people import set_owner

_UNHIDDEN = ("APP_ID", "PHONE_NUMBER_ID", "ADDRESS", "IMAP_HOST", "SMTP_HOST", "HOMESERVER")


def walk_through(app: App, platform: str | None) -> None:
    """Without a terminal it only prints the steps."""
    if platform:
        _connect(app, platform_named(platform))
    elif not has_terminal():
        raise TekneError("Nobody is here to choose a platform.", "Name one, as in `tekne gateway setup slack`.")
    else:
        for spec in PLATFORM_SPECS:
            if click.confirm(f"Set up {spec.title}{' again' * spec.is_configured(app.config)}?", err=True):
                _connect(app, spec)
    say("`tekne gateway restart` applies this. `tekne gateway install` also keeps it running after a reboot.")


def _connect(app: App, spec: PlatformSpec) -> None:
    say(f"\n{prompt_text('tekne.gateway', spec.name)}\n")
    if spec.name == "slack":
        print_result(prompt_text("tekne.gateway", "slack-manifest") + "\n")
    names = (*spec.credentials, *spec.also_asked)
    if not has_terminal():
        say(f"Then put {', '.join(f'{spec.prefix}_{name}' for name in names)} in {app.home.dotenv}.")
        return
    values = {name: _ask(app, spec, name) for name in names}
    if spec.name == "feishu":
        values["DOMAIN"] = click.prompt("Which one", "feishu", type=click.Choice(["feishu", "lark"]), err=True)
    user = click.prompt("Your own user id there (Enter to pair later)", "", show_default=False, err=True).strip()
    for name, value in values.items():
        set_variable(app.home, f"{spec.prefix}_{name}", value)
    if user:
        set_owner(app, f"{spec.name}:{user}", True)
    else:
        say(f"Write to the bot for a code, then run: tekne pairing approve {spec.name} CODE --owner")
    app.reload_config()
    say(f"Saved {spec.title} in {app.home.dotenv}.\n")


def _ask(app: App, spec: PlatformSpec, name: str) -> str:
    now = spec.variable(app.config, name)
    if name == "VERIFY_TOKEN":
        say(f"Give Meta this verify token: {(token := now or secrets.token_urlsafe(18))}")
        return token
    label = f"{spec.prefix}_{name}{' (Enter keeps it)' * bool(now)}"
    return str(click.prompt(label, now or None, hide_input=name not in _UNHIDDEN, show_default=False, err=True)).strip()
