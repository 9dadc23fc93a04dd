"""The settings in config.yaml for sub-agents."""

from typing import Annotated

from msgspec import Meta

from tekne.config.loading import Settings
from tekne.contracts.tools import about


class DelegationSettings(Settings, frozen=True):
    section = "delegation"

    model: Annotated[str, about("The model for sub-agents. Unset: the conversation's.")] = ""
    provider: Annotated[str, about("Their provider.")] = ""
    max_iterations: Annotated[int, Meta(ge=1), about("The most model calls for one sub-agent.")] = 50
    max_concurrent_children: Annotated[int, Meta(ge=1), about("How many run side by side.")] = 3
    max_spawn_depth: Annotated[int, Meta(ge=1, le=3), about("At 1, sub-agents cannot delegate in turn.")] = 1
