"""What a review is shown: what was said and done in each turn, how it ended, and the skills that it used."""

from collections.abc import Iterator

from tekne.agent.summary import digest
from tekne.contracts.models import BYTES_PER_TOKEN, ModelInfo
from tekne.contracts.text import cut_middle, one_line
from tekne.features.learning.episodes import Episode
from tekne.features.learning.triggers import recurring_commands
from tekne.features.learning.work import Work

MAX_SKILLS_SHOWN = 3


def brief(work: Work, focus: str, model: ModelInfo, *, with_skills: bool) -> Iterator[str]:
    # The user's words have a share of their own, so that no amount of work crowds them out.
    said_bytes = model.budget(0.2, 60_000) // len(work.turns)
    tokens, steps = model.budget(0.3, 30_000) // BYTES_PER_TOKEN, sum(each.steps + 1 for each in work.turns.values())
    for number, episode in work.turns.items():
        messages = work.messages(episode)
        said = (f"USER: {cut_middle(each.content, said_bytes)}" for each in messages if each.role == "user")
        done = digest([each for each in messages if each.role != "user"], tokens * (episode.steps + 1) // steps)
        lines = [*said, done, *_facts(work, episode)]
        mark = "" if number else ' reviewed="already"'
        yield "\n".join([f'<turn number="{number}"{mark}>', *filter(None, lines), "</turn>"])
    if with_skills:
        yield from _skills(work, model)
    if focus:
        yield f"The user asks you to learn from this, and says: {focus}"


def _facts(work: Work, episode: Episode) -> Iterator[str]:
    if episode.outcome == "success":
        yield f"It worked ({episode.evidence}). {episode.detail}"
    elif episode.outcome == "failure":
        yield f"It FAILED ({episode.evidence}). {episode.detail}\nAdd at most a line to a skill's Pitfalls."
    elif episode.stop_reason != "completed":
        yield "It was cut off."
    if episode.steps:
        yield f"Skills: {', '.join(work.skills_of(episode)) or 'none matched'}."
    for rule, result in work.records.rules.runs_in(episode.id):
        yield f"Check {rule.id}, for “{rule.text}”: {result}."


def _skills(work: Work, model: ModelInfo) -> Iterator[str]:
    records, task = work.records, work.task()
    records.library.refresh()
    names = dict.fromkeys(name for episode in reversed(work.turns.values()) for name in work.skills_of(episode))
    skills = list(filter(None, map(records.library.find, names)))[:MAX_SKILLS_SHOWN]
    for skill in skills:
        yield f"The task had this skill:\n{cut_middle(skill.text(), model.budget(0.2 / len(skills), 10_000))}"
        for lines, how in records.proposals.refusals(skill.name)[:3]:
            yield f"This change to it was {how}, so do not make it again: {one_line(' '.join(lines), 300)}"
    if task.episode.outcome != "failure" and (again := recurring_commands(records, task.episode, task.steps)):
        listed = "\n".join(one_line(command, 300) for command in again[:10])
        yield (
            "These commands recur whenever the skill is used. Put them in one file under scripts/ with write_file,"
            f" taking what varies as arguments, and patch the Procedure to run it from ${{TEKNE_SKILL_DIR}}:\n{listed}"
        )
