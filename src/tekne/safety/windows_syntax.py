"""Reading PowerShell and cmd into simple commands. Quotes and separators are all the grammar that this takes."""

import re
from collections.abc import Iterator

from tekne.safety.shell_syntax import ShellCommand

_TOKEN = r"""(?sx)
      <\#.*?\#> | \#[^\n]* | [\d*]>&\d
    | (?P<ends> [;|&{}()\n] | [$@]\( | (?<=\s)=(?=\s) )
    | (?P<writes> [\d*]?>>? )
    | (?P<word> @'\r?\n.*?\n'@ | (?: '[^']*' | "(?:`.|[^"`])*" | `. | \$\{[^}]*\} | (?![$@]\()[^\s;|&{}()>'"`] )+ )
"""


def windows_commands_in(script: str) -> Iterator[ShellCommand]:
    words: list[str] = []
    writes: list[str] = []
    appends: list[str] = []
    opener, redirected = "", ""
    for token in re.finditer(_TOKEN, f"{script}\n"):
        if (word := token["word"]) and _plain(word).strip():
            (writes if redirected else words).append(word)
            appends += [word] * redirected.endswith(">>")
            for inner in re.findall(r"\$\(([^$]*)\)", word) if '"' in word else ():
                yield from windows_commands_in(inner)
        elif token["ends"]:
            if words or writes:
                yield _command(words, writes, appends, opener)
            words, writes, appends, opener = [], [], [], token["ends"]
        redirected = token["writes"] or ""


def _command(words: list[str], writes: list[str], appends: list[str], opener: str) -> ShellCommand:
    text = " ".join(words)
    if words and (assigned := re.fullmatch(r"\$[\w:]+=(.*)", words[0])):
        words = [*filter(None, [assigned[1]]), *words[1:]]
    # A statement that starts with a value runs nothing, unless `&` calls it.
    if words and re.match(r"""[$\[@'"]|[\d.]+$""", words[0]) and opener != "&":
        words = []
    plain, written, added_to = (tuple(map(_plain, each)) for each in (words, writes, appends))
    return ShellCommand(plain, text, written, piped=opener == "|", appends=added_to)


def _plain(word: str) -> str:
    return re.sub(r"""(?s)'([^']*)'|"((?:`.|[^"`])*)"|`(.)""", lambda found: "".join(found.groups("")), word)
