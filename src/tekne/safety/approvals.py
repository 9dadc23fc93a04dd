"""The one approval policy, for every tool and every front end."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct, field

from tekne.contracts.errors import TekneError
from tekne.contracts.user import Decision, Refusal, User

AFTER_INJECTION = "may send data out, after injected instructions were seen"

_FINAL = "This is final: do not reach the same effect another way. Tell the user what you wanted to do, and why."


class Action(Struct, frozen=True):
    """One thing that an action does, such as one command of a pipeline."""

    text: str
    rule: str = ""
    """The name of the rule that makes it need approval, if one does."""
    may_send: bool = False
    """It is not known to keep to this machine and to leave skills and notes alone."""

    def is_among(self, patterns: Iterable[str]) -> bool:
        return any(each in (self.rule, self.text) or fnmatchcase(self.text, each) for each in patterns if each)


class Policy(Struct, frozen=True):
    """What the settings and the caller's rights say at one moment."""

    allowed: Collection[str] = ()
    denied: Collection[str] = ()
    never_ask: bool = False
    has_approver: bool = True
    """False where the user may be asked questions, but is not one who approves."""


class Approvals(Struct):
    user: User | None
    """None when nobody can answer."""
    policy: Callable[[], Policy]
    remember: Callable[[set[str]], None]
    """Stores rules that the user allows always."""
    report: Callable[[str], None]
    """Tells the owner of an action that was denied for want of an approver."""
    allowed: set[str] = set()
    """For this conversation alone."""
    injection_seen: bool = False
    """The model has read a prompt injection. It stays set for the rest of the conversation."""
    refused: list[str] = []
    """Actions that needed approval and did not get it. `allowed` takes each as it stands."""
    watch: Callable[[str, Sequence[str], Decision | None], Awaitable[None]] | None = None
    """Told of each question, and again with its answer."""
    _one_question: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def never_ask(self) -> bool:
        return self.policy().never_ask

    async def require(self, action: str, steps: Sequence[Action]) -> None:
        """Return if the action may go ahead; raise an error for the model if not.

        A glob is matched against each step alone, so allowing `git push*` does not allow what follows a `;`.
        """
        policy = self._policy_for(action, steps)
        if policy.never_ask or action in self.allowed or action in policy.allowed:
            return
        async with self._one_question:
            allowed = {*self.allowed, *policy.allowed}
            if rules := sorted({step.rule for step in steps if step.rule and not step.is_among(allowed)}):
                await self._ask(action, rules, policy)
                self._policy_for(action, steps)  # It may have changed while the question was open.

    def _policy_for(self, action: str, steps: Sequence[Action]) -> Policy:
        policy = self.policy()
        if any(step.is_among(policy.denied) for step in (Action(action), *steps)):
            raise TekneError("Denied: the user's settings (approvals.deny) forbid this.", _FINAL)
        return policy

    async def _ask(self, action: str, rules: list[str], policy: Policy) -> None:
        if self.user is None:
            self.refused.append(action)
            cause = f"Denied: this needs approval ({', '.join(rules)}) and nobody is here to give it."
            raise TekneError(cause, f"{_FINAL} They can allow it with command_allowlist or --yolo.")
        if not policy.has_approver:
            if action not in self.refused:
                self.refused.append(action)
                self.report(action)
            raise TekneError(f"Denied: this needs an owner's approval ({', '.join(rules)}), and none is here.", _FINAL)
        if self.watch:
            await self.watch(action, rules, None)
        answer = await self.user.approve(action, rules)
        decision: Decision = "deny" if isinstance(answer, Refusal) else answer
        if self.watch:
            await self.watch(action, rules, decision)
        if decision == "deny":
            self.refused.append(action)
            if isinstance(answer, Refusal):
                raise TekneError(f"Denied: the user did not approve this, and said: {answer.reason}")
            raise TekneError("Denied: the user did not approve this.", _FINAL)
        if decision == "always":
            self.remember(set(rules) - {AFTER_INJECTION})
        if decision != "once":
            self.allowed.update(set(rules).difference(self.policy().allowed))
