"""A review's tools. They only gather what it finds, since the user may judge or undo the work while it thinks."""

import logging
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import msgspec

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.contracts.tools import Tool, ToolResult, about, coerced, tool
from tekne.features.learning.episodes import Evidence
from tekne.features.learning.outcomes import Outcomes
from tekne.features.learning.rule_trials import ProvenRule, keep_rule, try_rule
from tekne.features.learning.staging import StagedChanges, leave_out
from tekne.features.learning.work import Fault, Task, Work
from tekne.features.learning.write_policy import SkillWritePolicy
from tekne.features.memory.service import review_tool
from tekne.features.skills.service import Draft, RevisionOrigin, SkillEdit, manage_tool

_TURN = {"type": "integer", "description": "The turn that taught it, if there were several tasks"}

log = logging.getLogger(__name__)


class Correction(msgspec.Struct):
    turn: int
    fault: Fault = "method"


@dataclass
class Findings:
    work: Work
    is_asked_for: bool
    summary: str = ""
    is_finished: bool = False
    notes: list[dict[str, Any]] = field(default_factory=list)
    """Arguments for the `memory` tool."""
    _drafts: dict[str, Draft] = field(default_factory=dict)
    _taught_by: dict[str, int] = field(default_factory=dict)
    _rules: list[ProvenRule] = field(default_factory=list)
    _overruled: list[int] = field(default_factory=list)

    async def finish(
        self,
        summary: Annotated[str, about("What you kept and why, in one line")] = "",
        corrections: list[Correction] | None = None,
        overruled: Annotated[list[int] | None, about("Checks whose rule the user has now given up")] = None,
    ) -> str:
        """End the review."""
        for each in corrections or ():
            self.work.turn(each.turn)
        self.work.corrections = {
            each.turn: each.fault for each in corrections or () if each.turn - 1 in self.work.turns
        }
        self.summary, self._overruled, self.is_finished = summary, overruled or [], True
        return "Done."

    async def add_check(
        self,
        turn: Annotated[int, about("The retry that got it right")],
        rule: Annotated[str, about("The note that states it, word for word")],
        task: Annotated[str, about("The kind of task, as a user would ask for it")],
        command: str,
    ) -> str:
        """Have a rule checked on later tasks."""
        self._rules.append(await try_rule(self.work, turn, rule, task, command))
        return "It fails on the wrong result and passes on the right one."

    async def stage(self, change: SkillEdit, turn: int = 0) -> str:
        task, before = self.work.task(turn), dict(self._drafts)
        policy = SkillWritePolicy(self.work.records)
        answer = await StagedChanges(policy, task, self.is_asked_for or task.is_retry, self._drafts).stage(change)
        number = next(number for number, each in self.work.turns.items() if each.id == task.episode.id)
        self._taught_by |= {name: number for name, draft in self._drafts.items() if draft is not before.get(name)}
        return answer

    def finish_tool(self) -> Tool:
        return tool(self.finish, "review")

    def check_tool(self) -> Tool:
        return tool(self.add_check, "review")

    def skill_tool(self) -> Tool:
        async def run(arguments: dict[str, Any]) -> ToolResult:
            turn = coerced(arguments.pop("turn", 0), _TURN)
            return await manage_tool(lambda change: self.stage(change, turn or 0)).run(arguments)

        plain = manage_tool(self.stage)
        parameters = plain.spec.parameters | {"properties": plain.spec.parameters["properties"] | {"turn": _TURN}}
        return replace(plain, spec=replace(plain.spec, parameters=parameters), run=run)

    def memory_tool(self) -> Tool:
        async def later(arguments: dict[str, Any]) -> ToolResult:
            self.notes.append(arguments)
            return ToolResult("Noted.")

        return replace(self._memory(), run=later)

    def keep_skills(self) -> None:
        """Call it under the writer's lock."""
        work, records, mended = self.work, self.work.records, set()
        for name, draft in self._drafts.items():
            task = work.task(self._taught_by[name])
            leave_out(draft, [str(each.get("content", "")) for each in self.notes])
            # It may have been staged before the model said that its task was corrected.
            if task.episode.outcome == "failure" and not (draft.base and draft.keeps_procedure):
                continue
            origin = self._origin(task)
            for line in SkillWritePolicy(records).commit(draft, origin):
                records.tell(line, work.last.person)
            if draft.is_changed and not draft.keeps_procedure:
                mended.add(name)
            elif draft.base and origin.request:
                records.statuses.add_request(name, origin.request, task.episode.id, task.episode.person)
        outcomes = Outcomes(records)
        for number, fault in work.corrections.items():
            if fault == "method" and (faulted := work.turns[number - 1]).outcome != "failure":
                said = one_line(work.turns[number].request, 200)
                evidence = Evidence(
                    "correction", "failure", f"A model judged that the user's next message corrects it: {said}"
                )
                if (faulted := outcomes.settle(faulted, evidence, mended=mended)).outcome == "failure":
                    for offer in outcomes.offers(faulted):
                        records.tell(offer, faulted.person)

    async def keep_the_rest(self) -> None:
        records, memory = self.work.records, self._memory()
        for arguments in self.notes:
            try:
                await memory.run(arguments)
            except TekneError as error:
                log.info("A review's note was not kept: %s", error)
        ran = {rule.id: rule for each in self.work.turns.values() for rule, _ in records.rules.runs_in(each.id)}
        for rule in (ran[number] for number in self._overruled if number in ran):
            records.rules.set_state(rule.id, "retired", "you overruled it")
            records.tell(f"Retired the check for “{rule.text}”, since you overruled it.", rule.person)
        for proven in self._rules:
            keep_rule(self.work, proven)

    def _memory(self) -> Tool:
        last = self.work.last
        return review_tool(self.work.records.app, last.person, last.session_id, last.id, last.untrusted)

    def _origin(self, task: Task) -> RevisionOrigin:
        app, last = self.work.records.app, self.work.last
        return RevisionOrigin(
            "review",
            one_line(app.secrets.mask(self.summary), 200) or f"Learned from “{one_line(task.request, 80)}”.",
            last.session_id,
            task.episode.id,
            last.person,
            "" if task.episode.outcome == "failure" else task.request,
            last.untrusted,
            any(each.message.suspicious for each in app.sessions.messages(last.session_id, 0, last.last_message_id)),
        )
