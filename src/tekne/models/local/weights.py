"""Finding a GGUF file on disk, or fetching it from Hugging Face."""

import re
from collections.abc import Iterable
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.net.hugging_face import WeightsDownload, files_of, plan

DEFAULT_MODEL = "unsloth/Qwen3.5-4B-GGUF:Q4_K_M"
DEFAULT_QUANTIZATION = "Q4_K_M"

_HUB_NAME = re.compile(r"(?:hf\.co/)?(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+)|/(.+\.gguf))?")
_PART = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)")


def find_weights(name: str, store: Path) -> Path | None:
    """The file that `name` stands for, or None if it has yet to be downloaded into `store`."""
    path = Path(name).expanduser()
    if path.is_file():
        return path.resolve()
    repository, wanted = _parse(name)
    folder = store / repository
    files = _select((file.relative_to(folder).as_posix() for file in folder.rglob("*.gguf")), wanted)
    return folder / files[0] if files else None


def plan_download(name: str, store: Path) -> WeightsDownload:
    repository, wanted = _parse(name)
    offered = [file for file in files_of(repository) if file.endswith(".gguf")]
    if not (files := _select(offered, wanted)):
        fix = f"Name one of: {one_line(', '.join(offered), 400)}" if offered else "Choose a GGUF repository."
        raise TekneError(f"{repository} has no GGUF file for {wanted or DEFAULT_QUANTIZATION}.", fix)
    return plan(repository, files, store)


def _parse(name: str) -> tuple[str, str]:
    match = _HUB_NAME.fullmatch(name)
    if not match or match[1].endswith(".gguf"):
        raise TekneError(
            f"`{name}` is neither a file nor a Hugging Face name.",
            f"Give the path of a .gguf file, or a name such as {DEFAULT_MODEL}.",
        )
    return match[1], match[2] or match[3] or ""


def _select(files: Iterable[str], wanted: str) -> list[str]:
    """All the parts of one model, or nothing."""
    models = sorted((file for file in files if "mmproj" not in file.lower()), key=lambda file: (len(file), file))
    pattern = re.compile(rf"(^|[-._/]){re.escape(wanted or DEFAULT_QUANTIZATION)}($|[-./])", re.IGNORECASE)
    matching = [file for file in models if pattern.search(file)]
    if not matching:
        return []
    parts = [file for file in matching if _PART.sub("", file) == _PART.sub("", matching[0])]
    count = _PART.search(parts[0])
    return parts if not count or int(count[1]) == len(parts) else []
