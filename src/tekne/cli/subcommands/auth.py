"""`tekne auth`"""

import asyncio

import click

from tekne.cli.first_run import log_in
from tekne.console.io import json_option, open_app, print_json, print_table, say
from tekne.contracts.errors import TekneError
from tekne.models.logins import Login
from tekne.models.providers import PROVIDERS, Provider, provider_named


@click.group("auth")
def command() -> None:
    """Log in to providers that take no API key."""


@command.command("login")
@click.argument("provider")
def login(provider: str) -> None:
    """Log in to openai-codex or nous, with a code that you type into a browser."""
    chosen = _with_login(provider)
    log_in(open_app(), chosen)
    say(f"To use it: tekne setup --provider {chosen.id}")


@command.command("logout")
@click.argument("provider")
def logout(provider: str) -> None:
    """Forget a login."""
    saved = Login(open_app().config, _with_login(provider).id)
    was_logged_in = saved.saved()
    asyncio.run(saved.keep(None))
    say(f"Logged out of {saved.provider}." if was_logged_in else f"You were not logged in to {saved.provider}.")


@command.command("status")
@json_option
def status(as_json: bool) -> None:
    """Show which providers have a key or a login."""
    config = open_app().config
    rows = []
    for provider in (each for each in PROVIDERS if each.is_hosted):
        variable = next(filter(config.variable, provider.key_variables), "")
        logged_in = provider.has_login and Login(config, provider.id).saved() is not None
        rows.append({"provider": provider.id, "key_variable": variable, "logged_in": logged_in})
    access = ((row["provider"], row["key_variable"] or ("logged in" if row["logged_in"] else "-")) for row in rows)
    print_json(rows) if as_json else print_table(("Provider", "Access"), access, "")


def _with_login(name: str) -> Provider:
    provider = provider_named(name)
    if not provider.has_login:
        raise TekneError(f"{provider.title} has no login.", f"Run `tekne setup --provider {provider.id}`.")
    return provider
