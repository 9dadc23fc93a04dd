"""A case is a request, the files that it starts from, and a check. A skill is evaluated on its cases."""

import shutil
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from urllib.parse import quote

import msgspec
import yaml
from msgspec import Struct

from tekne.config.files import GENERATED_FOLDERS, read_text, replace_file
from tekne.config.yaml_text import load_yaml
from tekne.contracts.errors import TekneError
from tekne.runtime.app import App

FOLDER = "evals"
MAX_BYTES = 50_000_000
MAX_FILES = 5000
_LEFT_OUT = (".env", *GENERATED_FOLDERS)


class _Written(Struct, forbid_unknown_fields=True):
    request: str
    check: str
    files: dict[str, str] | str = {}


class Case(Struct, frozen=True):
    name: str
    request: str
    check: str
    files: dict[str, str] | Path
    """Each file's text by its path, or a folder to copy."""

    def lay_out(self, folder: Path) -> None:
        if isinstance(self.files, Path):
            _copy(self.files, folder)
            return
        folder.mkdir()
        for name, text in self.files.items():
            replace_file(folder / name, text)


def cases_in(folders: Iterable[Path]) -> list[Case]:
    """A file holds one case, or a list of them."""
    found = []
    for path in (path for folder in folders for path in sorted(folder.glob("*"))):
        if path.suffix.lower() in (".yaml", ".yml"):
            written = load_yaml(read_text(path), str(path))
            listed = written if isinstance(written, list) else [written]
            found += [_case(path, each, f"-{at}" * (len(listed) > 1)) for at, each in enumerate(listed, 1)]
    return found


def episode_folder(app: App, session_id: str, rule_id: int | None = None) -> Path:
    """Where a session's corrected requests are kept as cases, or the one behind a rule."""
    return app.home.path / FOLDER / ".episodes" / quote(session_id, safe="").replace(".", "%2E") / str(rule_id or "")


def save_case(folder: Path, request: str, check: str, files: Path | None) -> Path:
    path = next(path for number in count(1) if not (path := folder / f"case-{number}.yaml").exists())
    written = {"request": request, "check": check}
    if files:
        _copy(files, path.with_suffix(""))
        written["files"] = path.stem
    replace_file(path, yaml.safe_dump(written, allow_unicode=True, sort_keys=False, width=120))
    return path


def _case(path: Path, fields: object, suffix: str) -> Case:
    if isinstance(fields, dict):
        fields = {str(key).lower(): value for key, value in fields.items() if value is not None}
    try:
        written = msgspec.convert(fields, _Written)
    except msgspec.ValidationError as error:
        fix = "A case has `request`, `check`, and perhaps `files`: a folder's name, or each path with its text."
        raise TekneError(f"{path} is not a case: {error}.", fix) from None
    for name in [written.files] if isinstance(written.files, str) else written.files:
        if not (path.parent / name).resolve().is_relative_to(path.parent.resolve()):
            raise TekneError(f"{path}: `{name}` leads out of the case's folder.", "Give a relative path within it.")
    files = path.parent / written.files if isinstance(written.files, str) else written.files
    if isinstance(files, Path) and not files.is_dir():
        raise TekneError(f"{path}: there is no folder {files}.", "Correct `files`.")
    return Case(path.stem + suffix, written.request, written.check, files)


def _copy(source: Path, target: Path) -> None:
    size = 0
    kept = (path for path in source.rglob("*") if not set(_LEFT_OUT) & set(path.relative_to(source).parts))
    for number, path in enumerate(kept):
        if (size := size + path.lstat().st_size) > MAX_BYTES or number >= MAX_FILES:
            raise TekneError(f"{source} is over {MAX_FILES:,} files or {MAX_BYTES:,} bytes.", "Use a smaller sample.")
    shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(*_LEFT_OUT))
