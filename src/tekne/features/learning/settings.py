"""The settings in config.yaml that govern learning."""

from typing import Annotated

from msgspec import Meta

from tekne.config.loading import Settings
from tekne.contracts.tools import about

Count = Annotated[int, Meta(ge=0, le=1_000_000)]


class WritingSettings(Settings, frozen=True):
    section = "skills"

    creation_nudge_interval: Annotated[
        Count, about("Tool calls after which a review may write a skill; 0 leaves all reviews to `/learn`.")
    ] = 5
    write_approval: Annotated[bool, about("Every change that Tekne makes to a skill waits for your approval.")] = False


class LearningSettings(Settings, frozen=True):
    section = "learning"

    review: Annotated[bool, about("Review conversations in the background. `/learn` works either way.")] = True
    max_reviews_per_day: Annotated[Count, about("Further reviews wait for the next day.")] = 200
    idle_seconds: Annotated[
        float, Meta(ge=0, le=86_400), about("The pause after which a conversation is reviewed.")
    ] = 120
    check_timeout: Annotated[float, Meta(gt=0, le=86_400), about("The seconds that a check may take.")] = 300


class CuratorSettings(Settings, frozen=True):
    section = "curator"

    enabled: Annotated[bool, about("Tidy the learned skills in the background.")] = True
    interval_hours: Annotated[Count, about("The time between its runs.")] = 168
    stale_after_days: Annotated[Count, about("A learned skill that is unused for this long is marked stale.")] = 30
    archive_after_days: Annotated[Count, about("After this long it is archived.")] = 90
