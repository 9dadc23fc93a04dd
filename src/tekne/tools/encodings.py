"""Which encoding a user's file is in. Every file tool asks here."""

import codecs

from tekne.contracts.errors import TekneError

# What Windows saves in Korea, China, Taiwan, Japan, the West, Central Europe and Russia. Rarer guesses only mislead.
_GUESSED = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp949", "gb18030", "big5", "cp932", "euc-jp", "cp1252", "cp1250", "cp1251"),
)


def encoding_of(data: bytes, named: str = "") -> str | None:
    """None if it is no text. A byte-order mark is left to be read as a character, so that it is written back."""
    try:
        name = codecs.lookup(named or _guess(data) or "").name
        "a".encode(name)
    except LookupError:
        if named:
            raise TekneError(f"There is no encoding `{named}`.", "Name one such as utf-8, cp949 or gb18030.") from None
        return None
    if name in ("utf-16", "utf-32"):
        return f"{name}-{'be' if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else 'le'}"
    return name.removesuffix("-sig")


def compared_lines(old: bytes, new: bytes) -> tuple[list[str], list[str]] | None:
    """Two versions of a file, for a diff. None if either is no text."""
    if not (first := encoding_of(old)) or not (second := encoding_of(new)):
        return None
    if not (first.startswith("utf") or second.startswith("utf")):
        second = first  # Two guesses may differ, and every line would seem changed.
    before, after = old.decode(first, "replace"), new.decode(second, "replace")
    if "\0" in before + after:
        return None
    return before.removeprefix("\ufeff").splitlines(), after.removeprefix("\ufeff").splitlines()


def _guess(data: bytes) -> str | None:
    if b"\0" not in data and _is_utf_8(data):
        return "utf-8"  # Most files are, and chardet takes 25 MB to load.
    import chardet

    return chardet.detect(data, max_bytes=len(data), include_encodings=_GUESSED, compat_names=False)["encoding"]


def _is_utf_8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
