"""What the model is told of an edit: the lines that changed, and any syntax that it broke."""

import ast
import json
import re
import sys
import tomllib
import warnings
from collections.abc import Callable

import yaml

from tekne.contracts.text import cut_middle, one_line
from tekne.tools.text_file import TextFile

MAX_SHOWN_BYTES = 2000
MAX_CHECKED_BYTES = 1_000_000


def edit_report(old: TextFile, new: TextFile, diff: str) -> str:
    """It starts with a newline, unless it is empty."""
    problem = _syntax_error(new)
    # Nothing is said if the old text fails too: it may be a template, or for a newer Python than this.
    broke = f"[{new.path.name} now has a syntax error: {problem}]" if problem and not _syntax_error(old) else ""
    changes = cut_middle(_numbered(diff), MAX_SHOWN_BYTES) if old.data else ""
    return "".join(f"\n{each}" for each in (changes, broke) if each)


def _numbered(diff: str) -> str:
    """A unified diff, with the lines that are there now numbered as `read_file` numbers them."""
    shown: list[str] = []
    number = 0
    for line in diff.split("\n")[2:]:
        if hunk := re.match(r"@@ \S+ \+(\d+)", line):
            shown += ["…"] * bool(shown)
            number = int(hunk[1])
        elif line.startswith(("+", " ")):
            shown.append(f"{line[0]}{number}|{line[1:]}")
            number += 1
        elif line.startswith("-"):
            shown.append(f"-|{line[1:]}")
        else:
            return "\n".join([*shown, "…"])  # The diff itself was cut here.
    return "\n".join(shown)


def _syntax_error(file: TextFile) -> str:
    check = _CHECKS.get(file.path.suffix.lower())
    if not file.path.suffix and re.match(r"#!.*\b(?:ba)?sh\b", file.text):
        check = _shell
    if not check or not file.text.strip() or len(file.data) > MAX_CHECKED_BYTES:
        return ""
    try:
        check(file.text)
    except SyntaxError as error:
        return "{}, at line {} (in Python {}.{})".format(error.msg, error.lineno, *sys.version_info)
    except (ValueError, yaml.YAMLError) as error:
        return one_line(str(error).replace('in "<unicode string>", ', "at "), 300)
    except (RecursionError, MemoryError):
        pass
    return ""


def _python(text: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        ast.parse(text)


def _shell(text: str) -> None:
    from tekne.safety.shell_syntax import first_error_line

    if line := first_error_line(text):
        raise ValueError(f"a quote, bracket or block seems to be out of place, from line {line}")


_CHECKS: dict[str, Callable[[str], object]] = {
    ".py": _python,
    ".json": json.loads,
    ".toml": tomllib.loads,
    # Only composed, since tags such as `!Ref` are the business of the program that reads it.
    **dict.fromkeys((".yaml", ".yml"), lambda text: list(yaml.compose_all(text, yaml.SafeLoader))),
    **dict.fromkeys((".sh", ".bash"), _shell),
}
