"""What a review is shown: the record of the work, how it ended, and the skills that it used."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tekne.agent.summary import digest
from tekne.contracts.messages import Message
from tekne.contracts.models import BYTES_PER_TOKEN, ModelInfo
from tekne.contracts.text import cut_middle, one_line
from tekne.features.learning.episodes import Episode
from tekne.features.learning.following import steps_in
from tekne.features.learning.queue import Review
from tekne.features.learning.records import Records
from tekne.features.learning.triggers import recurring_commands

MAX_SKILLS_SHOWN = 3


@dataclass(frozen=True)
class Work:
    """The episodes that one review reads."""

    episodes: Sequence[Episode]
    messages: Sequence[Message]
    failed_attempt: Episode | None
    """The run that the user faulted just before these."""
    used: Sequence[str]

    @property
    def last(self) -> Episode:
        return self.episodes[-1]

    @property
    def request(self) -> str:
        """A correction such as "no, in UTF-8" does not say what the task is. Of other turns, the busiest does."""
        return (self.failed_attempt or max(self.episodes, key=lambda each: each.steps)).request


def work_of(records: Records, review: Review) -> Work | None:
    """None if the user undid it."""
    last = records.episodes.get(review.episode_id)
    span = [
        each for each in records.episodes.of_session(last.session_id, review.from_episode_id - 1) if each.id <= last.id
    ]
    if last not in span:
        return None
    failures = [place for place, each in enumerate(span) if each.outcome == "failure"]
    span = [last] if last.outcome == "failure" else span[max(failures, default=-1) + 1 :]
    before = records.episodes.latest(last.session_id, before=span[0].id)
    faulted = (
        before if before and before.outcome == "failure" and before.evidence in ("correction", "verdict") else None
    )
    uses = [use for each in filter(None, (*span, faulted)) for use in records.uses.of_episode(each.id)]
    used = [use.skill for use in uses if use.how != "ignored" or last.outcome != "failure"]
    return Work(span, messages_of(records, span[0], last), faulted, list(dict.fromkeys(used)))


def messages_of(records: Records, first: Episode, last: Episode) -> list[Message]:
    return [
        each.message
        for each in records.app.sessions.messages(last.session_id, first.first_message_id, last.last_message_id)
    ]


def brief(records: Records, work: Work, focus: str, model: ModelInfo) -> Iterator[str]:
    tokens, last = model.budget(0.35, 30_000) // BYTES_PER_TOKEN, work.last
    if attempt := work.failed_attempt:
        record = digest(messages_of(records, attempt, attempt), tokens // 4)
        yield f"An earlier attempt, which the user faulted. {attempt.detail}\n<record>\n{record}\n</record>"
    yield f"<record>\n{digest(work.messages, tokens)}\n</record>"
    yield {
        "unknown": "Nothing has confirmed that it worked.",
        "success": f"It worked ({last.evidence}). {last.detail}",
        "failure": f"It FAILED ({last.evidence}). {last.detail}\nAdd at most a line to a skill's Pitfalls.",
    }[last.outcome]
    records.library.refresh()
    skills = list(filter(None, map(records.library.find, work.used)))[:MAX_SKILLS_SHOWN]
    for skill in skills:
        yield f"The task had this skill:\n{cut_middle(skill.text(), model.budget(0.25 / len(skills), 10_000))}"
        for lines, how in records.proposals.refusals(skill.name)[:3]:
            yield f"This change to it was {how}, so do not make it again: {one_line(' '.join(lines), 300)}"
    if last.outcome != "failure" and (again := recurring_commands(records, last, steps_in(work.messages))):
        listed = "\n".join(one_line(command, 300) for command in again[:10])
        yield (
            "These commands recur whenever the skill is used. Put them in one file under scripts/ with write_file,"
            f" taking what varies as arguments, and patch the Procedure to run it from ${{TEKNE_SKILL_DIR}}:\n{listed}"
        )
    if focus:
        yield f"The user asks you to learn from this, and says: {focus}"
