"""Where a conversation's tools act, and what they may do there."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, Notice
from tekne.contracts.text import one_line
from tekne.contracts.user import User
from tekne.execution.backends import Local
from tekne.execution.exports import Exports
from tekne.execution.jobs import BackgroundJobs
from tekne.execution.output import OutputLimit, Spool
from tekne.execution.settings import TerminalSettings
from tekne.execution.shell import Shell
from tekne.execution.worktree import Worktree
from tekne.people.rights import ANYONE
from tekne.runtime.app import App
from tekne.runtime.backends import Placement, backend_name, folder_worked_in, open_shell, placement
from tekne.runtime.options import Options
from tekne.runtime.rights import rights_of
from tekne.safety.approvals import Approvals, Policy
from tekne.safety.policies import CommandPolicy
from tekne.safety.settings import AllowlistSettings, ApprovalSettings


@dataclass
class Workspace:
    """It lasts as long as the conversation is open, through changes of model and reloads."""

    app: App
    options: Options
    """Those that it was opened with, which a sub-agent's are not."""
    emit: Emit
    shell: Shell
    approvals: Approvals
    commands: CommandPolicy
    started_in: Path
    changes_land_in: Path | None
    """The folder of this machine that checkpoints cover. None when the work is on another machine."""
    placement: Placement
    also_writable: Sequence[Path] = ()
    is_borrowed: bool = False
    """It is a sub-agent's view of its parent's."""
    jobs: BackgroundJobs = field(default_factory=BackgroundJobs)
    owned: AsyncExitStack = field(default_factory=AsyncExitStack)

    @property
    def folder(self) -> Path:
        """This machine's folder, for project files and resuming. A `cd` in a sandbox must not move its walls."""
        return self.shell.cwd if isinstance(self.shell.backend, Local) else self.started_in

    async def follow_settings(self) -> None:
        """If the settings now put commands elsewhere, or behind other walls, go there. Raises if that cannot be."""
        app, shell, before = self.app, self.shell, self.placement
        app.current_config()
        if (now := placement(app, self.options.backend)) == before:
            return
        moved = open_shell(app, self.options, now.backend, self.started_in, self.also_writable)
        self.owned.push_async_callback(moved.backend.aclose)
        if now.mounts != before.mounts:
            self.emit(Notice(f"The terminal settings have changed. Commands now run under `{now.backend}`."))
            for job in self.jobs.all.values():
                if job.status == "running":
                    job.running.child.close_input()  # It may finish where it is, but must be no way back to there.
            if not (shell.backend.shares_paths and moved.backend.shares_paths):
                shell.cwd = moved.cwd
            shell.backend, shell.exports = moved.backend, moved.exports
        for name in before.passed:
            shell.environment.pop(name, None)
        shell.environment.update(moved.environment)
        self.placement = now
        self.commands.powershell, self.commands.has_network = _dialect_and_network(shell)
        self.changes_land_in = folder_worked_in(app, now.backend, self.started_in)

    async def run(self, command: str, seconds: float, folder: str = ".") -> tuple[int | None, str]:
        """The exit code, or None after a time-out, and the output. The caller sees to approval.

        It is for checks, so nothing that the model has exported reaches it.
        """
        spool = Spool(OutputLimit(20_000, self.app.home.cache / "output"))
        return await replace(self.shell, exports=Exports()).run(command, spool, seconds, folder), spool.finish()

    def for_sub_agent(self) -> "Workspace":
        """The same place under the same approvals, with a working folder and jobs of its own."""
        shell = replace(self.shell, environment=dict(self.shell.environment), exports=self.shell.exports.copy())
        commands = replace(self.commands)
        return replace(
            self, shell=shell, commands=commands, is_borrowed=True, jobs=BackgroundJobs(), owned=AsyncExitStack()
        )

    async def aclose(self) -> None:
        async with self.owned:
            await self.jobs.aclose()


async def open_workspace(app: App, options: Options, user: User | None, last_cwd: str, emit: Emit) -> Workspace:
    backend = backend_name(app, options.backend)
    folder = _start_folder(app, options, backend, last_cwd, emit)
    async with AsyncExitStack() as owned:
        also_writable = []
        if options.worktree:
            if folder_worked_in(app, backend, folder) != folder:
                raise TekneError(f"-w works on this machine's files, and {backend} does not.", "Leave out -w.")
            worktree = Worktree.holding(folder) if last_cwd else None
            if not worktree:
                worktree = Worktree.create(folder)
                folder = worktree.counterpart(folder)
            owned.callback(_leave, worktree, emit)
            emit(Notice(f"Working in {worktree.path}, on the branch {worktree.branch}."))
            also_writable = [worktree.path, worktree.git_folder]
        shell = open_shell(app, options, backend, folder, also_writable)
        owned.push_async_callback(shell.backend.aclose)
        approvals = _approvals_for(app, options, user)
        return Workspace(
            app,
            options,
            emit,
            shell,
            approvals,
            CommandPolicy(app.home, approvals, *_dialect_and_network(shell)),
            folder,
            folder_worked_in(app, backend, folder),
            placement(app, options.backend),
            also_writable,
            owned=owned.pop_all(),
        )


def _dialect_and_network(shell: Shell) -> tuple[bool, bool]:
    return shell.dialect.name == "PowerShell", shell.backend.has_network


def _start_folder(app: App, options: Options, backend: str, last_cwd: str, emit: Emit) -> Path:
    if last_cwd and options.restore_cwd:
        if Path(last_cwd).is_dir():
            return Path(last_cwd)
        if (removed := Worktree.holding(Path(last_cwd))) and removed.repository.is_dir():
            return removed.repository
        if not options.person:  # A guest is told no path of the owner's.
            emit(Notice(f"This conversation's folder, {last_cwd}, is gone, so it resumes here.", "warning"))
    configured = app.config.read(TerminalSettings).cwd
    if backend == "ssh" or (backend == "docker" and not Path(configured).expanduser().is_dir()):
        configured = "."  # It names a folder over there.
    folder = Path(options.cwd or configured).expanduser().absolute()
    if not folder.is_dir():
        raise TekneError(f"There is no folder {folder} to work in.", "Create it, or change terminal.cwd.")
    return folder


def _leave(worktree: Worktree, emit: Emit) -> None:
    try:
        holds = worktree.remove_if_unused()
    except TekneError:
        holds = "work that git could not account for" if worktree.path.exists() else ""
    if holds:
        emit(Notice(f"Kept {worktree.path} (branch {worktree.branch}): it holds {holds}."))


def _approvals_for(app: App, options: Options, user: User | None) -> Approvals:
    def policy() -> Policy:
        config, rights = app.current_config(), rights_of(app, options.caller)
        settings = config.read(ApprovalSettings)
        if rights.is_owner:
            never_ask = options.yolo or settings.mode == "off"
            return Policy(config.read(AllowlistSettings).command_allowlist, settings.deny, never_ask)
        # What the owner has excused themselves from is not excused for others.
        return Policy(denied=settings.deny if rights.has(ANYONE) else ("*",), has_approver=rights.can_get_approval)

    def remember(rules: set[str]) -> None:
        from tekne.config.editing import update_config

        app.reload_config()
        listed = app.config.read(AllowlistSettings).command_allowlist
        update_config(app.home, {"command_allowlist": [*listed, *sorted(rules.difference(listed))]})
        app.reload_config()

    def report(action: str) -> None:
        shown = one_line(app.secrets.mask(action), 200).replace("`", "'")
        app.notifications.post(
            Notice(f"Denied for the guest {options.person}, as it needs your approval: `{shown}`", "warning")
        )

    policy()  # A mistake in these settings stops the conversation from opening, and not its first command.
    return Approvals(user, policy, remember, report, set(options.allow))
