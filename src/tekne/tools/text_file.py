"""A text file being changed. It is edited as plain text, and every byte outside an edit is saved as it was."""

import asyncio
import difflib
import hashlib
import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from msgspec import Struct

from tekne.contracts.edits import Edit, applied
from tekne.contracts.errors import TekneError
from tekne.contracts.text import cut_middle
from tekne.execution.disk import Disk
from tekne.tools.binary_files import DOCUMENTS, not_text
from tekne.tools.encodings import encoding_of

MAX_EDITED_BYTES = 10_000_000
MAX_DIFFED_LINES = 20_000
MAX_DIFF_BYTES = 20_000

_BOM = "\ufeff"
_UNREADABLE = dict.fromkeys(range(0xDC80, 0xDD00), "\ufffd")


class TextFile(Struct, frozen=True, dict=True):
    path: Path
    data: bytes = b""
    encoding: str = "utf-8"

    @classmethod
    async def read(cls, disk: Disk, path: Path, encoding: str = "") -> "TextFile":
        if await disk.kind(path) != "file":
            raise TekneError(f"There is no file {path}.", "Find it with search_files, or create it with write_file.")
        if path.suffix.lower() in DOCUMENTS:
            raise not_text(path)  # A PDF can pass for text, and an edit would break it.
        async with disk.fetched(path) as copy:
            if copy.stat().st_size > MAX_EDITED_BYTES:
                raise TekneError(f"{path} is over {MAX_EDITED_BYTES:,} bytes.", "Change it with the terminal.")
            data = copy.read_bytes()
        if not (found := await asyncio.to_thread(encoding_of, data, encoding)):
            raise not_text(path)
        return cls(path, data, found)

    @cached_property
    def text(self) -> str:
        """With no byte-order mark, `\\n` for each line end, and U+FFFD for each byte that cannot be read."""
        return self._raw.removeprefix(_BOM).replace("\r\n", "\n").translate(_UNREADABLE)

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(self.data).digest()

    @property
    def remark(self) -> str:
        return "" if self.encoding == "utf-8" else f" It is in {self.encoding}."

    def edited(self, edits: Sequence[Edit]) -> "TextFile":
        raw, skipped = self._raw, int(self._raw.startswith(_BOM))
        returns = [found.start() - skipped - count for count, found in enumerate(re.finditer("\r\n", raw))]

        def in_raw(offset: int) -> int:
            return offset + skipped + bisect_left(returns, offset)

        raw_edits = []
        for start, end, new in map(self._narrowed, edits):
            start, end = in_raw(start), in_raw(end)
            raw_edits.append(Edit(start, end, new.replace("\n", self._newline_at(start)) if "\n" in new else new))
        result = TextFile(self.path, self._spliced(raw_edits), self.encoding)
        if result._raw != applied(raw, raw_edits):
            raise self._misread()
        return result

    def edits_to(self, text: str) -> list[Edit]:
        """Line by line, so that a rewritten file keeps the bytes and line ends of the lines that stay."""
        text = text.removeprefix(_BOM if self.data else "")
        if "\n" not in self.text:
            return [Edit(0, len(self.text), text)]
        before, after = (re.findall(r".*\n|.+", each) for each in (self.text, text.replace("\r\n", "\n")))
        if len(before) + len(after) > MAX_DIFFED_LINES:
            return [Edit(0, len(self.text), text)]
        starts, changes = [0, *accumulate(map(len, before))], difflib.SequenceMatcher(None, before, after).get_opcodes()
        return [Edit(starts[a], starts[b], "".join(after[c:d])) for kind, a, b, c, d in changes if kind != "equal"]

    async def diff(self, new: "TextFile", name: str) -> str:
        before, after = (each.removesuffix("\n").split("\n") if each else [] for each in (self.text, new.text))
        if len(before) + len(after) > MAX_DIFFED_LINES:
            return ""
        lines = difflib.unified_diff(before, after, name, name, n=2, lineterm="")
        return cut_middle("\n".join(await asyncio.to_thread(list, lines)), MAX_DIFF_BYTES)

    @cached_property
    def _raw(self) -> str:
        try:
            return self.data.decode(self.encoding, "surrogateescape")
        except UnicodeError:
            raise self._misread() from None

    def _narrowed(self, edit: Edit) -> Edit:
        """Without the ends that it would only write again."""
        old, new = self.text[edit.start : edit.end], edit.text.replace("\r\n", "\n") if "\n" in self.text else edit.text
        head = _shared_start(old, new)
        tail = _shared_start(old[head:][::-1], new[head:][::-1])
        new = new[head : len(new) - tail]
        if "\ufffd" in new and "\ufffd" not in self._raw and "\ufffd" in self.text:
            raise self._misread()
        return Edit(edit.start + head, edit.end - tail, new)

    def _newline_at(self, offset: int) -> str:
        """That of the line there, or of the one before if it has none."""
        end = self._raw.find("\n", offset)
        end = self._raw.rfind("\n") if end < 0 else end
        return "\r\n" if end > 0 and self._raw[end - 1] == "\r" else "\n"

    def _spliced(self, edits: Sequence[Edit]) -> bytes:
        """Some encodings spell one character in two ways, so what stays is copied and not encoded again."""
        pieces, character, byte = [], 0, 0
        for start, end, new in edits:
            kept, replaced = (len(self._encoded(each)) for each in (self._raw[character:start], self._raw[start:end]))
            pieces += [self.data[byte : byte + kept], self._encoded(new)]
            character, byte = end, byte + kept + replaced
        return b"".join([*pieces, self.data[byte:]])

    def _encoded(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            cause = f"{self.path.name} is in {self.encoding}, which has no {text[error.start]!a}. Nothing was changed."
            raise TekneError(cause, "Leave that out, or convert the file with iconv first.") from None

    def _misread(self) -> TekneError:
        cause = f"{self.path.name} cannot be changed safely as {self.encoding}. Nothing was changed."
        return TekneError(cause, "Read it again with its real `encoding`.")


def _shared_start(a: str, b: str) -> int:
    return next((at for at, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), min(len(a), len(b)))
