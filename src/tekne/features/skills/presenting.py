"""What the model reads of skills: the catalogue, search results, and a skill's own text."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.text import cut_middle, language_of, one_line
from tekne.features.skills.format import Document
from tekne.features.skills.settings import SkillSettings
from tekne.features.skills.skill import Skill

MAX_FILES_NAMED = 40
MAX_LINE = 250


class Presenter(Struct, frozen=True):
    settings: SkillSettings
    session_id: str

    def text(self, skill: Skill, document: Document, max_bytes: int) -> str:
        body = self._filled(document.body, skill)
        notes = list(self._notes(skill, document))
        if len(body.encode()) > max_bytes:
            notes.insert(0, f"This is shortened. The whole text is in {skill.path}.")
        return "\n\n".join([cut_middle(body, max_bytes), *notes])

    def _filled(self, body: str, skill: Skill) -> str:
        if not self.settings.template_vars:
            return body
        # Forward slashes work on Windows too, and bash does not take them for escapes.
        values = {"SKILL_DIR": skill.folder.as_posix(), "SESSION_ID": self.session_id}
        return re.sub(r"\$\{(?:HERMES|TEKNE|CLAUDE)_(SKILL_DIR|SESSION_ID)\}", lambda found: values[found[1]], body)

    def _notes(self, skill: Skill, document: Document) -> Iterator[str]:
        if names := list(islice(skill.support_files(), MAX_FILES_NAMED)):
            yield f"Its files, in {skill.folder.as_posix()}: {', '.join(names)}"
        if compatibility := document.phrases("compatibility"):
            yield f"Compatibility: {' '.join(compatibility)}"
        if related := document.words("related_skills"):
            yield f"Related skills: {', '.join(related)}"
        declared = document.field("config")
        for item in declared if isinstance(declared, list) else ():
            if isinstance(item, dict) and (key := str(item.get("key") or "")):
                value = _setting(self.settings.config, key)
                yield f"Setting skills.config.{key}: {item.get('default', 'not set') if value is None else value}"


def catalogue(skills: Iterable[Skill]) -> str:
    return "\n".join(map(_line, skills))


def search_results(skills: Iterable[Skill]) -> str:
    lines = []
    for skill in skills:
        lines.append(f"- {skill.name}: {skill.description}")
        with contextlib.suppress(TekneError):  # It has just been removed.
            document = skill.document()
            for label, phrases in (("Trigger", document.triggers), ("Examples", document.examples)):
                lines += [f"  {label}: {one_line(' | '.join(phrases), 300)}"] if phrases else []
    return "\n".join(lines)


def main_language(skills: Iterable[Skill]) -> str:
    counts = Counter(language_of(skill.description) for skill in skills)
    return max(counts, key=counts.__getitem__, default="English")


def _line(skill: Skill) -> str:
    return f"- {skill.name}: {one_line(skill.description, MAX_LINE)}"


def _setting(values: dict[str, Any], key: str) -> Any:
    if key in values:
        return values[key]
    head, _, rest = key.partition(".")
    return _setting(values[head], rest) if isinstance(values.get(head), dict) else None
