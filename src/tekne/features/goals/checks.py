"""Running a goal's check, and keeping the model from changing what it runs."""

import hashlib
import re
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.contracts.text import cut_middle
from tekne.features.goals.service import Goal
from tekne.features.goals.settings import GoalSettings
from tekne.runtime.scope import Scope
from tekne.safety.shell_syntax import UnreadableScriptError, commands_in

_RUNNER = re.compile(r"(?:(?:ba|z|da)?sh|pwsh|python[\d.]*|pytest|node|deno|ruby|perl|bats|uv|source|\.)(?:\.exe)?")


async def scripts_of(scope: Scope, goal: Goal) -> dict[str, str]:
    """The files that the check runs as programs, with their digests. One that the goal names is the work itself."""
    try:
        commands = [each.words for each in commands_in(goal.check or "") if each.words]
    except UnreadableScriptError:
        commands = [tuple((goal.check or "").split())]
    names = (name for words in commands for name in (words if _RUNNER.fullmatch(Path(words[0]).name) else words[:1]))
    paths = (name.partition("::")[0] for name in names if Path(name).name not in goal.text)
    return {name: digest for name in paths if (digest := await _digest(scope, goal, name))}


async def failure_of(scope: Scope, goal: Goal) -> str:
    """Empty if the check passes."""
    assert goal.check
    try:
        scope.rights.require("a check", "terminal")
        await scope.workspace.follow_settings()
        if changed := [name for name, digest in goal.locked.items() if await _digest(scope, goal, name) != digest]:
            return f"{', '.join(changed)} is part of the check and has been changed. Put it back as it was."
        seconds = scope.app.config.read(GoalSettings).check_timeout
        code, output = await scope.workspace.run(goal.check, seconds, goal.folder)
    except TekneError as error:
        return f"The check could not run. {error}"
    ending = "timed out" if code is None else f"exited with {code}"
    output = cut_middle(scope.app.secrets.mask_result(output.strip()), min(4000, scope.limit.max_bytes))
    return "" if code == 0 else f"`{goal.check}` {ending}.\n{output}".strip()


async def _digest(scope: Scope, goal: Goal, name: str) -> str:
    disk, path = scope.workspace.shell.disk, Path(goal.folder, name)
    try:
        if await disk.kind(path) != "file":
            return ""
        async with disk.fetched(path) as copy:
            return hashlib.sha256(copy.read_bytes()).hexdigest()
    except OSError:
        return ""
