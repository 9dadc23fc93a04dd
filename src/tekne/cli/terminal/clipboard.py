"""What comes in by pasting or dragging, and what goes out by /copy."""

import base64
import contextlib
import io
import os
import shlex
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pyperclip
from prompt_toolkit.output import Output

from tekne.config.media import save_media
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted
from tekne.runtime.references import reference_to

FOLDED_LINES = 5
FOLDED_CHARACTERS = 800


class Pastes:
    def __init__(self) -> None:
        self._folded: dict[str, str] = {}

    def shown_as(self, text: str) -> str:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if (lines := len(text.splitlines())) <= FOLDED_LINES and len(text) <= FOLDED_CHARACTERS:
            return "".join(f"{reference_to(each)} " for each in dragged_files(text)) or text
        label = f"[Paste {len(self._folded) + 1}: {counted(lines, 'line')}]"
        self._folded[label] = text
        return label

    def unfolded(self, text: str) -> str:
        for label, pasted in self._folded.items():
            text = text.replace(label, pasted)
        return text


def dragged_files(text: str) -> list[str]:
    """Terminals paste a dragged file as its path, escaped, quoted, plain or as a URL."""
    readings = [[text.strip()]]
    with contextlib.suppress(ValueError):
        readings.append([each.strip('"') for each in shlex.split(text, posix=sys.platform != "win32")])
    for words in readings:
        paths = [url2pathname(urlsplit(each).path) if each.startswith("file://") else each for each in words]
        if all(Path(each).is_absolute() and os.path.isfile(each) for each in paths):  # noqa: PTH113
            return paths
    return []


def clipboard_files(folder: Path) -> list[str]:
    """The files that have been copied, or the image, saved in `folder`."""
    from PIL import ImageGrab

    try:
        found = ImageGrab.grabclipboard()
    except (NotImplementedError, OSError) as error:
        raise TekneError(f"The clipboard cannot be read: {error}.", "Save the image, and name it with @.") from None
    if not found:
        raise TekneError("The clipboard holds no image.", "Copy one, or name its file with @.")
    if isinstance(found, list):
        return found
    found.save(data := io.BytesIO(), "PNG")
    return [str(save_media(folder, data.getvalue(), "image/png"))]


def copy(text: str, terminal: Output) -> None:
    """The terminal is asked too, since over ssh the clipboard that matters is at its end."""
    terminal.write_raw(f"\x1b]52;c;{base64.b64encode(text.encode()).decode()}\a")
    terminal.flush()
    with contextlib.suppress(pyperclip.PyperclipException):
        pyperclip.copy(text)
