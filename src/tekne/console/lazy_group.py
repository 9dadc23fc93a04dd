"""A group of subcommands, of which only the one that is run is imported."""

import pkgutil
from collections.abc import Mapping
from typing import Any

import click


class LazyGroup(click.Group):
    def __init__(self, *arguments: Any, table: Mapping[str, str], **options: Any) -> None:
        """`table` gives each subcommand as `module:name` below `tekne`."""
        super().__init__(*arguments, **options)
        self._table = table

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._table)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return pkgutil.resolve_name(f"tekne.{self._table[cmd_name]}") if cmd_name in self._table else None
