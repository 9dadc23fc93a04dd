"""Bundles: YAML files that each name a few skills, to be loaded together as `/<bundle>`."""

import re
from collections.abc import Sequence
from pathlib import Path

import yaml
from msgspec import Struct

from tekne.config.files import read_text, replace_file
from tekne.config.yaml_text import load_yaml
from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean, one_line
from tekne.features.skills.format import MAX_NAME, Document, slug

FOLDER = "skill-bundles"
MAX_BYTES = 100_000


class Bundle(Struct, frozen=True):
    name: str
    skills: tuple[str, ...]
    description: str
    instruction: str
    path: str


class Bundles(Struct, frozen=True):
    folder: Path

    def all(self) -> list[Bundle]:
        return self._read()[0]

    def problems(self) -> list[str]:
        return self._read()[1]

    def users_of(self, skill: str) -> list[str]:
        """The names of the bundles that hold this skill."""
        return [bundle.name for bundle in self.all() if slug(skill) in map(slug, bundle.skills)]

    def skill_names(self) -> set[str]:
        return {name for bundle in self.all() for name in bundle.skills}

    def find(self, name: str) -> Bundle | None:
        """Raises if a file of that name is there but cannot be used."""
        found = next((bundle for bundle in self.all() if slug(bundle.name) == slug(name)), None)
        return found or next(map(_parse, self._files_named(name)), None)

    def get(self, name: str) -> Bundle:
        if bundle := self.find(name):
            return bundle
        guess = did_you_mean(name, (bundle.name for bundle in self.all()))
        raise TekneError(f"There is no bundle `{name}`.", f"{guess}`tekne bundles list` shows them.")

    def create(
        self, name: str, skills: Sequence[str], description: str = "", instruction: str = "", *, replace: bool = False
    ) -> Bundle:
        if not re.fullmatch(rf"[\w -]{{1,{MAX_NAME}}}", name) or not slug(name):
            raise TekneError(
                f"`{name}` cannot be a bundle's name.", f"Use up to {MAX_NAME} letters, digits and hyphens."
            )
        if not skills:
            raise TekneError("A bundle needs at least one skill.", "Name each with --skill.")
        existing = self._path_of(name)
        if existing and not replace:
            raise TekneError(f"The bundle `{name}` exists already.", "Pass --force to replace it.")
        fields = {"name": slug(name), "description": description, "skills": list(skills), "instruction": instruction}
        path = existing or self.folder / f"{slug(name)}.yaml"
        replace_file(path, yaml.safe_dump({k: v for k, v in fields.items() if v}, allow_unicode=True, sort_keys=False))
        return _parse(path)

    def delete(self, name: str) -> Path:
        """Of a symlink, only the link goes."""
        path = self._path_of(name) or Path(self.get(name).path)
        path.unlink()
        return path

    def _path_of(self, name: str) -> Path | None:
        named = (Path(bundle.path) for bundle in self.all() if slug(bundle.name) == slug(name))
        return next(named, None) or next(iter(self._files_named(name)), None)

    def _files(self) -> list[Path]:
        return sorted(path for path in self.folder.glob("[!.]*") if path.suffix.lower() in (".yaml", ".yml"))

    def _files_named(self, name: str) -> list[Path]:
        return [path for path in self._files() if slug(path.stem) == slug(name)]

    def _read(self) -> tuple[list[Bundle], list[str]]:
        found: dict[str, Bundle] = {}
        problems = []
        for path in self._files():
            try:
                bundle = _parse(path)
            except TekneError as error:
                problems.append(str(error))
                continue
            if (first := found.setdefault(slug(bundle.name), bundle)) is not bundle:
                problems.append(f"{path} is not used: {first.path} is also named `{first.name}`. Rename one of them.")
        return list(found.values()), problems


def _parse(path: Path) -> Bundle:
    written = load_yaml(read_text(path, MAX_BYTES), str(path))
    front = {str(key).lower(): value for key, value in written.items()} if isinstance(written, dict) else {}
    fields = Document(front, "")
    if not (skills := tuple(dict.fromkeys(fields.words("skills")))):
        raise TekneError(f"{path} names no skills.", "Add `skills:`, and under it a line `- name` for each.")
    instruction = str(front.get("instruction") or "").strip()
    return Bundle(fields.name or path.stem, skills, one_line(fields.description, 200), instruction, str(path))
