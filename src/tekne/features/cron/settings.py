"""The settings in config.yaml for scheduled jobs."""

from typing import Annotated

from msgspec import Meta

from tekne.config.loading import Settings
from tekne.contracts.tools import about


class CronSettings(Settings, frozen=True):
    section = "cron"

    timeout: Annotated[int, Meta(ge=1), about("Seconds that one run of a job may take.")] = 3600
    wrap_response: Annotated[bool, about("Put the job's name above what it delivers.")] = True
