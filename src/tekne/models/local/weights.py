"""Finding a GGUF file on disk, or fetching it from Hugging Face."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.contracts.text import one_line

DEFAULT_MODEL = "unsloth/Qwen3.5-4B-GGUF:Q4_K_M"
DEFAULT_QUANTIZATION = "Q4_K_M"

_HUB_NAME = re.compile(r"(?:hf\.co/)?(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+)|/(.+\.gguf))?")
_PART = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)")


@dataclass(frozen=True)
class WeightsDownload:
    repository: str
    files: list[str]
    size: int
    folder: Path

    def fetch(self) -> None:
        """Shows a progress bar on stderr, and takes up an interrupted download where it stopped."""
        with _hub_errors(self.repository):
            from huggingface_hub import hf_hub_download

            for name in self.files:
                hf_hub_download(self.repository, name, local_dir=self.folder)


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
    with _hub_errors(repository):
        from huggingface_hub import hf_hub_download, list_repo_files

        offered = [file for file in list_repo_files(repository) if file.endswith(".gguf")]
        files = _select(offered, wanted)
        if not files:
            fix = f"Name one of: {one_line(', '.join(offered), 400)}" if offered else "Choose a GGUF repository."
            raise TekneError(f"{repository} has no GGUF file for {wanted or DEFAULT_QUANTIZATION}.", fix)
        size = sum(hf_hub_download(repository, file, dry_run=True).file_size or 0 for file in files)
    return WeightsDownload(repository, files, size, store / repository)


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


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    import httpx2

    try:
        yield
    except ImportError:
        raise MissingExtraError("The embedded model", "local") from None
    except (OSError, httpx2.HTTPError) as error:
        raise TekneError(
            f"Cannot download {repository} from Hugging Face: {one_line(str(error), 200)}",
            "Check the name and the connection. Set HF_ENDPOINT to use a mirror, or give a .gguf file instead.",
        ) from None
