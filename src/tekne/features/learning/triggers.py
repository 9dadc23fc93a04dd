"""Signs in what was done that it may have taught a skill."""

import re
from collections.abc import Sequence

from tekne.features.learning.episodes import Episode
from tekne.features.learning.following import Step, steps_in
from tekne.features.learning.records import Records
from tekne.search.ranking import similarity

EARLIER_TASKS = 200
ALIKE = 0.6
RECENT_USES = 3


def overcame_an_error(steps: Sequence[Step]) -> bool:
    """A tool failed, and later worked with other arguments."""
    failed: dict[str, Step] = {}
    for step in steps:
        if step.failed:
            failed[step.tool] = step
        elif step.tool in failed and step.arguments != failed[step.tool].arguments:
            return True
    return False


def resembles_an_earlier_task(records: Records, episode: Episode) -> bool:
    earlier = records.episodes.earlier_tasks(episode, EARLIER_TASKS)
    return any(similarity(episode.request[:500], each.request[:500], min_terms=2) >= ALIKE for each in earlier)


def recurring_commands(records: Records, episode: Episode, steps: Sequence[Step]) -> list[str]:
    """Commands that this run shares with the latest runs of a skill that has no script yet, if there are several."""
    for use in records.uses.of_episode(episode.id):
        head = records.revisions.head(use.skill)
        if (
            use.how == "ignored"
            or not head
            or head.hand_written
            or any(name.startswith("scripts/") for name in records.revisions.files(head))
        ):
            continue
        numbers = [each.episode_id for each in records.revisions.lineage(use.skill)[::-1]]
        numbers += [each.episode_id for each in records.uses.credited(use.skill, use.version)]
        earlier = filter(None, map(records.episodes.find, [n for n in numbers if n and n != episode.id][-RECENT_USES:]))
        before: set[str] = set()
        for each in earlier:
            stored = records.app.sessions.messages(each.session_id, each.first_message_id, each.last_message_id)
            before.update(_shape(step.command) for step in steps_in([one.message for one in stored]))
        again = [step.command for step in steps if step.command and not step.failed and _shape(step.command) in before]
        if len(set(again)) >= 2:
            return list(dict.fromkeys(again))
    return []


def _shape(command: str) -> str:
    """The program and its options, without the names of files, which differ from one run to the next."""
    return " ".join(word for word in command.split() if not re.search(r"\w\.\w|/|\d{3}", word))
