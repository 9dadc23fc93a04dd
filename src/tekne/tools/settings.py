"""The settings in config.yaml that choose and bound tools."""

from typing import Annotated

from msgspec import Meta, field

from tekne.config.loading import Settings
from tekne.contracts.tools import about


class ToolsetSettings(Settings, frozen=True):
    section = ""

    toolsets: Annotated[tuple[str, ...], about("The toolsets to offer when `-t` is not given.")] = ("all",)
    platform_toolsets: Annotated[
        dict[str, tuple[str, ...]], about("A list instead of `toolsets` for `cli`, `cron`, `telegram` and so on.")
    ] = field(default_factory=dict)


class DisabledToolsetSettings(Settings, frozen=True):
    section = "agent"

    disabled_toolsets: Annotated[tuple[str, ...], about("Toolsets that are never offered.")] = ()


class OutputSettings(Settings, frozen=True):
    section = "tool_output"

    max_bytes: Annotated[int, Meta(ge=500), about("The most of one result that any model is shown.")] = 50_000
