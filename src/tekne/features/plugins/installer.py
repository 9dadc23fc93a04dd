"""Putting a scanned plug-in in place, pinned to its hash. What the user has changed is never lost."""

import re
import shutil
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from filelock import FileLock
from msgspec import Struct

from tekne.config.files import read_text, replace_file
from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.plugins.discovery import MANIFESTS, Plugin, described

if TYPE_CHECKING:
    from tekne.features.skills.hub_service import Scanned


class Pin(Struct, frozen=True):
    identifier: str
    hash: str
    commit: str = ""


def pins(home: Home) -> dict[str, Pin]:
    path = home.plugins / ".lock.json"
    try:
        return msgspec.json.decode(read_text(path), type=dict[str, Pin]) if path.exists() else {}
    except msgspec.DecodeError as error:
        raise TekneError(f"{path} cannot be read: {error}.", "Delete it, and install the plug-ins again.") from None


def is_edited(folder: Path, pin: Pin) -> bool:
    from tekne.features.skills.hub_service import content_hash, files_in

    return content_hash(files_in(folder)) != pin.hash


def plugin_in(scanned: "Scanned") -> Plugin:
    from tekne.features.skills.hub_service import is_windows_name

    files, source = scanned.package.files, scanned.package.identifier
    manifest = next((name for name in MANIFESTS if name in files), "")
    if not manifest or "__init__.py" not in files:
        fix = "A plug-in's folder has plugin.yaml and __init__.py. One that is a Python package is installed with pip."
        raise TekneError(f"There is no plug-in at {source}.", fix)
    plugin = described(files[manifest].decode("utf-8-sig", errors="replace"), manifest, scanned.name)
    if not re.fullmatch(r"\w[\w.-]{0,63}", plugin.name) or not is_windows_name(plugin.name):
        raise TekneError(
            f"`{one_line(plugin.name)}` cannot be a folder's name.", "Nothing was installed. Tell its author."
        )
    if plugin.problem:
        raise TekneError(f"{plugin.name} was not installed.", plugin.problem)
    return plugin


def install(home: Home, name: str, scanned: "Scanned", earlier: Plugin | None) -> Path | None:
    """Returns where an edited earlier copy was put, if there was one."""
    from tekne.features.skills.hub_service import write_files

    home.plugins.mkdir(exist_ok=True)
    with FileLock(home.locks / "plugins.lock"), tempfile.TemporaryDirectory(prefix=".", dir=home.plugins) as staging:
        folder = earlier.folder if earlier and earlier.folder else home.plugins / name
        write_files(staged := Path(staging, name), scanned.package, list(scanned.package.files))
        kept = _clear(home, name, folder)
        _save(home, pins(home) | {name: Pin(scanned.package.identifier, scanned.hash, scanned.package.version)})
        staged.rename(folder)
    return kept


def remove(home: Home, plugin: Plugin) -> Path | None:
    """Returns where it was put, unless it was just as it had been installed."""
    assert plugin.folder
    with FileLock(home.locks / "plugins.lock"):
        kept = _clear(home, plugin.name, plugin.folder)
        _save(home, {name: pin for name, pin in pins(home).items() if name != plugin.name})
    return kept


def _clear(home: Home, name: str, folder: Path) -> Path | None:
    if not folder.exists():
        return None
    if (pin := pins(home).get(name)) and not folder.is_symlink() and not is_edited(folder, pin):
        shutil.rmtree(folder)
        return None
    (archive := home.plugins / ".archive").mkdir(exist_ok=True)
    return folder.rename(Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-"), dir=archive), folder.name))


def _save(home: Home, pinned: dict[str, Pin]) -> None:
    replace_file(home.plugins / ".lock.json", msgspec.json.format(msgspec.json.encode(pinned)))
