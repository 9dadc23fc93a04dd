"""The settings in config.yaml for `execute_code`."""

from typing import Annotated

from msgspec import Meta

from tekne.config.loading import Settings
from tekne.contracts.tools import about


class CodeSettings(Settings, frozen=True):
    section = "code_execution"

    timeout: Annotated[int, Meta(ge=1), about("Seconds that a script may run, its tool calls aside.")] = 300
    max_tool_calls: Annotated[int, Meta(ge=1), about("The most tool calls that one script may make.")] = 200
