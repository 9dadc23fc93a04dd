"""The `goals` section of config.yaml."""

from typing import Annotated

from msgspec import Meta

from tekne.config.loading import Settings
from tekne.contracts.tools import about


class GoalSettings(Settings, frozen=True):
    section = "goals"

    max_turns: Annotated[int, Meta(ge=1), about("The turns after which a goal pauses.")] = 20
    max_cost_usd: Annotated[float, Meta(ge=0), about("The cost after which it does; 0 sets no limit.")] = 5
    check_timeout: Annotated[float, Meta(gt=0, le=86_400), about("The seconds that its check may take.")] = 600
