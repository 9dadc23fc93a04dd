"""The shell idiom that a request seems to need. A small model follows one beside the request, not a list far above."""

import re

from tekne.execution.dialects import POWERSHELL
from tekne.execution.shell import Shell
from tekne.features.compact.prefix import for_its_sed

# The words that call for it, what it does, and how in bash and in PowerShell. The first that fits is given.
_TIPS = [
    (r"how many (?:different|distinct|unique)", "count them", "sort -u f | wc -l", "(gc f | Sort-Object -u).Count"),
    (r"\b(?:bigg|larg|small)est file|가장 큰|最大的", "list by size", "ls -lS", "dir | Sort-Object Length"),
    (r"\b(?:new|old|lat)est file|가장 최근|最新的", "list by date", "ls -lt", "dir | Sort-Object LastWriteTime"),
    (r"\bfirst \w* ?lines?\b", "get the first lines", "head -n N f", "gc f -Head N"),
    (r"\bduplicates\b|중복|去重", "drop duplicates", "sort -u -o f f", "gc f | Sort-Object -u | Set-Content f"),
    (r"\bsort|정렬|排序", "sort and save", "sort -o f f", "gc f | Sort-Object | Set-Content f"),
    (
        r"\b(?:change|swap|rename)\b.{0,30}\b(?:extensions?|suffix)|\brename (?:all|every|each)\b|확장자|扩展名|后缀",
        "rename many",
        "for f in *.a; do mv $f ${f%.a}.b; done",
        "dir *.a | ren -NewName { $_.BaseName + '.b' }",
    ),
    (r"\bname of\b|이름을|改名|重命名", "rename", "mv old new", "ren old new"),
    (
        r"\b(?:remove|delete|drop|take|cross)\b.{1,40}\b(?:from|off)\b|(?:remove|delete) .{0,12}lines?\b",
        "remove a line",
        "sed -i '/word/d' f",
        "(gc f) -notmatch 'word' | Set-Content f",
    ),
    (r"\bwhere(?: is|'s) \S+\.\w|\b(?:find|locate) \S+\.\w", "find a file", "find . -name f", "dir -r -Name f"),
]


def tip_for(request: str, shell: Shell) -> str:
    for cue, name, *commands in _TIPS:
        if re.search(cue, request[:1000], re.IGNORECASE):
            return for_its_sed(f"To {name}: {commands[shell.dialect.name == POWERSHELL]}", shell)
    return ""
