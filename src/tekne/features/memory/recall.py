"""Choosing the notes that a model is shown: those in its prompt, and those that bear on a request."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.models import ModelInfo
from tekne.features.memory import scopes
from tekne.features.memory.note_files import Target
from tekne.features.memory.notes import Notes
from tekne.features.memory.settings import MemorySettings
from tekne.search.ranking import WORTH_SHOWING, ranked
from tekne.search.service import Match, Search

MAX_RELEVANT = 32
MAX_CLOSE = 2
CROWDING = 0.5
FAINT = 0.08
"""A rule often has little in common with a request that it governs, and a large model passes over one that does not."""
CLOSE = 0.34
NEAR_THE_BEST = 0.8
COMPACT_CHARACTERS = 400
STANDING_BYTES = 6000

# Notes from Hermes or an editor have no scope. Those that read much like these are taken for standing rules.
_STANDING_RULES = (
    "Always reply to me in my own language.",
    "The user prefers short answers in a plain, polite tone.",
    "Never use emoji in replies.",
    "Call the user by their name or nickname.",
)
LIKE_A_STANDING_RULE = 0.5
# A small model acts on whatever it is shown, so words that any errand has must not bring it a note.
_EVERYDAY_WORDS = """add call copy create csv file folder get go jpg keep like line list make md move name need new pdf
    png put say task thank txt use want 파일 폴더 文件"""


class Recall(Struct):
    notes: Notes
    search: Search
    settings: MemorySettings
    model: ModelInfo
    warn: Callable[[str], None]
    _targets: dict[str, Target] = {}
    _stamp: str = ""
    _presumed_standing: list[str] = []

    def targets(self) -> dict[str, Target]:
        """Each note that is in use, oldest first, with its file."""
        if self._stamp != (stamp := self.notes.stamp()):
            self._targets, self._stamp = {}, stamp
            for target in self.settings.targets:
                try:
                    self._targets |= dict.fromkeys(self.notes.texts(target), target)
                except TekneError as error:
                    self.warn(f"{error} Until then its notes are left out.")
        return self._targets

    def overflows(self) -> bool:
        """Whether some notes have no room in the prompt. Only then is the embedding model worth loading."""
        rooms = {"user": COMPACT_CHARACTERS, "memory": 0} if self.model.is_compact else dict(self.settings.targets)
        data = self.model.budget(0.06, 10**9)
        for text, target in self.targets().items():
            if text[:8].lower() != "[always]":
                rooms[target], data = rooms[target] - len(text) - 3, data - len(text.encode()) - 4
                if rooms[target] < -3 or data < 0:
                    return True
        return False

    def standing(self, folder: Path | None) -> list[str]:
        """The rules for everywhere and for this project, oldest first."""
        tagged = ((text, scopes.split(text)[0]) for text in self.targets() if text[0] == "[")
        kinds = ("always",) if self.model.is_compact else ("always", "project")
        rules = [text for text, scope in tagged if scope.kind in kinds and scope.covers(folder)]
        presumed = [text for text in self._presumed_standing if text in self.targets()]
        room = 2 * COMPACT_CHARACTERS if self.model.is_compact else self.model.budget(0.06, STANDING_BYTES)
        # Those for everywhere come first, so that a project's many notes cannot keep them out.
        rules.sort(key=lambda text: scopes.split(text)[0].kind == "always")
        return list(self._fitting([*presumed, *rules], room, room))[::-1]

    def newest(self, target: Target, folder: Path | None) -> list[str]:
        """As many of the others as the prompt has room for, oldest first."""
        room = self.settings.targets[target]
        if self.model.is_compact:
            room = COMPACT_CHARACTERS * (target == "user")
        elif self.overflows():
            room //= 2  # The other half goes to those that bear on the request.
        standing = set(self.standing(folder))
        others = [text for text, its in self.targets().items() if its == target and text not in standing]
        here = [text for text in others if text[0] != "[" or scopes.split(text)[0].covers(folder)]
        return list(self._fitting(here, room, self.model.budget(0.06, 10**9)))[::-1]

    async def find_standing_rules(self) -> None:
        if self.overflows() and not self.model.is_compact:
            found = [
                each for rule in _STANDING_RULES for each in await self.search.rank([self.notes.collection()], rule, 3)
            ]
            alike = (each.key for each in found if (each.meaning or 0) >= LIKE_A_STANDING_RULE)
            self._presumed_standing = [text for text in dict.fromkeys(alike) if not scopes.split(text)[0].kind]

    async def relevant(self, request: str, folder: Path | None, *, strictly: bool = False) -> list[str]:
        """Best first. `strictly` gives only the few that plainly bear on it."""
        targets = self.targets()
        if self.overflows():
            collections = [self.notes.collection()]
            crowding, ignored = (0, _EVERYDAY_WORDS) if strictly else (CROWDING, "")
            found = await self.search.rank(collections, request, 4 * MAX_RELEVANT, crowding=crowding, ignoring=ignored)
            found = [
                each for each in found if each.key in targets and scopes.split(each.key)[0].covers(folder, request)
            ]
            texts = [each.key for each in _worth_showing(found, strictly)]
        else:
            here = [text for text in targets if scopes.split(text)[0].covers(folder, request)]
            texts = [] if strictly else [here[at] for at in ranked(request, here)]
        return texts[: MAX_CLOSE if strictly else MAX_RELEVANT]

    def is_clean(self, text: str) -> bool:
        """Checked on the way out too, since an editor or a shell can write the files."""
        if objection := self.notes.objection(text):
            self.warn(f"A note is kept from the model, since {objection}. `tekne memory list` marks it.")
        return not objection

    def _fitting(self, texts: Sequence[str], characters: int, data: int) -> Iterator[str]:
        """Newest first. A long note does not keep out shorter, older ones."""
        for text in reversed(texts):
            if len(text) <= characters and len(text.encode()) <= data and self.is_clean(text):
                characters, data = characters - len(text) - 3, data - len(text.encode()) - 4
                yield text


def _worth_showing(found: Sequence[Match], strictly: bool) -> Iterable[Match]:
    best = max((each.score for each in found), default=0)
    if found and found[0].meaning is not None:
        least = max(CLOSE, NEAR_THE_BEST * best) if strictly else FAINT
    else:
        least = best * (NEAR_THE_BEST if strictly else WORTH_SHOWING)
    return (each for each in found if each.score >= least)
