"""Replacing the secrets that Tekne knows or recognises with masks such as `[secret:OPENAI_API_KEY]`."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import quote

from tekne.config.home import Home
from tekne.safety.secret_shapes import LABELS, mask_assigned, mask_shapes
from tekne.safety.secret_sources import SecretSources

# A value shorter than this is masked only where it stands alone, so that a PIN does not eat into other numbers.
SHORT_BYTES = 8
# A shorter piece of a long value may be no secret, such as `https://hooks.`.
PIECE_BYTES = 16
_CUT = re.compile(r"(\s\[… [^\]\n]{1,80}\]\n?|…)".encode())
_MASK = re.compile(r"\[secret:([\w.-]+)\]")


class Secrets:
    """Follows the files as they change. A value that has been replaced there stays masked."""

    def __init__(self, home: Home, own_variables: Iterable[str] = ()) -> None:
        self._sources = SecretSources(home, frozenset(own_variables))
        self._masks: dict[bytes, bytes] = {}
        self._labels = set(LABELS)

    def mask(self, text: str) -> str:
        data = text.encode(errors="surrogatepass")
        return mask_shapes(_masked(data, self._current()).decode(errors="surrogatepass"))

    def mask_result(self, text: str) -> str:
        """Also what a file assigns to a secret's name. A user who types such a line means the model to have it."""
        data = _masked_at_cuts(self.mask(text).encode(errors="surrogatepass"), self._masks)
        return mask_assigned(data.decode(errors="surrogatepass"), self._labels)

    def holds_secret(self, text: str) -> bool:
        return self.mask(text) != text

    def mask_in(self, text: str) -> str:
        """The first mask in `text` that stands for a real value, or ""."""
        masks = self._current().values()
        return next(
            (found[0] for found in _MASK.finditer(text) if found[0].encode() in masks or found[1] in self._labels), ""
        )

    def is_withheld(self, variable: str) -> bool:
        """Whether child processes go without this variable unless something names it."""
        self._current()
        return variable in self._sources.withheld

    def masking(self, write: Callable[[bytes], None]) -> Callable[[bytes], None]:
        """Put a mask in front of `write`, for a stream that may split a value anywhere. Empty bytes end it."""
        masks, held = self._current(), b""

        def masked_write(data: bytes) -> None:
            nonlocal held
            text = held + data
            cut = _safe_cut(text, masks) if data else len(text)
            held = text[cut:]
            write(_masked(text[:cut], masks))

        return masked_write

    def _current(self) -> dict[bytes, bytes]:
        masks = self._masks
        if found := self._sources.read_if_changed():
            for name, value in found:
                label = re.sub(r"[^\w.-]", "_", name)
                masks = dict.fromkeys(_spellings(value), f"[secret:{label}]".encode()) | masks
            self._masks = masks = dict(sorted(masks.items(), key=lambda each: -len(each[0])))
        return masks


def _spellings(value: str) -> Iterator[bytes]:
    """The value as programs commonly print it."""
    spellings = {value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]}
    data = value.encode(errors="replace")
    if len(data) >= SHORT_BYTES:
        spellings |= {quote(data, safe=""), base64.b64encode(data[: len(data) // 3 * 3]).decode()}
    # Tools number, indent or filter the lines of a key.
    spellings.update(line for line in map(str.strip, value.splitlines()) if len(line) >= 16 and line[:5] != "-----")
    return (each.encode(errors="replace") for each in spellings)


def _masked(data: bytes, masks: dict[bytes, bytes]) -> bytes:
    present = [value for value in masks if value in data]
    if not present:
        return data
    patterns = (
        re.escape(value) if len(value) >= SHORT_BYTES else rb"(?:(?<!\w)|(?<=\\[nrt]))%b(?!\w)" % re.escape(value)
        for value in present
    )
    # Masks that are there already match first and stay, so masking twice changes nothing.
    pattern = b"|".join([*map(re.escape, set(masks.values())), *patterns])
    return re.sub(pattern, lambda found: masks.get(found[0], found[0]), data)


def _masked_at_cuts(data: bytes, masks: dict[bytes, bytes]) -> bytes:
    """Tools shorten text before it is masked, which can leave a value's start before an ellipsis, or its end after."""
    parts = _CUT.split(data)
    for value, mask in masks.items() if parts[1:] else ():
        least = max(SHORT_BYTES, min(PIECE_BYTES, len(value) // 2))
        if value[:least] not in data and value[-least:] not in data:
            continue
        sizes = range(len(value) - 1, least - 1, -1)
        for cut in range(1, len(parts), 2):
            if size := next((size for size in sizes if parts[cut - 1].endswith(value[:size])), 0):
                parts[cut - 1] = parts[cut - 1][:-size] + mask
            if size := next((size for size in sizes if parts[cut + 1].startswith(value[-size:])), 0):
                parts[cut + 1] = mask + parts[cut + 1][size:]
    return b"".join(parts)


def _safe_cut(data: bytes, values: Iterable[bytes]) -> int:
    """The last place where `data` can be cut without splitting a value, whatever comes next."""
    cut = len(data)
    while (earlier := min((_start_across(data, cut, value) for value in values), default=cut)) < cut:
        cut = earlier
        if len(data) - cut > 100_000:  # Output that overlaps a value without end must not pile up.
            return len(data)
    return cut


def _start_across(data: bytes, cut: int, value: bytes) -> int:
    start = max(0, cut - len(value) + 1)
    while (start := data.find(value[:1], start, cut)) >= 0:
        if value.startswith(data[start : start + len(value)]):
            return start
        start += 1
    return cut
