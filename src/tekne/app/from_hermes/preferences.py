"""`.env` and config.yaml. Where both homes set something, Tekne's value stays."""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import Any

from dotenv.parser import parse_stream

from tekne.app import schema
from tekne.app.backends import BACKENDS
from tekne.app.from_hermes.move import Import, ImportReport
from tekne.config.editing import update_config
from tekne.config.files import read_text, replace_file
from tekne.config.half_saved import save
from tekne.config.loading import Config, spelling_in
from tekne.config.yaml_text import YamlError
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted, one_line
from tekne.execution.settings import TerminalSettings
from tekne.models.choice import choose_endpoint

# They come whole or not at all: half of each could send one provider's key to another's address.
_MODEL_KEYS = frozenset({"model", "provider", "base_url", "context_length"})


def variables(move: Import, tally: ImportReport) -> None:
    if not (path := move.source / ".env").exists():
        return
    text = read_text(move.home.dotenv) if move.home.dotenv.exists() else ""
    ours = {each.key: each.value for each in parse_stream(io.StringIO(text))}
    bindings, added = list(parse_stream(io.StringIO(read_text(path)))), ""
    last = {each.key: each for each in bindings}
    for binding in bindings:
        written, name = binding.original.string, binding.key
        if binding.error:
            line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
            tally.leave(f"Line {line} is not NAME=value.")
        elif not name or binding is not last[name]:
            added += "" if text or name else written
        elif move.is_wanted(tally, name, is_here=name in ours):
            tally.imported += 1
            added += written
        elif name in ours and ours[name] != binding.value:
            tally.leave(f"{name} has another value here.")
        else:
            tally.already_here += name in ours
    if re.search(r"(?m)^\w*(_BOT_TOKEN|_APP_SECRET) *= *\S", added):
        tally.notes.append("Stop Hermes's gateway before you start Tekne's, since they now share their bots.")
    if move.writes and tally.imported:
        replace_file(move.home.dotenv, "".join(each.strip("\n") + "\n" for each in (text, added) if each), private=True)
        move.done(tally, *filter(None, last))


def settings(move: Import, tally: ImportReport) -> None:
    if not (path := move.source / "config.yaml").exists():
        return
    try:
        theirs = Config.parse(move.home, read_text(path))
    except YamlError as error:
        raise TekneError(error.cause.replace(str(move.home.config), str(path)), error.fix) from None
    unusable = dict(_unusable(theirs))
    for reason in unusable.values():
        tally.leave(reason)
    ours = Config.load(move.home)
    changes = dict(_changes(move, theirs.written, ours.written, tally))
    if move.writes and changes:
        if not ours.written and not tally.removed_here:
            save(move.home, move.home.config, theirs.text, private=True)
            changes = {}
        dropped = dict.fromkeys(key for key in unusable if ours.lookup(key.split(".")) is None)
        if changes or dropped:
            update_config(move.home, changes | dropped)
        move.app.reload_config()
    move.done(tally, *_keys_in(theirs.written))
    tally.notes += _remarks(theirs, move.writes)


def _unusable(config: Config) -> Iterator[tuple[str, str]]:
    """Values that would stop Tekne, such as a newer Hermes's. Each is taken out of `config`."""
    for kind in schema.sections():
        while True:
            try:
                config.read(kind)
                break
            except YamlError as error:
                found = re.search(r"`([\w.]+)` is not valid\. (.*)", error.cause)
                *section, name = found[1].split(".") if found else [""]
                holder = config.lookup(section)
                if not found or not isinstance(holder, dict) or holder.pop(spelling_in(holder, name), None) is None:
                    break
                yield found[1], f"{found[1]}: {found[2]}"


def _keys_in(written: dict[Any, Any]) -> Iterator[str]:
    for name, value in written.items():
        yield str(name)
        yield from (f"{name}.{inner}" for inner in (value if isinstance(value, dict) else ()))


def _changes(
    move: Import, theirs: dict[Any, Any], ours: dict[Any, Any], tally: ImportReport, prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    has_model = not prefix and any(ours.get(key) for key in _MODEL_KEYS)
    for name, value in theirs.items():
        key, here = f"{prefix}{name}", ours.get(spelling_in(ours, str(name)))
        is_fixed = has_model and name in _MODEL_KEYS
        if (
            here is None
            and isinstance(value, dict)
            and not (prefix or is_fixed)
            and move.ledger.came_before(tally.what, key)
        ):
            here = {}  # The section was removed here, and only what is new in it comes.
        if value is None or value == here:
            tally.already_here += value is not None
        elif here is None and not is_fixed and "." not in str(name):
            if move.is_wanted(tally, key, is_here=False):
                tally.count(is_new=True)
                yield key, value
        elif isinstance(value, dict) and isinstance(here, dict) and not (prefix or is_fixed):
            inner = ImportReport(tally.what)
            yield from _changes(move, value, here, inner, f"{key}.")
            tally.removed_here += inner.removed_here
            tally.count(bool(inner.imported))
            tally.left_behind += inner.left_behind
        else:
            tally.leave(f"{key} is set otherwise here.")


def _remarks(config: Config, has_variables: bool) -> Iterator[str]:
    if unknown := schema.unknown_keys(config):
        yield f"{counted(len(unknown), 'key')} kept that Tekne does not use: {one_line(', '.join(unknown), 300)}"
    with contextlib.suppress(TekneError):
        if (backend := config.read(TerminalSettings).backend.lower()) not in ("", *BACKENDS):
            yield f"Tekne has no `{backend}` backend. Set terminal.backend to one of: {', '.join(BACKENDS)}."
    if has_variables:
        try:
            choose_endpoint(Config.load(config.home), "", "")
        except TekneError as error:
            yield str(error)
