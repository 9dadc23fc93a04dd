"""`.env` and config.yaml. Where both homes set something, Tekne's value stays."""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import Any

from dotenv.parser import parse_stream

from tekne.config.editing import update_config
from tekne.config.files import read_text, replace_file
from tekne.config.half_saved import save
from tekne.config.loading import Config, SettingError, spelling_in
from tekne.config.yaml_text import YamlError
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted, one_line
from tekne.execution.settings import TerminalSettings
from tekne.features.importer.step import Import, ImportReport
from tekne.models.choice import choose_endpoint
from tekne.runtime import schema
from tekne.runtime.backends import BACKENDS

# They come whole or not at all: half of each could send one provider's key to another's URL.
_MODEL_KEYS = frozenset({"model", "provider", "base_url", "context_length"})


def variables(run: Import, report: ImportReport) -> None:
    if not (path := run.source / ".env").exists():
        return
    text = read_text(run.home.dotenv) if run.home.dotenv.exists() else ""
    ours = {each.key: each.value for each in parse_stream(io.StringIO(text))}
    bindings, added = list(parse_stream(io.StringIO(read_text(path)))), ""
    last = {each.key: each for each in bindings}
    for binding in bindings:
        written, name = binding.original.string, binding.key
        if binding.error:
            line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
            report.leave(f"Line {line} is not NAME=value.")
        elif name == "HERMES_ACCEPT_HOOKS":
            report.leave(f"{name}. Run `tekne hooks accept`.")
        elif not name or binding is not last[name]:
            added += "" if text or name else written
        elif run.is_wanted(report, name, is_here=name in ours):
            report.imported += 1
            added += written
        elif name in ours and ours[name] != binding.value:
            report.leave(f"{name} has another value here.")
        else:
            report.already_here += name in ours
    if re.search(r"(?m)^\w*(_BOT_TOKEN|_APP_SECRET) *= *\S", added):
        report.notes.append("Stop Hermes's gateway before you start Tekne's, since they now share their bots.")
    if run.writes and report.imported:
        replace_file(run.home.dotenv, "".join(each.strip("\n") + "\n" for each in (text, added) if each), private=True)
        run.done(report, *filter(None, last))


def settings(run: Import, report: ImportReport) -> None:
    if not (path := run.source / "config.yaml").exists():
        return
    try:
        theirs = Config.parse(run.home, read_text(path))
    except YamlError as error:
        raise TekneError(error.cause.replace(str(run.home.config), str(path)), error.fix) from None
    unusable = dict(_unusable(theirs)) | dict(_consents(theirs))
    for reason in unusable.values():
        report.leave(reason)
    ours = Config.load(run.home)
    changes = dict(_changes(run, theirs.written, ours.written, report))
    if run.writes and changes:
        if not ours.written and not report.removed_here:
            save(run.home, run.home.config, theirs.text, private=True)
            changes = {}
        dropped = dict.fromkeys(key for key in unusable if ours.lookup(key.split(".")) is None)
        if changes or dropped:
            update_config(run.home, changes | dropped)
        run.app.reload_config()
    run.done(report, *_keys_in(theirs.written))
    report.notes += _remarks(theirs, run.writes)


def _unusable(config: Config) -> Iterator[tuple[str, str]]:
    """Values that would stop Tekne, such as a newer Hermes's. Each is taken out of `config`."""
    for kind in schema.sections():
        while True:
            try:
                config.read(kind)
                break
            except SettingError as error:
                holder, key = config.lookup(error.keys[:-1]), ".".join(error.keys)
                if (
                    not (key and isinstance(holder, dict))
                    or holder.pop(spelling_in(holder, error.keys[-1]), None) is None
                ):
                    break
                yield key, f"{key}: {error.reason}."
            except YamlError:
                break


def _consents(config: Config) -> Iterator[tuple[str, str]]:
    """What lets code run was agreed to for Hermes, and is asked again here. Each is taken out of `config`."""
    for key, command in (("plugins.enabled", "plugins enable NAME"), ("hooks_auto_accept", "hooks accept")):
        *section, name = key.split(".")
        if isinstance(holder := config.lookup(section), dict) and config.lookup([*section, name]):
            del holder[spelling_in(holder, name)]
            yield key, f"{key}. Run `tekne {command}`."


def _keys_in(written: dict[Any, Any]) -> Iterator[str]:
    for name, value in written.items():
        yield str(name)
        yield from (f"{name}.{inner}" for inner in (value if isinstance(value, dict) else ()))


def _changes(
    run: Import, theirs: dict[Any, Any], ours: dict[Any, Any], report: ImportReport, prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    has_model = not prefix and any(ours.get(key) for key in _MODEL_KEYS)
    for name, value in theirs.items():
        key, here = f"{prefix}{name}", ours.get(spelling_in(ours, str(name)))
        is_fixed = has_model and name in _MODEL_KEYS
        if (
            here is None
            and isinstance(value, dict)
            and not (prefix or is_fixed)
            and run.log.came_before(report.what, key)
        ):
            here = {}  # The section was removed here, and only what is new in it comes.
        if value is None or value == here:
            report.already_here += value is not None
        elif here is None and not is_fixed and "." not in str(name):
            if run.is_wanted(report, key, is_here=False):
                report.count(is_new=True)
                yield key, value
        elif isinstance(value, dict) and isinstance(here, dict) and not (prefix or is_fixed):
            inner = ImportReport(report.what)
            yield from _changes(run, value, here, inner, f"{key}.")
            report.removed_here += inner.removed_here
            report.count(bool(inner.imported))
            report.left_behind += inner.left_behind
        else:
            report.leave(f"{key} is set otherwise here.")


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
