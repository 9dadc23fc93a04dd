"""Fetching a model's files from Hugging Face."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line


class WeightsDownload(Struct, frozen=True):
    repository: str
    files: list[str]
    size: int
    folder: Path

    def fetch(self) -> None:
        """Shows a progress bar on stderr, and takes up an interrupted download where it stopped."""
        from huggingface_hub import hf_hub_download

        with _hub_errors(self.repository):
            for name in self.files:
                hf_hub_download(self.repository, name, local_dir=self.folder)


def files_of(repository: str) -> list[str]:
    from huggingface_hub import list_repo_files

    with _hub_errors(repository):
        return list_repo_files(repository)


def plan(repository: str, files: list[str], store: Path) -> WeightsDownload:
    from huggingface_hub import hf_hub_download

    with _hub_errors(repository):
        size = sum(hf_hub_download(repository, file, dry_run=True).file_size or 0 for file in files)
    return WeightsDownload(repository, files, size, store / repository)


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    import httpx2

    try:
        yield
    except (OSError, httpx2.HTTPError) as error:
        raise TekneError(
            f"Cannot download {repository} from Hugging Face: {one_line(str(error), 200)}",
            "Check the name and the connection. Set HF_ENDPOINT to use a mirror, or give a local path instead.",
        ) from None
