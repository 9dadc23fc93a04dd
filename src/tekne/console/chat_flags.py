"""The flags of `tekne chat`. A Paperclip agent's settings are read as these too."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from tekne.config.media import read_image
from tekne.runtime.options import Options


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
@click.option("--image", "images", multiple=True, metavar="FILE", help="Attach an image to the first request.")
@click.option("-t", "--toolsets", multiple=True, callback=_names, metavar="A,B", help="Offer only these working tools.")
@click.option("-s", "--skills", multiple=True, callback=_names, metavar="A,B", help="Load these skills.")
@click.option("-r", "--resume", metavar="ID", help="Resume this session.")
@click.option(
    "-c",
    "--continue",
    "latest",
    is_flag=False,
    flag_value="",
    metavar="[TITLE]",
    help="Resume this folder's last session.",
)
@click.option("--restore-cwd/--no-restore-cwd", default=True, help="On resuming, go back to the session's folder.")
@click.option("--max-turns", type=click.IntRange(1), metavar="N", help="The most model calls for one request.")
@click.option("--check", default="", metavar="CMD", help="Run this afterwards; its exit code is the outcome.")
@click.option("--until-pass", is_flag=True, help="Keep working until the check passes, as /goal does.")
@click.option("--checkpoints", is_flag=True, help="Take checkpoints even if config.yaml turns them off.")
@click.option("-w", "--worktree", is_flag=True, help="Work in a git worktree of its own.")
@click.option("--allow", multiple=True, metavar="GLOB", help="Run matching commands without asking.")
@click.option("--yolo", is_flag=True, help="Run destructive commands without asking.")
@click.option("--accept-hooks", is_flag=True, help="Accept the shell hooks in config.yaml without asking.")
@click.option("--source", default="cli", metavar="TAG", help="Label the session. `tool` keeps it out of lists.")
@click.option("-v", "--verbose", is_flag=True, help="Show reasoning and tool output too.")
def chat_flags() -> None:
    """Holds the flags, and is never run."""


def options_from(flags: dict[str, Any]) -> Options:
    flags = flags | {"images": tuple(read_image(Path(name).expanduser()) for name in flags["images"])}
    return Options(**{each.name: flags[each.name] for each in fields(Options) if flags.get(each.name) is not None})
