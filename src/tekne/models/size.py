"""How many parameters a model has, from the labels that servers and GGUF files give."""

import re
from pathlib import Path

_LABEL = r"(?i)(?<![\d.])(?:(\d+)x)?(\d+(?:\.\d+)?) ?([MB])(?![a-z])"
_HEADER_BYTES = 65_536
# A key, its type (8, a string), the string's length, and the string.
_SIZE_LABEL = rb"(?s)general\.size_label\x08\0\0\0.\0{7}([ -~]+)"
_PARAMETERS_PER_BYTE = 1.7  # At four bits, the most common quantization.


def parameters_in(label: str) -> int:
    """As in `3.1B`, `8x7B` or `30B-A3B`, where the first figure is the whole. 0 if there is none."""
    if not (found := re.search(_LABEL, label)):
        return 0
    return round(int(found[1] or 1) * float(found[2]) * (1e9 if found[3] in "Bb" else 1e6))


def parameters_of(weights: Path) -> int:
    with weights.open("rb") as file:
        label = re.search(_SIZE_LABEL, file.read(_HEADER_BYTES))
    stated = parameters_in(label[1].decode() if label else weights.stem)
    return stated or round(weights.stat().st_size * _PARAMETERS_PER_BYTE)
