"""Turning a correction into a test. A check is kept only if it tells the wrong result from the right one."""

import asyncio
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.execution.backends.sandbox import sandbox_problem
from tekne.features.checkpoints import service as checkpoints
from tekne.features.learning.cases import episode_folder, save_case
from tekne.features.learning.rule_checks import CHANGED_FILES, COULD_NOT_RUN, run_check
from tekne.features.learning.settings import WritingSettings
from tekne.features.learning.work import Work
from tekne.features.learning.write_policy import needs_approval
from tekne.features.memory.service import notes_of, scopes
from tekne.runtime.app import App
from tekne.safety.scan import scan_files
from tekne.search.ranking import similarity

MAX_COMMAND_CHARACTERS = 4000
SAME_RULE = 0.8


class ProvenRule(Struct, frozen=True):
    wrong: int
    right: int
    """Both are turns."""
    text: str
    task: str
    command: str
    caution: str


async def may_have_rules(work: Work) -> bool:
    """Whether two turns in a row changed files, and there is a sandbox to try a check in."""
    app, last = work.records.app, work.last
    if last.in_group or sum(bool(each.steps) for each in work.turns.values()) < 2:
        return False
    requests = await asyncio.to_thread(checkpoints.requests_with_changes, app, last.session_id)
    changed = {number for number, each in work.turns.items() if each.first_message_id in requests}
    return any(number - 1 in changed for number in changed) and not await asyncio.to_thread(sandbox_problem)


async def try_rule(work: Work, right: int, text: str, task: str, command: str) -> ProvenRule:
    """Raises, with what the model could do better, unless the check fails before turn `right` and passes after it."""
    app, retry, wrong = work.records.app, work.turn(right), work.first_attempt(right)
    if wrong == right or work.has_failed(right) or retry.stop_reason != "completed":
        raise TekneError(f"Turn {right} is no accepted retry.", "Give one that you list in corrections, or do without.")
    if not (text.strip() and task.strip() and 0 < len(command) <= MAX_COMMAND_CHARACTERS):
        raise TekneError("A check has a rule, a task and a short command.", "Give all three.")
    caution = _caution(app, f"{text}\n{task}", command)
    for number, must_pass in ((right - 1, False), (right, True)):
        span = (work.turns[wrong].first_message_id, work.turns[number].last_message_id)
        with TemporaryDirectory(prefix="tekne-rule-", ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch).resolve()
            copy = await asyncio.to_thread(checkpoints.copy_as_after, app, retry.session_id, *span, folder)
            code, output = await run_check(app, command, folder, copy.changed)
        if code in COULD_NOT_RUN or (code == 0) != must_pass:
            how = "could not run on" if code in COULD_NOT_RUN else "fails on" if code else "passes on"
            cause = f"The check {how} the {'right' if must_pass else 'wrong'} result. {one_line(output, 300)}".strip()
            raise TekneError(
                cause, f"${CHANGED_FILES} held {one_line(str(copy.changed), 300)}. Mend it, or do without."
            )
    return ProvenRule(wrong, right, one_line(text, 500), one_line(task, 200), command, caution)


def keep_rule(work: Work, proven: ProvenRule) -> None:
    records, wrong, retry = work.records, work.turns[proven.wrong], work.turns[proven.right]
    app, text = records.app, scopes.split(proven.text)[1]
    if work.has_failed(proven.right) or any(
        each.command == proven.command for each in records.rules.of_person(retry.person)
    ):
        return
    reasons = {
        "skills.write_approval is on": app.current_config().read(WritingSettings).write_approval,
        "it was written after reading untrusted content": work.last.untrusted,
        proven.caution: proven.caution,
    }
    why = next((reason for reason, holds in reasons.items() if holds), "")
    notes = (note.text for note in reversed(notes_of(app, retry.person).all()))
    rule = records.rules.add(
        person=retry.person,
        text=text,
        task=proven.task,
        command=proven.command,
        note=next((note for note in notes if similarity(scopes.split(note)[1], text) >= SAME_RULE), ""),
        state="held" if why else "active",
        reason=why,
        wrong_episode_id=wrong.id,
        episode_id=retry.id,
    )
    if why:
        records.tell(f"A check for “{text}” waits for approval, since {why}. See `/rules`.", rule.person)
    else:
        records.tell(f"From now on, “{text}” is checked before I answer. See `/rules`.", rule.person)
    with TemporaryDirectory(prefix="tekne-rule-", ignore_cleanup_errors=True) as scratch:
        start = wrong.first_message_id
        if checkpoints.copy_as_after(app, retry.session_id, start, start - 1, Path(scratch)).is_whole:
            shutil.rmtree(folder := episode_folder(app, retry.session_id, rule.id), ignore_errors=True)
            save_case(folder, wrong.request, f'test -n "${CHANGED_FILES}" && (\n{proven.command}\n)', Path(scratch))


def _caution(app: App, words: str, command: str) -> str:
    """The rules for a learned script: raises for one that may not be kept, and says why one must be approved."""
    if app.secrets.holds_secret(whole := f"{words}\n{command}") or app.secrets.mask_in(whole):
        raise TekneError("A check may not hold a secret.", "Leave it out.")
    findings = scan_files({"rule.md": words.encode(), "scripts/check.sh": command.encode()}).findings
    if dangerous := [each for each in findings if each.severity == "dangerous"]:
        raise TekneError(f"The scan refuses the check: {dangerous[0].rule}.", "Leave that out.")
    return f"the scan flags it ({findings[0].rule})" if findings else needs_approval([command], app.home)
