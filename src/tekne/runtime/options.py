"""What a front end may choose about a conversation. An empty value leaves the choice to config.yaml."""

from dataclasses import dataclass

from tekne.contracts.messages import Image
from tekne.contracts.user import AT_THE_TERMINAL, Caller
from tekne.store.rows import HIDDEN_SOURCES


@dataclass(frozen=True)
class Options:
    model: str = ""
    provider: str = ""
    reasoning_effort: str = ""
    toolsets: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    """Toolsets to turn off, even those that are otherwise always on."""
    skills: tuple[str, ...] = ()
    images: tuple[Image, ...] = ()
    """These and the skills go with the first request."""
    skill_dirs: tuple[str, ...] = ()
    """Folders of skills for this conversation alone. They are only read, and their names come before the home's."""
    hidden_skills: tuple[str, ...] = ()
    instructions: str = ""
    """A front end's own section of the system prompt."""
    max_turns: int = 0
    check: str = ""
    """A command that is run after each turn. Its exit code is the outcome."""
    until_pass: bool = False
    """The check is a goal's: the work goes on until it passes."""

    yolo: bool = False
    allow: tuple[str, ...] = ()
    """Commands, globs or rule names that need no approval here, beside `command_allowlist`."""
    backend: str = ""
    sealed: bool = False
    """The sandbox has no network and no other writable folder, whatever the settings allow."""
    checkpoints: bool = False
    worktree: bool = False
    cwd: str = ""
    restore_cwd: bool = True
    """A resumed conversation goes back to the folder that it was in."""

    source: str = "cli"
    one_shot: bool = False
    """The process ends with the reply, so no slash command can follow it."""
    purpose: str = "chat"
    """What the ledger counts its tokens under: `chat`, `delegation` or `evaluation`."""
    parent_session: str = ""
    """For a sub-agent, the conversation that it works for."""
    depth: int = 0
    """How many sub-agents down this is."""
    accept_hooks: bool = False
    caller: Caller = AT_THE_TERMINAL
    """Whose rights it has."""
    in_group: bool = False
    """Other people read the replies."""
    address: str = ""
    """The chat that it takes place in, as `platform:chat[:thread]`. Jobs that it creates deliver there."""

    @property
    def person(self) -> str:
        return self.caller.person

    @property
    def is_local(self) -> bool:
        """It has the commands that are only for the terminal."""
        return not self.address and self.source not in ("api_server", "acp")

    @property
    def is_subtask(self) -> bool:
        """No person asked for it, so it is no episode, and it saves no notes, skills or jobs."""
        return self.purpose != "chat"

    @property
    def can_report_later(self) -> bool:
        """Someone will still be there, after the reply, for work that ends then."""
        return not (self.one_shot or self.is_subtask or self.source in HIDDEN_SOURCES)

    @property
    def uses_memory(self) -> bool:
        return not self.in_group and self.purpose != "evaluation"
