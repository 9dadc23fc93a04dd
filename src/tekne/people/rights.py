"""What someone may do. All rights are decided here, and what is not listed is for owners alone.

A right is a toolset, a single tool, or one of `OTHER_RIGHTS`. Nothing keeps the answer: `runtime.rights.rights_of` is
asked again for each tool call, slash command, approval, job run and notice.
"""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.user import Caller
from tekne.people.roster import Roster

OTHER_RIGHTS = {
    "shared_skills": "Use the skills that you have shared",
    "private_skills": "Use all your skills and bundles",
    "model": "Choose the model and its effort",
}

ANYONE, OWNER = "(anyone)", "(owner)"

COMMANDS = {
    ANYONE: "help start new title status retry undo undo_files compress usage tools good bad learn stop deny"
    " queue steer history branch agents",
    "memory": "memory memory_list memory_add memory_used memory_undo memory_forget memory_pending memory_approve"
    " memory_reject rules rules_retire",
    "cronjob": "cron",
    "tts": "voice",
    "shared_skills": "skills reload-skills",
    "skills": "skills_pending skills_diff skills_approve skills_reject skills_log skills_revert",
    "private_skills": "bundles",
    "model": "model reasoning",
}
"""The slash commands that each right opens. `_` stands for the space in a name."""

PERSONAL_COMMANDS = f"{COMMANDS['memory']} skills_pending skills_diff skills_log"
"""They show what was learned in private, so they do not answer where others read."""

JOB_FIELDS = {
    ANYONE: "schedule prompt name repeat deliver context_from toolsets",
    "shared_skills": "skills",
    "project_files": "workdir",
}

MAX_GUEST_JOBS = 20

_COMES_WITH = {
    "skills": ("shared_skills",),
    "private_skills": ("shared_skills",),
    "shared_skills": ("skills_list", "skill_view"),
    "web": ("web_search",),
    "file": ("read_file",),
    **dict.fromkeys(("read_file", "terminal", "code_execution"), ("project_files",)),
}
_ASK_THE_OWNER = "The owner can grant more with `tekne pairing grant`."


class Rights(Struct, frozen=True):
    role: Literal["owner", "guest", "nobody"] = "owner"
    granted: frozenset[str] = frozenset()
    """A guest's."""
    in_group: bool = False
    is_personal: bool = True
    """Their memory may be used here: they are alone, or an owner in a channel of their own."""

    @property
    def is_owner(self) -> bool:
        return self.role == "owner"

    @property
    def hears_notices(self) -> bool:
        return self.role != "nobody" and not self.in_group

    @property
    def can_get_approval(self) -> bool:
        """Only an owner approves, and none reads a guest's direct chat."""
        return self.is_owner or (self.role == "guest" and self.in_group)

    def has(self, *rights: str) -> bool:
        """Whether they have any of these. A tool is asked for by its toolset and its name."""
        return self.is_owner or (self.role == "guest" and any(r == ANYONE or r in self.granted for r in rights))

    def require(self, what: str, *rights: str) -> None:
        if self.role == "nobody":
            raise TekneError("Refused. Whoever asked for this no longer has the access that they asked with.")
        if not self.has(*rights):
            fix = "Ask them to." if rights == (OWNER,) else _ASK_THE_OWNER
            raise TekneError(f"Refused. Only an owner can use {what}.", fix)

    def require_command(self, name: str) -> None:
        self.require(f"/{name}", _needed(COMMANDS, name))
        if not self.is_personal and name.replace(" ", "_") in PERSONAL_COMMANDS.split():
            raise TekneError(f"/{name} is personal, and others can read this chat.", "Ask in a direct message.")

    def has_command(self, name: str) -> bool:
        return self.has(_needed(COMMANDS, name))

    def require_job_fields(self, fields: Iterable[str]) -> None:
        for name in fields:
            self.require(f"a job's `{name}`", _needed(JOB_FIELDS, name))


def decide(caller: Caller, roster: Roster, granted: Iterable[str]) -> Rights:
    """`granted` is what the settings give this account as a guest.

    Work that an owner began holds an owner's history and notes, so it ends with their ownership.
    """
    if caller.is_owner and caller.account in roster.owners:
        is_own_channel = caller.in_own_channel and caller.group in roster.own_channels
        return Rights("owner", in_group=bool(caller.group), is_personal=not caller.group or is_own_channel)
    if caller.is_owner or not roster.admits(caller):
        return Rights("nobody", in_group=bool(caller.group), is_personal=False)
    return Rights("guest", _with_all_that_comes(granted), bool(caller.group), is_personal=not caller.group)


def _with_all_that_comes(rights: Iterable[str]) -> frozenset[str]:
    return frozenset(each for right in rights for each in (right, *_with_all_that_comes(_COMES_WITH.get(right, ()))))


def _needed(table: dict[str, str], name: str) -> str:
    return next((right for right, names in table.items() if name.replace(" ", "_") in names.split()), OWNER)
