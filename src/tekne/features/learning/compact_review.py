"""Reviews by a small model. It only sorts and names; the lesson is put together from the record, word for word."""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal, get_args

from tekne.agent.forms import filled_in
from tekne.config.files import prompt_text
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Message
from tekne.contracts.models import Model
from tekne.contracts.text import FILE_NAME, one_line
from tekne.features.learning.findings import Findings
from tekne.features.learning.following import Step, steps_in
from tekne.features.skills.service import SkillEdit

Kind = Literal["rule", "style", "mistake", "about me", "new task", "chat"]

KEPT = ("rule", "style", "about me")
MAX_SAID_CHARACTERS = 400
MAX_COMMANDS = 8

# An order about one thing, which the model tends to take for a rule.
_ORDER = re.compile(r"(?i)(?:please |now )*(?:add|change|copy|create|delete|make|move|put|remove|rename|set) ")
_LASTING = r"(?i)\b(?:always|never|every|each|when|from now|in future|next time)\b"

_HEARD: list[tuple[str, str, Kind]] = [
    ("Resize logo.png.", "Good, but icons are always 64 pixels wide here.", "rule"),
    ("Resize logo.png.", "Book a table for two at eight.", "new task"),
    ("Count the orders in may.csv.", "That can't be right, there were more.", "mistake"),
    ("Zip the slides.", "Great, thanks. Move a.zip to Desktop.", "new task"),
    ("Zip the slides.", "Zips go on the shelf drive, by the way.", "rule"),
    ("(none)", "I'm allergic to peanuts.", "about me"),
    ("Zip the slides.", "Please answer me in French, and less formally.", "style"),
    ("List my files.", "Why is the sky blue?", "chat"),
    ("회의록 정리해줘.", "회의록은 날짜로 시작하면 좋겠어요.", "rule"),
    ("Add Tom to team.txt.", "Sort it by name now.", "new task"),
]
# A first message that is taken for a rule would be in every prompt. After a task, these would cost real corrections.
_OPENINGS: list[tuple[str, str, Kind]] = [
    ("", "Wrap up the March accounts.", "new task"),
    ("", "Scans are always filed under papers/in.", "rule"),
    ("", "Retire the old menu.doc.", "new task"),
    ("", "Add a line about the rain to log.md.", "new task"),
    ("", "再打印一份 b.pdf。", "new task"),
]
_NAMED = [
    (
        "Shrink holiday.mp4 so that I can mail it.",
        {"name": "shrink video", "description": "Shrink a video so that it can be mailed."},
    )
]


async def kind_of(model: Model, task: str, said: str) -> Kind:
    def question(task: str, said: str) -> str:
        return f"Task: {one_line(task, 200) or '(none)'}\nMessage: {one_line(said, MAX_SAID_CHARACTERS)}"

    if _ORDER.match(said) and (FILE_NAME.search(said) or " it " in said) and not re.search(_LASTING, said):
        return "new task"
    examples = [(question(*texts), {"kind": kind}) for *texts, kind in _HEARD + _OPENINGS * (not task)]
    form = {"kind": {"type": "string", "enum": list(get_args(Kind))}}
    kind = (await _filled_in(model, "compact_hearing", examples, question(task, said), form))["kind"]
    return next((each for each in get_args(Kind) if each == kind), "chat")


async def review(model: Model, findings: Findings, *, with_skills: bool) -> None:
    work = findings.work
    for number, episode in work.heard.items():
        before = work.turns.get(number - 1)
        if not before and episode.steps:
            continue  # It was a task.
        said = one_line(episode.request, MAX_SAID_CHARACTERS)
        task = work.turns[work.first_attempt(number - 1)].request if before else ""
        kind = await kind_of(model, task, said)
        if before and kind in ("rule", "mistake"):
            work.corrections[number] = "method"
        if kind in KEPT and not episode.in_group:
            scope = "always" if kind == "style" else _occasion(task, said) if kind == "rule" else ""
            target = "memory" if kind == "rule" and task else "user"
            findings.notes.append({"target": target, "content": said, "scope": scope})
    # A small model's second try is too often wrong to be kept as a procedure. The user's own words are kept.
    done = work.task()
    is_doubtful = done.episode.outcome == "failure" or (done.is_retry and not findings.is_asked_for)
    if not with_skills or is_doubtful or done.used:
        return
    if change := await skill_from(model, done.request, steps_in(work.messages(done.episode))):
        await findings.stage(change)


def _occasion(task: str, said: str) -> str:
    """The task's words are what brings the note back. Its file's name would only be copied."""
    return FILE_NAME.sub(lambda found: found[0] if found[0] in said else "X", one_line(task, 100)).rstrip(".")


async def skill_from(model: Model, request: str, steps: Sequence[Step]) -> SkillEdit | None:
    """What worked, as one command. None if there is no shorter way to teach."""
    from tekne.safety.shell_effects import only_reads

    commands = list(dict.fromkeys(step.command for step in steps if step.command and not step.failed))
    work = [command for command in commands if not only_reads(command)]
    line = " && ".join(work)
    if len(steps) < 2 or steps[-1].failed or not 0 < len(work) <= MAX_COMMANDS or re.search("[\n`]", line):
        return None
    form = {"name": {"type": "string", "maxLength": 30}, "description": {"type": "string", "maxLength": 150}}
    named = await _filled_in(model, "compact_naming", _NAMED, one_line(request, MAX_SAID_CHARACTERS), form)
    if subject := next((name for name in FILE_NAME.findall(request) if name in line), ""):
        line = line.replace(subject, "<file>")
    line = re.sub(r"\bmkdir (?!-)", "mkdir -p ", line)  # The folder will be there next time.
    description = json.dumps(one_line(str(named["description"]), 150), ensure_ascii=False)
    content = f"---\nname: draft\ndescription: {description}\n---\n## Procedure\nRun `{line}`\n"
    return SkillEdit("create", str(named["name"]), content)


async def _filled_in(
    model: Model, prompt: str, examples: Sequence[tuple[str, Any]], text: str, form: dict[str, Any]
) -> dict[str, Any]:
    shown = [
        message
        for asked, answer in examples
        for message in (Message("user", asked), Message("assistant", json.dumps(answer, ensure_ascii=False)))
    ]
    answer = await filled_in(
        model, prompt_text("tekne.features.learning", prompt), [*shown, Message("user", text)], **form
    )
    if len(answer) < len(form):
        raise TekneError("The model did not fill in the review's form.", "Give `auxiliary.review` a larger model.")
    return answer
