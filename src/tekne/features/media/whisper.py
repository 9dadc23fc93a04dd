"""A process that transcribes one file with whisper.cpp, so that its memory goes when it ends.

Its arguments are the model, the file and the language. It prints the words, or exits with 3 and a message.
"""

import re
import sys
from pathlib import Path

import numpy as np
import psutil
from pywhispercpp.model import Model

from tekne.contracts.errors import TekneError
from tekne.features.media.audio import samples_of

RATE = 16_000
SILENCE = 0.005
"""Of full scale. Given silence, Whisper makes words up."""


def transcribe(model: str, path: Path, language: str) -> str:
    if np.abs(samples := samples_of(path, RATE)).max() < SILENCE:
        return ""
    # It passes over anything shorter than a second.
    samples = np.pad(samples, (0, max(0, 2 * RATE - len(samples))))
    all_but_one = max(1, min(8, (psutil.cpu_count(logical=False) or 1) - 1))
    whisper = Model(model, print_progress=False, n_threads=all_but_one)
    said = (each.text for each in whisper.transcribe(samples, language=language or "auto"))
    return " ".join(text for text in said if not re.fullmatch(r"[\[(*♪].*[\])*♪]|\W*", text))


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(transcribe(sys.argv[1], Path(sys.argv[2]), sys.argv[3]).encode())
    except TekneError as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(3)
