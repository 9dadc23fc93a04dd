"""Finding where a reply turns into the markup of a tool call, in any model's dialect.

Tags are known by their shape, not from a list, so that a new model's are caught even if they cannot be read.
"""

import re
from collections.abc import Collection

NAME = r"[\w.-]{1,128}+"
NAMESPACE = r"(?:\w{1,20}[:|]|[|｜]\w{1,20}[|｜] ?)?"
MINIMAX_PREFIX = "]<]minimax[>["
WRAPPER = (
    r"</?[\w:|｜▁]{0,24}?(?:(?:tool|function)[_▁]?(?:call|use|code)|(?:start|end)_action|action_(?:start|end)"
    r"|python_tag|tools_(?:pre|suf)fix|(?<=[|｜]) ?calls)[\w|｜▁]{0,24}>|\[(?:END_)?TOOL_(?:CALLS?|REQUEST)\]"
)
CODE = r"(?ms:^[ \t]*(?P<fence>`{3,}+|~{3,}+).*?(?:^[ \t]*(?P=fence)|\Z))|(?<!`)(?P<ticks>`++)[^`\n]++(?P=ticks)"
LONGEST_OPENER = 120

# What follows a tag tells a call from a sentence about the tag.
_PAYLOAD = rf"""\s*+(?:[<{{\[]|\]<|```|(?:call:)?{NAME}(?::\d+)?(?:\s*[<{{]|[(\[]|[ \t]*\n)|(?-i:call:))"""
_OPENERS = (
    rf"(?!</)(?:{WRAPPER})(?={_PAYLOAD})",
    rf"(?:(?<![^\n])|(?<=[>}}]))(?:{WRAPPER}|</{NAMESPACE}(?:invoke|arg_value)>)(?=\s*\Z)",
    re.escape(MINIMAX_PREFIX),
    rf"<function={NAME}>(?={_PAYLOAD}|\s*\Z)",
    rf"""<{NAMESPACE}invoke name=["']{NAME}["']>(?=\s*<{NAMESPACE}param)""",
    r"(?:<\|start\|>assistant)?(?:<\|channel\|>\w+)? ?\bto=(?:functions\.\w|\w+<\|)",
    r"<\|open\|>(?:tools|call )|<\|content_invoke\w*\|>|functools(?=\[\s*\{)",
)


def openers(known: Collection[str]) -> str:
    """The pattern of a call's start. Forms that ordinary JSON, XML or Python could have need a tool's real name."""
    tool = "|".join(map(re.escape, known))
    key = r"""\s*["'](?:{})["']\s*:\s*"""
    named = (
        rf"""<{NAMESPACE}(?:invoke|function) name=["'](?:{tool})["']>""",
        rf"""(?<![^\n])(?:\[\s*)?\{{{key.format("name|tool")}["'](?:{tool})["']\s*,{key.format("arguments|parameters|args")}""",
        rf"(?<![^\n])\[(?:{tool})\((?:\w+=|\)[],])",
        rf"\A(?:{tool})\(\w+=",
    )
    return f"(?i:{'|'.join((*_OPENERS, *named))})"


def markup_start(text: str, known: Collection[str]) -> int | None:
    """Markup in backticks is being shown, not used."""
    if not known or not re.search(r"[<\[{=]", text):
        return None
    found = (each.start() for each in re.finditer(f"{CODE}|(?P<call>{openers(known)})", text) if each["call"])
    return next(found, None)
