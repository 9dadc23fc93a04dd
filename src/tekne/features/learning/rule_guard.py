"""Holding one turn's files to the rules for its kind of task, before the model replies."""

import asyncio
import logging
import time
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice
from tekne.contracts.text import one_line
from tekne.features.learning.episodes import Episode
from tekne.features.learning.records import Records
from tekne.features.learning.rules import Result, Rule
from tekne.runtime.scope import Scope
from tekne.search.index import Collection, Document

MAX_CHECKED = 5
SAME_KIND = 0.45
SAME_KIND_BY_WORDS = 0.15
# File times come from a coarser clock than `time.time`.
_CLOCK_SLACK = 0.01

log = logging.getLogger(__name__)


class RuleGuard:
    def __init__(self, records: Records, scope: Scope, request: str) -> None:
        self.may_have_changed_files = False
        self._records = records
        self._scope = scope
        self._request = request
        self._began = time.time() - _CLOCK_SLACK
        self._results: dict[Rule, Result] = {}

    async def objection(self) -> str:
        """A failure goes back to the model once. After that it is only recorded."""
        folder, is_first = self._scope.workspace.changes_land_in, not self._results
        if not (self.may_have_changed_files and folder and self._scope.rights.has("terminal")):
            return ""
        if not (rules := await self._for_this_task(folder) if is_first else list(self._results)):
            return ""
        from tekne.features.learning.rule_checks import COULD_NOT_RUN, changed_since, run_check

        changed, problems = await asyncio.to_thread(changed_since, folder, self._began), []
        for rule in rules if changed else ():
            try:
                code, output = await run_check(self._records.app, rule.command, folder, changed)
            except TekneError as error:
                code, output = None, error.cause
            if code in COULD_NOT_RUN:
                log.warning("The check of rule %s could not run: %s", rule.id, output)
            elif code:
                self._results[rule] = "broken"
                problems.append(f"The user's rule “{rule.text}” is not kept. {one_line(output, 500)}".strip())
            else:
                self._results[rule] = "held" if self._results.get(rule, "held") == "held" else "mended"
        advice = "Put that right, unless the user asked for something else this time."
        return " ".join([*problems, advice]) if problems and is_first else ""

    def record(self, episode: Episode) -> None:
        for rule, result in self._results.items():
            self._records.rules.add_run(rule, episode.id, result)
            if result == "broken":
                retiring = f"If it no longer holds, say `/rules retire {rule.id}`."
                self._scope.emit(Notice(f"The result fails the check for “{rule.text}”. {retiring}", "warning"))

    async def _for_this_task(self, folder: Path) -> list[Rule]:
        person = self._scope.options.person
        rules = {str(each.id): each for each in in_force(self._records, person)}
        if not rules or not self._scope.options.uses_memory:
            return []
        from tekne.features.memory.service import scopes

        found = await self._records.app.search.rank([collection(self._records, person)], self._request)
        alike = (each for each in found if each.score >= (SAME_KIND_BY_WORDS if each.meaning is None else SAME_KIND))
        chosen = (rules[each.key] for each in alike if each.key in rules)
        return [each for each in chosen if scopes.split(each.note)[0].covers(folder)][:MAX_CHECKED]


def in_force(records: Records, person: str) -> list[Rule]:
    """One whose note has been changed or removed is retired here."""
    active = [each for each in records.rules.of_person(person) if each.state == "active"]
    if not any(each.note for each in active):
        return active
    from tekne.features.memory.service import notes_of

    notes = {note.text for note in notes_of(records.app, person).all()}
    for rule in (lapsed := [each for each in active if each.note and each.note not in notes]):
        records.rules.set_state(rule.id, "retired", "its note was changed or removed")
    return [each for each in active if each not in lapsed]


def collection(records: Records, person: str) -> Collection:
    rules = records.rules.of_person(person)
    documents = [Document(str(each.id), each.task, (each.request,) if each.request else ()) for each in rules]
    return Collection.of(f"rules:{person}", documents)
