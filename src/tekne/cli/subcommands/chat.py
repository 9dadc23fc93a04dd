"""`tekne chat`"""

import asyncio
import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from tekne.cli import one_shot
from tekne.console.chat_flags import chat_flags, options_from
from tekne.console.io import has_terminal, open_app, print_json, read_stdin, say
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, TurnEnded
from tekne.models.choice import NotConfiguredError, choose_endpoint
from tekne.runtime.app import App
from tekne.runtime.options import Options
from tekne.store.sessions import Session


@click.command("chat", params=chat_flags.params)
def command(
    query: str | None, quiet: bool, as_json: bool, verbose: bool, resume: str | None, latest: str | None, **chosen: Any
) -> int:
    """Chat, or answer one request with -q."""
    if chosen["oneshot"] is not None:
        query, quiet = chosen["oneshot"], True
    try:
        options = options_from(chosen)
        if options.until_pass and not (options.check and query):
            raise TekneError("--until-pass needs a request and a check.", "Add -q TEXT --check CMD.")
        app = open_app()
        session = _session(app, resume or latest, latest is not None, options.source)
        _ensure_model(app, options)
        if query is None and has_terminal() and not (quiet or as_json):
            from tekne.cli.terminal.repl import converse

            return asyncio.run(converse(app, options, session, verbose))
        printer: Emit = print_json if as_json else one_shot.Printer(quiet, verbose)
        return asyncio.run(one_shot.answer(app, replace(options, one_shot=True), session, _requests(query), printer))
    except TekneError as error:
        if as_json:
            print_json(TurnEnded("", "", "error", error=str(error)))
        raise


def _session(app: App, name: str | None, latest: bool, source: str) -> Session | None:
    if name or not latest:
        return app.sessions.find(name) if name else None
    session = app.sessions.latest(source, str(here := Path.cwd()))
    if not Path(session.cwd).is_relative_to(here):
        say(f"warning: This folder has no conversation, so this is the latest, “{session.title}”, from {session.cwd}.")
    return session


def _ensure_model(app: App, options: Options) -> None:
    try:
        choose_endpoint(app.config, options.model, options.provider)
    except NotConfiguredError as error:
        from tekne.cli.first_run import set_up
        from tekne.features.importer.cli import offer_import
        from tekne.features.importer.service import waiting_home

        if not has_terminal():
            hint = " Or run `tekne import hermes`, to use Hermes's settings." * bool(waiting_home(app))
            raise TekneError(error.cause, error.fix + hint) from None
        if offer_import(app):
            with contextlib.suppress(TekneError):
                choose_endpoint(app.config, options.model, options.provider)
                return
        set_up(app)


def _requests(query: str | None) -> list[str]:
    """Without -q, each line of a piped stdin is a request."""
    if query is None:
        requests = read_stdin().split("\n")
    else:
        # Bytes that the locale could not decode arrive as surrogates, which cannot be stored.
        requests = [read_stdin().strip() if query == "-" else os.fsencode(query).decode(errors="replace")]
    if not (requests := [text for text in requests if text.strip()]):
        raise TekneError("The request is empty.", 'Give one, as in: tekne chat -q "What is in this folder?"')
    return requests
