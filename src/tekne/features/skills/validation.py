"""Checking a skill against the agentskills.io standard, and starting a new one that meets it."""

import codecs
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import yaml
from msgspec import Struct

from tekne.config.files import read_text, replace_file
from tekne.contracts.errors import TekneError
from tekne.features.skills.discovery import SUPPORT_FOLDERS
from tekne.features.skills.format import FILE_NAME, MAX_DESCRIPTION, MAX_NAME, Document, parse

MAX_COMPATIBILITY = 500
ADVISED_LINES = 500

_STANDARD_KEYS = ("name", "description", "license", "allowed-tools", "compatibility", "metadata")
_UNWANTED_YAML = {
    yaml.FlowSequenceStartToken: ("a list in [brackets]", "Write each item on a line of its own, after `- `."),
    yaml.FlowMappingStartToken: ("a map in {braces}", "Write each `key: value` on a line of its own."),
    yaml.AnchorToken: ("an &anchor", "Write the value out in each place."),
    yaml.TagToken: ("a !tag", "Remove it, or put the value in quotes."),
}
_BODY = """\
# {title}

## Steps

1. The first thing to do, with its exact command.
2. The next.

## Pitfalls

- What goes wrong, and how to avoid it.

## Check

How to tell that it worked.
"""


class Problem(Struct, frozen=True):
    file: str
    line: int
    level: Literal["error", "warning"]
    """An error breaks the standard. Tekne loads the skill all the same, unless it cannot be read."""
    problem: str
    fix: str


Fault = tuple[int, str, str]
"""Line, problem and fix."""


def validate(path: Path) -> list[Problem]:
    """`path` is a SKILL.md."""
    try:
        if not path.is_file():
            raise TekneError("This is not a file.", "If it is a link, fix it.")
        text = read_text(path)
    except TekneError as error:
        return [Problem(str(path), 1, "error", error.cause, error.fix)]
    document = parse(text)
    errors = (Problem(str(path), line, "error", *words) for line, *words in _errors(path, document))
    warnings = (Problem(str(path), line, "warning", *words) for line, *words in _warnings(path, text, document))
    return sorted([*errors, *warnings], key=lambda each: each.line)


def scaffold(folder: Path, description: str) -> Path:
    if folder.exists():
        raise TekneError(f"{folder} exists already.", "Choose another name.")
    front = {"name": folder.name, "description": description}
    header = yaml.safe_dump(front, allow_unicode=True, sort_keys=False, width=100_000)
    body = _BODY.format(title=folder.name.replace("-", " ").capitalize())
    replace_file(folder / FILE_NAME, f"---\n{header}---\n\n{body}")
    return folder / FILE_NAME


def _errors(path: Path, document: Document) -> Iterator[Fault]:
    if path.name not in (FILE_NAME, FILE_NAME.lower()):
        yield 1, f"The file is named {path.name}.", f"Rename it to {FILE_NAME}."
    if path.read_bytes().startswith(codecs.BOM_UTF8):
        yield 1, "The file starts with a byte-order mark.", "Save it as UTF-8 without BOM."
    if not document.header_line:
        yield 1, "There is no front matter.", "Start with four lines: ---, `name: …`, `description: …` and ---."
        return
    if document.header_line > 2:
        yield 1, "There are blank lines before the front matter.", "Remove them."
    yield from _syntax_errors(document)
    yield from _name_errors(document, path.absolute().parent.name)
    if not document.front.get("description") or not isinstance(document.front["description"], str | int | float):
        yield _line(document, "description"), "There is no description.", "Say what it does and when to use it."
    for key, most in (("description", MAX_DESCRIPTION), ("compatibility", MAX_COMPATIBILITY)):
        if (length := len(str(document.front.get(key, "")))) > most:
            yield _line(document, key), f"`{key}` has {length:,} characters.", f"Shorten it to {most:,}."
    if isinstance(document.front.get("compatibility"), list | dict):
        yield _line(document, "compatibility"), "`compatibility` is not text.", "Write it as one sentence."
    for written in re.findall(r"(?m)^([\w-]+) *:", document.header):
        if written not in _STANDARD_KEYS:
            fix = "Write it in lower case." if written.lower() in _STANDARD_KEYS else "Move it under `metadata:`."
            yield _line(document, written), f"`{written}` is not a field of the standard.", fix


def _syntax_errors(document: Document) -> Iterator[Fault]:
    if document.error:
        yield document.error.line, f"This is not valid YAML: {document.error.problem}.", document.error.fix
        return
    for token in yaml.scan(document.header, yaml.CSafeLoader):
        if unwanted := _UNWANTED_YAML.get(type(token)):
            line = token.start_mark.line + document.header_line
            yield line, f"The standard's reader does not take {unwanted[0]}.", unwanted[1]
    if "---" in document.header:
        line = document.header.partition("---")[0].count("\n") + document.header_line
        yield line, "The standard's reader ends the front matter at these three hyphens.", "Use a dash instead."


def _name_errors(document: Document, folder: str) -> Iterator[Fault]:
    name, line = unicodedata.normalize("NFKC", document.name), _line(document, "name")
    if not name:
        yield line, "There is no name.", f"Add `name: {folder}`."
    elif name != (standard := "-".join(re.findall(r"[^\W_]+", name.lower()))[:MAX_NAME].strip("-")):
        rule = f"A name is up to {MAX_NAME} lower-case letters and digits, with single hyphens between them."
        yield line, rule, f"Name the skill and its folder `{standard or 'my-skill'}`."
    elif name != unicodedata.normalize("NFKC", folder):
        yield line, f"The name is `{name}`, but the folder is `{folder}`.", "Rename one of them."


def _warnings(path: Path, text: str, document: Document) -> Iterator[Fault]:
    lines = text.splitlines()
    if not document.body:
        yield max(1, len(lines)), "There are no instructions.", "Write the steps after the front matter."
    if len(lines) > ADVISED_LINES:
        yield ADVISED_LINES + 1, f"It has {len(lines):,} lines.", "Move details into references/, to be read on need."
    if document.field("trust") is not None:
        yield _line(document, "trust"), "`trust` has no effect: trust comes from a skill's source.", "Remove it."
    for number, line in enumerate(lines, 1):
        for target in re.findall(rf"\]\((?:\./)?((?:{'|'.join(SUPPORT_FOLDERS)})/[\w./-]{{1,200}})[)#]", line):
            if not (path.parent / target).exists():
                yield number, f"{target} is not there.", "Add the file, or fix the link."


def _line(document: Document, key: str) -> int:
    found = re.search(rf"(?im)^{key} *:", document.header)
    return document.header_line + (document.header.count("\n", 0, found.start()) if found else 0)
