"""The files of a message, and of a reply."""

import contextlib
from collections.abc import Collection, Sequence
from pathlib import Path

from tekne.config.media import as_image
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Image
from tekne.gateway.payloads import File
from tekne.people.rights import Rights
from tekne.runtime.app import App
from tekne.runtime.shared_files import read_to_send, receive, without_files


def save(app: App, files: Sequence[File]) -> tuple[list[Path], tuple[Image, ...]]:
    """Images are also returned, for the model to see."""
    images = []
    for file in files:
        with contextlib.suppress(TekneError):
            images.append(as_image(file.data, file.name))
    return [receive(app, file.name, file.data) for file in files], tuple(images)


def extract(app: App, reply: str, toolsets: Collection[str], rights: Rights) -> tuple[str, tuple[File, ...]]:
    """The reply without its `MEDIA:` lines, and the files that they name."""
    files: dict[Path, File] = {}

    def take(path: Path) -> None:
        if path not in files:
            sent = sum(len(each.data) for each in files.values())
            files[path] = File(path.name, read_to_send(app, path, toolsets, rights, sent))

    return without_files(reply, take), tuple(files.values())
