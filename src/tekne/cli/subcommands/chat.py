"""`tekne chat`"""

import asyncio
import contextlib
import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click

from tekne.cli import one_shot
from tekne.config.images import read_image
from tekne.console.io import has_terminal, open_app, print_json, read_stdin
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, TurnEnded
from tekne.models.choice import NotConfiguredError, choose_endpoint
from tekne.runtime.app import App
from tekne.runtime.options import Options
from tekne.store.sessions import Session


def _names(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for value in values for name in value.split(",") if name.strip())


@click.command("chat")
@click.option("-q", "--query", metavar="TEXT", help="Answer this and exit. `-` reads it from stdin.")
@click.option("-Q", "--quiet", is_flag=True, help="Print the reply and nothing else on stdout.")
@click.option("-z", "--oneshot", metavar="TEXT", help="The same as -Q -q TEXT.")
@click.option("--json", "as_json", is_flag=True, help="Print events, one JSON object to a line.")
@click.option("-m", "--model", default="", metavar="NAME", help="The model for this run.")
@click.option("--provider", default="", metavar="NAME", help="The provider for this run.")
@click.option("--reasoning-effort", default="", metavar="LEVEL", help="How hard to think, from `none` to `max`.")
@click.option("--image", "images", multiple=True, metavar="FILE", help="Attach a picture to the first request.")
@click.option("-t", "--toolsets", multiple=True, callback=_names, metavar="A,B", help="Offer only these working tools.")
@click.option("-s", "--skills", multiple=True, callback=_names, metavar="A,B", help="Load these skills.")
@click.option("-r", "--resume", metavar="ID", help="Go on with this session.")
@click.option(
    "-c", "--continue", "latest", is_flag=False, flag_value="", metavar="[TITLE]", help="Go on with the last session."
)
@click.option("--restore-cwd/--no-restore-cwd", default=True, help="On resuming, go back to the session's folder.")
@click.option("--max-turns", type=click.IntRange(1), metavar="N", help="The most model calls for one request.")
@click.option("--check", default="", metavar="CMD", help="Run this afterwards; its exit code is the outcome.")
@click.option("--checkpoints", is_flag=True, help="Take checkpoints even if config.yaml turns them off.")
@click.option("-w", "--worktree", is_flag=True, help="Work in a git worktree of its own.")
@click.option("--allow", multiple=True, metavar="GLOB", help="Run matching commands without asking.")
@click.option("--yolo", is_flag=True, help="Run destructive commands without asking.")
@click.option("--source", default="cli", metavar="TAG", help="Label the session. `tool` keeps it out of lists.")
@click.option("-v", "--verbose", is_flag=True, help="Show reasoning and tool output too.")
def command(
    query: str | None, quiet: bool, as_json: bool, verbose: bool, resume: str | None, latest: str | None, **chosen: Any
) -> int:
    """Chat, or answer one request with -q."""
    if chosen["oneshot"] is not None:
        query, quiet = chosen["oneshot"], True
    try:
        options = options_from(chosen)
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


def options_from(flags: dict[str, Any]) -> Options:
    flags = flags | {"images": tuple(read_image(Path(name).expanduser()) for name in flags["images"])}
    return Options(**{each.name: flags[each.name] for each in fields(Options) if flags.get(each.name) is not None})


def _session(app: App, name: str | None, latest: bool, source: str) -> Session | None:
    if name:
        return app.sessions.find(name)
    return app.sessions.latest(source) if latest else None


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
