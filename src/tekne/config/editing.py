"""Changing config.yaml and .env while keeping the comments and the order that people gave them."""

import io
from collections.abc import Callable, Mapping
from typing import Any

import dotenv
from filelock import FileLock
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from tekne.config.files import replace_file
from tekne.config.half_saved import read_settled, save
from tekne.config.home import Home
from tekne.config.loading import Config, spelling_in
from tekne.contracts.errors import TekneError


def update_config(home: Home, changes: Mapping[str, Any], check: Callable[[Config], object] | None = None) -> None:
    """Set each dotted key, or remove it when its value is None. Nothing is written if `check` raises."""
    home.create()
    with FileLock(home.locks / "config.lock"):
        text = Config.load(home).text
        editor = YAML()
        editor.preserve_quotes = True
        editor.width = 4096
        editor.indent(mapping=2, sequence=4, offset=2)
        document = editor.load(text)
        # ruamel.yaml has no node on which to keep the comments of a file that holds nothing else.
        output = io.StringIO()
        if document is None:
            document = CommentedMap()
            output.writelines(f"{line}\n" for line in text.splitlines() if line.lstrip().startswith("#"))
        for key, value in changes.items():
            _assign(document, key.split("."), value)
        editor.dump(document, output)
        changed = Config.parse(home, output.getvalue())
        if check:
            check(changed)
        save(home, home.config, changed.text, private=not home.config.exists())


def set_variable(home: Home, name: str, value: str) -> None:
    home.create()
    with FileLock(home.locks / "config.lock"):
        # Rewritten first so that a byte-order mark cannot hide the first name from python-dotenv.
        replace_file(home.dotenv, read_settled(home, home.dotenv), private=True)
        dotenv.set_key(home.dotenv.resolve(), name, value, quote_mode="auto")


def _assign(mapping: dict[str, Any], keys: list[str], value: Any) -> None:
    key = spelling_in(mapping, keys[0])
    if len(keys) == 1:
        if value is None:
            mapping.pop(key, None)
        else:
            mapping[key] = value
        return
    section = mapping.get(key)
    if section in (None, ""):
        if value is None:
            return
        mapping[key] = CommentedMap()
    elif keys[0] == "model" and isinstance(section, str):
        mapping[key] = CommentedMap(default=section)
    elif not isinstance(section, dict):
        raise TekneError(f"`{key}` holds a value, not further settings.", "Change it with `tekne config edit`.")
    _assign(mapping[key], keys[1:], value)
