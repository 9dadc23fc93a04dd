"""Keeping a conversation at its goal, and waking it for its heartbeat."""

import time
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec.structs import replace

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice, TurnEnded
from tekne.contracts.extension import Extension, Request, Turn
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.text import counted, dollars, one_line
from tekne.contracts.tools import Tool, about, tool
from tekne.features.goals.service import Goal, goal_of, heartbeat_of, save_goal, save_heartbeat
from tekne.features.goals.settings import GoalSettings
from tekne.features.guard.service import warnings_for
from tekne.runtime.scope import Scope

GO_ON = "[The goal is not met yet. Go on.]"
HEARTBEAT = "[Heartbeat. If there is nothing worth telling, reply with only [SILENT].]"
TURNS_TO_AGREE = 2

_AGREE = """Change nothing yet. Look around, then call goal(action="propose", check=COMMAND) with one shell command \
that fails now and exits 0 only when the goal is met. Leave check empty if no command can tell."""
_CHECKED = "It is met only when `{}` passes. That is run after each reply, and you cannot change it."
_JUDGED = 'When it is met, call goal(action="done", reason=EVIDENCE).'
_BLOCKED = 'If you cannot go on without the user, call goal(action="blocked", reason=WHY).'
_YES, _NO_CHECK = "Yes", "No check: let the model judge"


def extensions(scope: Scope) -> list[Extension]:
    return [] if scope.options.is_subtask else [GoalExtension(scope), HeartbeatExtension(scope)]


class GoalExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @property
    def _active(self) -> Goal | None:
        goal = goal_of(self._scope.app, self._scope.transcript.id)
        return goal if goal and goal.state == "active" else None

    def tools(self) -> Sequence[Tool]:
        return [tool(self.goal, "goals", listed=False)]

    def follow_up(self) -> str:
        return GO_ON if self._active else ""

    def reminder(self) -> str:
        if not (goal := self._active):
            return ""
        how = _AGREE if goal.check is None else _CHECKED.format(goal.check) if goal.check else _JUDGED
        return f"[The user's goal: {goal.text}\n{how} {_BLOCKED}]"

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        if not (goal := self._active):
            return ()
        warnings = await warnings_for(self._scope, "The check's output", goal.detail) if goal.detail else []
        return [Attachment("goal", "", f"{self.reminder()}\n{goal.detail}".strip()), *warnings]

    async def before_tool(self, tool: Tool, arguments: dict[str, Any]) -> None:
        if tool.spec.name in ("write_file", "patch") and (goal := self._active) and goal.check is None:
            raise TekneError("The goal has no agreed check yet.", _AGREE)

    async def goal(
        self,
        action: Literal["propose", "done", "blocked"],
        check: Annotated[str, about("For propose: a shell command")] = "",
        reason: str = "",
    ) -> str:
        """Only while the user has set a goal with /goal: propose its check, or say that it is done or blocked."""
        if not (goal := self._active):
            raise TekneError("No goal is set.", "Only the user sets one.")
        if action == "blocked":
            self._pause(goal, f"The model is blocked: {one_line(reason, 500).rstrip('.')}.")
            return "The goal is paused. Tell the user what you need."
        if action == "propose" and goal.check is None:
            return await self._agree(replace(goal, check=check.strip()))
        if goal.check != "" or action == "propose":
            raise TekneError("That is not yours to decide.", self.reminder())
        self._save(replace(goal, state="met", detail=f"Model-judged, with no check: {one_line(reason, 500)}"))
        self._scope.emit(Notice("The goal is met, as the model judges it. No check has shown that."))
        return "Noted. Tell the user what was done, and that no check has shown it."

    async def after_turn(self, turn: Turn) -> TurnEnded:
        cost = self._scope.tally.take_known_cost()
        if not (goal := self._active):
            return turn.result
        from tekne.features.goals.checks import failure_of

        result = turn.result
        goal = replace(goal, turns=goal.turns + 1, cost=goal.cost + cost)
        if result.stop_reason in ("interrupted", "error"):
            self._pause(goal, "You stopped it." if result.stop_reason == "interrupted" else "The model failed.")
            return result
        self._save(goal)
        failure = await failure_of(self._scope, goal) if goal.check else ""
        if self._active != goal:
            return result  # The user paused or changed it meanwhile.
        if goal.check and not failure:
            self._save(replace(goal, state="met", detail="Its check passed."))
            turn.emit(Notice(f"The goal is met after {counted(goal.turns, 'turn')}: `{goal.check}` passed."))
            return replace(result, outcome="success")
        if why := self._why_stop(goal):
            self._pause(goal, f"{why} {one_line(failure, 300)}".strip())
        else:
            self._save(replace(goal, detail=failure))
            turn.emit(Notice(f"The goal is not met yet. {one_line(failure, 200)}".strip()))
        return result

    async def _agree(self, goal: Goal) -> str:
        from tekne.features.goals.checks import failure_of, scripts_of

        scope = self._scope
        question = f"Is the goal met when this passes? You can also type a command of your own.\n\n    {goal.check}"
        choices = [_YES, _NO_CHECK] if goal.check else [_YES]
        if not goal.check:
            question = "The model sees no way to check this goal. Let it judge? You can also type a command."
        if not (answer := (await scope.user.ask(question, choices)).strip() if scope.user else ""):
            self._pause(replace(goal, check=None), "Nobody agreed to a check. Give one with `/goal TEXT --check CMD`.")
            return "Nobody answered, so the goal is paused. Say so, and stop."
        if answer.lower() in ("n", "no"):
            raise TekneError("The user does not accept that check.", "Ask what would show it, and propose another.")
        if answer.lower() not in ("y", "yes"):
            goal = replace(goal, check="" if answer == _NO_CHECK else answer)
        if goal.check and not await failure_of(scope, goal):
            raise TekneError(f"`{goal.check}` passes already, so it shows nothing.", "Propose one that fails now.")
        self._save(replace(goal, locked=await scripts_of(scope, goal)))
        return f"Agreed. Now do the work. {self.reminder()}"

    def _why_stop(self, goal: Goal) -> str:
        settings = self._scope.app.current_config().read(GoalSettings)
        if goal.check is None and goal.turns >= TURNS_TO_AGREE:
            return "No check was agreed on. Give one with `/goal TEXT --check CMD`."
        if 0 < settings.max_cost_usd <= goal.cost:
            return f"It has cost {dollars(goal.cost)}, which is its budget."
        return f"It has had its {counted(goal.turns, 'turn')}." if goal.turns >= settings.max_turns else ""

    def _pause(self, goal: Goal, why: str) -> None:
        self._save(replace(goal, state="paused", detail=why))
        self._scope.emit(Notice(f"The goal is paused, and not met. {why} `/goal resume` goes on.", "warning"))

    def _save(self, goal: Goal) -> None:
        save_goal(self._scope.app, self._scope.transcript.id, goal)


class HeartbeatExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        self._app, self._session_id = scope.app, scope.transcript.id
        self._can_beat = scope.options.can_report_later

    def follow_up(self) -> str:
        beat = heartbeat_of(self._app, self._session_id) if self._can_beat else None
        return f"{HEARTBEAT}\n{beat.prompt}" if beat and beat.due_at and beat.due_at <= time.time() else ""

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        """However many were missed, they are one."""
        if request.text.startswith(HEARTBEAT) and (beat := heartbeat_of(self._app, self._session_id)):
            save_heartbeat(self._app, self._session_id, replace(beat, due_at=time.time() + beat.seconds))
        return ()
