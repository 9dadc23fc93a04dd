"""Keeping Markdown from eating the characters of paths, sums and names."""

import re

_WORD = r"[^\s`*|()\[\]<>\"]"
_PIECES = re.compile(
    rf"""(?P<code>^[ \t>]*(?P<fence>`{{3,}}|~{{3,}})[^`\n]*$[\s\S]*?(?:^[ \t>]*(?P=fence)|\Z))
    |(?P<ticks>`+)[^\n]*?(?P=ticks)
    |(?P<link>\]\([^)\s]*\)|<https?://[^>\s]*>)
    |(?P<definition>^[ ]{{0,3}}\[(?=[^\]\n]+\]:))
    |(?P<url>https?://[^\s`*<>()|]*[^\s`*<>()|.,;:])
    |(?P<product>(?<![A-Za-z0-9])[A-Za-z0-9]+(?:\*[A-Za-z0-9]+(?:\.\d+)?)+|(?<![A-Za-z0-9])\d+(?:\*\*\d+)+)
    |(?P<word>{_WORD}*[^\s`*|()\[\]<>".,;:])""",
    re.MULTILINE | re.VERBOSE,
)
_AT_RISK = re.compile(r"[\w:.]\\[^\w\s]|[\w:.]\\_|\\\\\w|__\w{1,80}__")


def with_literals_kept(markdown: str) -> str:
    """Such words become code, which every platform shows as it is."""

    def kept(piece: re.Match[str]) -> str:
        text = piece[0]
        if piece["definition"]:
            return text.replace("[", "\\[")
        if piece["url"]:
            return f"<{text}>" if re.search(r"\W_|_\W|__", text) else text
        return f"`{text}`" if piece["product"] or (piece["word"] and _AT_RISK.search(text)) else text

    return _PIECES.sub(kept, markdown)
