"""What a job is."""

import re
import secrets
import time
from typing import Literal

from msgspec import Struct, field

from tekne.contracts.errors import TekneError
from tekne.contracts.user import Caller
from tekne.features.cron.schedule import Schedule

MAX_PROMPT_CHARACTERS = 100_000
PLATFORMS = {
    "telegram": "TELEGRAM_BOT_TOKEN",
    "slack": "SLACK_BOT_TOKEN",
    "discord": "DISCORD_BOT_TOKEN",
    "whatsapp": "WHATSAPP_CLOUD_ACCESS_TOKEN",
    "feishu": "FEISHU_APP_ID",
    "email": "EMAIL_IMAP_HOST",
    "matrix": "MATRIX_HOMESERVER",
}
"""Each with the variable that turns it on."""


class Job(Struct, frozen=True, kw_only=True):
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    name: str = ""
    schedule: Schedule
    timezone: str = ""
    """Empty for the home's."""
    repeat: int = 0
    """How many scheduled runs it has in all; 0 for no end."""

    prompt: str = ""
    skills: tuple[str, ...] = ()
    script: str = ""
    """A file in the home's `scripts/`, whose output is added to the prompt."""
    no_agent: bool = False
    """The script's output is the result, and no model is asked."""
    context_from: tuple[str, ...] = ()
    """Jobs whose latest results are added to the prompt."""
    check: str = ""
    allow: tuple[str, ...] = ()
    """Commands that it may run without asking. Only the user sets these."""
    model: str = ""
    provider: str = ""
    toolsets: tuple[str, ...] = ()
    workdir: str = ""
    folder: str = ""
    """Where it was asked for, which stands in for a `workdir` as long as it is there."""
    remarks: tuple[str, ...] = ()
    """What its person has said in reply to its results, oldest first."""

    deliver: tuple[str, ...] = ()
    """`platform[:chat[:thread]]`, `all` or `owner`. With none, results are only recorded."""
    session_id: str = ""
    """The conversation in a terminal or a browser that asked for it, and hears its results."""
    person: str = ""
    in_group: bool = False
    account: str = ""
    """Who asked for it in a chat app, as `platform:user`."""
    group: str = ""
    roles: tuple[str, ...] = ()

    state: Literal["scheduled", "paused", "completed"] = "scheduled"
    next_run_at: float | None = None
    runs_done: int = 0
    created_at: float = field(default_factory=time.time)

    @property
    def caller(self) -> Caller:
        """A guest's job can deliver only to its own chat, so that is its group if it names none."""
        group = self.group or (":".join("".join(self.deliver[:1]).split(":")[:2]) if self.in_group else "")
        return Caller(self.account or self.person, not self.person, group, not self.in_group, self.roles)

    @property
    def is_due(self) -> bool:
        return self.next_run_at is not None and self.next_run_at <= time.time()

    def validate(self) -> None:
        if self.no_agent and not self.script:
            raise TekneError("A job with no agent needs a script.", "Name one.")
        if not (self.prompt.strip() or self.skills or self.no_agent):
            raise TekneError("The job has nothing to do.", "Give it a prompt or a skill.")
        if len(self.prompt) > MAX_PROMPT_CHARACTERS:
            raise TekneError(f"The prompt is over {MAX_PROMPT_CHARACTERS:,} characters.", "Put it in a skill.")


def parse_targets(written: str, origin: str) -> tuple[str, ...]:
    """Hermes's `deliver` spellings. `origin` is what that word stands for, or empty."""
    targets = []
    for part in filter(None, map(str.strip, written.split(","))):
        word, colon, rest = part.partition(":")
        target = {"origin": origin, "local": ""}.get(part.lower(), word.lower().removesuffix("_cloud") + colon + rest)
        if target and not re.fullmatch(rf"all|owner|({'|'.join(PLATFORMS)})(:[^:\s]+){{0,2}}|matrix:![^\s]+", target):
            fix = f"Give origin, local, all or PLATFORM[:CHAT[:THREAD]], with one of {', '.join(PLATFORMS)}."
            raise TekneError(f"Cannot deliver to `{part}`.", fix)
        targets.append(target)
    return tuple(dict.fromkeys(filter(None, targets)))
