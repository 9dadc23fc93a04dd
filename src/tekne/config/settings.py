"""The settings in config.yaml that belong to no one feature."""

from typing import Annotated

from tekne.config.loading import Settings
from tekne.contracts.tools import about


class TimezoneSettings(Settings, frozen=True):
    section = ""

    timezone: Annotated[str, about("For schedules and the model's clock, as `Asia/Seoul`; else the system's.")] = ""
