"""Which Python packages a skill names, and which of them a piece of code imports."""

import re
import sys
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tekne.contracts.errors import TekneError
from tekne.features.skills.skill import Skill

MAX_FILES = 200
MAX_BYTES = 500_000

# The packages whose module has another name.
_PACKAGES = {
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "fpdf": "fpdf2",
    "markdown_it": "markdown-it-py",
    "pil": "pillow",
    "pptx": "python-pptx",
    "serial": "pyserial",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
_NO_PACKAGE = r"(?i)[\d.]+|.*\.(whl|zip|tar|gz|tgz|bz2|xz|txt)"
_MODULES = {package: module for module, package in _PACKAGES.items()}


def named_by(skill: Skill) -> dict[str, str]:
    """Requirements by module, from the skill's text and files. No other package is ever installed for it."""
    document = skill.document()
    paths = [skill.folder / name for name in islice(skill.support_files(), MAX_FILES)]
    text = "\n".join([document.body, *(source_of(path) for path in paths if path.suffix in (".py", ".md"))])
    own = {part.lower() for path in paths for part in path.with_suffix("").relative_to(skill.folder).parts}
    code = "\n".join(
        [*re.findall(r"(?s)```py.*?```", text), *(source_of(each) for each in paths if each.suffix == ".py")]
    )
    listed = (line for path in paths if path.name == "requirements.txt" for line in source_of(path).splitlines())
    mentioned = (package for package in _MODULES if package in text.lower())
    imported = (_PACKAGES.get(each.lower(), each) for each in imports_in(code) if each.lower() not in own)
    # Only where it is set apart as a command: in a sentence, the words after it would pass for packages.
    commands = "\n".join(re.findall(r"(?m)`[^`\n]+`|^[ \t$>]*(?:\S+ -m |uv )?pip3? install .*", text))
    declared = (
        *pip_installs_in(commands),
        *document.words("dependencies"),
        *(line.partition("#")[0] for line in listed),
    )
    return {module_of(each): each for each in _plain([*mentioned, *imported, *declared])}


def declared_in(script: str) -> list[str] | None:
    """The dependencies in a PEP 723 block, or None without one."""
    if not (block := re.search(r"(?m)^# /// script\n((?:#(?: .*)?\n)+?)# ///$", script)):
        return None
    try:
        wanted = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1])).get("dependencies", [])
    except tomllib.TOMLDecodeError as error:
        raise TekneError(f"The script's `/// script` block is not TOML: {error}.", "Fix the block.") from None
    if not isinstance(wanted, list) or _plain(map(str, wanted)) != wanted:
        raise TekneError(
            f"The script's dependencies are {wanted!r}.", "Only package names with versions are installed."
        )
    return wanted


def imports_in(code: str) -> set[str]:
    """Top-level modules outside the standard library. `code` may be a shell command with Python inside it."""
    start = r"""(?m)(?:^|[;"'])[ \t]*"""
    found = re.findall(rf"{start}from (\w+)[\w.]* import ", code) + re.findall(r"\bpython3? -m (\w+)", code)
    for names in re.findall(rf"{start}import ([\w., ]+)", code):
        found += re.findall(r"(?:^|,) *(\w+)", names)
    return set(found) - sys.stdlib_module_names - {"pip"}


def pip_installs_in(text: str) -> list[str]:
    commands = re.findall(r"\bpip3? install ((?:[^\n`;&|#]){1,500})", text)
    without_options = (re.sub(r"(?<!\S)(?:-[rceitf]|--(?:\w+-)*url|--target) +\S+", "", each) for each in commands)
    return _plain(word.strip("\"'") for each in without_options for word in each.split())


def module_of(requirement: str) -> str:
    """In lower case. A guess, for a package that is not in the table."""
    package = canonicalize_name(Requirement(requirement).name)
    return _MODULES.get(package, package.replace("-", "_"))


def source_of(path: Path) -> str:
    """Empty if there is no such file, or if it is too large to be a script."""
    try:
        is_script = path.is_file() and path.stat().st_size <= MAX_BYTES
        return path.read_text(encoding="utf-8-sig", errors="replace") if is_script else ""
    except (OSError, ValueError):
        return ""


def _plain(requirements: Iterable[str]) -> list[str]:
    """No options, paths or URLs, which would let a skill choose where its packages come from."""
    plain = []
    for each in map(str.strip, requirements):
        with suppress(InvalidRequirement):
            if not (parsed := Requirement(each)).url and not re.fullmatch(_NO_PACKAGE, parsed.name):
                plain.append(each)
    return plain
