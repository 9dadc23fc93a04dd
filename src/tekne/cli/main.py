"""The entry point: finding the subcommand, and turning expected failures into one message."""

import atexit
import gc
import io
import logging
import os
import pkgutil
import sqlite3
import sys

import click

from tekne.builtin import FEATURES, SUBCOMMANDS
from tekne.cli import subcommands
from tekne.config.home import Home
from tekne.console.lazy_group import LazyGroup
from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean, printable
from tekne.contracts.version import __version__

_TABLE = {each.name: f"cli.subcommands.{each.name}:command" for each in pkgutil.iter_modules(subcommands.__path__)}
_TABLE |= {name: f"features.{place}" for name, place in SUBCOMMANDS.items()}


class _Subcommands(LazyGroup):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in (known := self.list_commands(ctx)) and not ctx.resilient_parsing:
            fix = f'{did_you_mean(args[0], known)}To ask something, run: tekne -q "your request"'
            ctx.fail(f"There is no command `{args[0]}`. {fix}")
        return super().resolve_command(ctx, args)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """With no subcommand, the arguments after the profile are `chat`'s."""
        first = args[0] if args else ""
        taken = 2 if first in ("-p", "--profile") else int(first.startswith(("-p", "--profile=")))
        profile, rest = args[:taken], args[taken:]
        own = {name for parameter in self.get_params(ctx) for name in parameter.opts}
        is_chat = not rest or (rest[0].startswith("-") and rest[0] not in own)
        if is_chat and len(profile) == taken and not ctx.resilient_parsing:
            rest = ["chat", *rest]
        return super().parse_args(ctx, [*profile, *rest])


@click.group(
    cls=_Subcommands, table=_TABLE, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, "-V", "--version", message="tekne %(version)s")
@click.option("-p", "--profile", metavar="NAME", help="Use this profile. It goes before everything else.")
def tekne(profile: str | None) -> None:
    """A personal AI agent that learns skills from its work.

    With no command it opens a chat, and takes the options of `tekne chat`.
    """
    click.get_current_context().obj = FEATURES
    home = Home.active() if profile is None else Home.locate().profile(profile)
    # Whatever this process starts stays in its profile, even if `tekne profile use` is run meanwhile.
    os.environ.update(home.variables)


def _put_off_collecting() -> None:
    """Starting makes many objects and no garbage. A process that stays goes back to collecting as usual."""
    usual = gc.get_threshold()

    def restore(*_: object) -> None:
        gc.set_threshold(*usual)
        gc.callbacks.remove(restore)

    gc.set_threshold(150_000)
    gc.callbacks.append(restore)
    atexit.register(gc.freeze)  # What is left at the end goes with the process.


def main() -> None:
    _put_off_collecting()
    # A pipe on Windows defaults to the ANSI code page, which cannot hold what a model writes.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        sys.exit(tekne.main(prog_name="tekne", standalone_mode=False, windows_expand_args=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except BrokenPipeError:
        os._exit(1)
    except (TekneError, OSError, sqlite3.DatabaseError) as error:
        click.echo(f"Error: {printable(explain(error))}", err=True)
        sys.exit(1)


def explain(error: Exception) -> str:
    from tekne.store.database import full_disk

    if isinstance(error, TekneError):
        return str(error)
    if logging.getLogger().handlers:
        logging.getLogger(__name__).error("stopped", exc_info=error)
    if full := full_disk(error, Home.locate().path):
        return str(full)
    if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return f"The database is damaged: {error}. Try `tekne sessions repair`, or `tekne restore` with a backup."
    return f"Cannot read or write: {error}. Check the free space on the disk and the permissions, then try again."
