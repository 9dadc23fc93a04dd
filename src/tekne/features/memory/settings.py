"""The settings in config.yaml that govern memory."""

from typing import Annotated, Literal

from msgspec import Meta

from tekne.config.loading import Settings
from tekne.contracts.tools import about


class MemorySettings(Settings, frozen=True):
    section = "memory"

    memory_enabled: Annotated[bool, about("Use and keep the notes in `MEMORY.md`.")] = True
    user_profile_enabled: Annotated[bool, about("Use and keep `USER.md` and the user model.")] = True
    memory_char_limit: Annotated[
        int, Meta(ge=0), about("Characters of `MEMORY.md` in the prompt. The rest is found by search.")
    ] = 2200
    user_char_limit: Annotated[int, Meta(ge=0), about("The same for `USER.md`.")] = 1375
    write_approval: Annotated[bool, about("Hold each change to the notes until you approve it.")] = False
    provider: Annotated[str, about("`honcho` adds Honcho's model of the user to the local one.")] = ""

    @property
    def targets(self) -> dict[Literal["memory", "user"], int]:
        """The files that are in use, each with its room in the prompt."""
        rooms: dict[Literal["memory", "user"], int] = {}
        if self.user_profile_enabled:
            rooms["user"] = self.user_char_limit
        if self.memory_enabled:
            rooms["memory"] = self.memory_char_limit
        return rooms

    @property
    def uses_honcho(self) -> bool:
        return self.provider.strip().lower() == "honcho" and self.user_profile_enabled
