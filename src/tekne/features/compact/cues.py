"""Which further tools a request calls for. Whatever is missed here, the model can find with `tool_search`."""

import re
from collections.abc import Mapping

from tekne.contracts.tools import Tool
from tekne.tools.toolbox import ranked_tools

MAX_OFFERED = 3
CALLED_FOR = "called for"
"""The name of an offer of tools when the request is an order that only one of them can carry out."""
_ORDERS = r"(?i)(?:please )?(?:remind me (?:in|at|to|every|tomorrow)|remember (?:that|my|i)|search the web)\b"

_CUES = {
    "web_extract": r"https?://",
    "web_search": r"\b(?:web|online|internet|google|news|weather|look up|latest)\b"
    r"|검색|날씨|뉴스|인터넷|上网|搜索|天气|新闻",
    "cronjob": r"\bremind me\b|\b(?:schedule|cron|every (?:\d+ )?(?:minute|hour|day|morning|evening|week|\w+day)s?)\b"
    r"|알림|분 (?:뒤|후)|매일|매주|예약|提醒|每天|每周|定时",
    "memory": r"\b(?:remember|don['’]t forget|keep in mind)\b|기억해|잊지|记住|别忘",
    "session_search": r"\b(?:last time|(?:earlier|previous|past) (?:chat|conversation)s?|did (?:i|we) (?:say|talk))\b"
    r"|지난번|저번에|上次",
    "read_file": r"\b(?:read|summar\w+|say|what)\b.*\.(?:pdf|docx|xlsx|pptx)\b"
    r"|\.(?:pdf|docx|xlsx|pptx).*(?:요약|읽|总结|读)",
    "write_file": r"\bwrite (?:me )?an? \b|작성해|写一",
    "vision_analyze": r"\b(?:describe|look at|what(?:'s| is) in)\b.*\.(?:png|jpe?g|webp|gif)\b",
}
_WITHOUT_A_TERMINAL = ("read_file", "search_files", "patch", "write_file")


def is_an_order_for_one(request: str) -> bool:
    return bool(re.match(_ORDERS, request.lstrip()))


def called_for(request: str, tools: Mapping[str, Tool]) -> list[Tool]:
    text = request[:2000]
    cued = [name for name in tools if name in _CUES and re.search(_CUES[name], text, re.IGNORECASE)]
    named = [name for name in tools if "_" in name and name in text and not name.startswith("tool_")]
    from_outside = [each for each in tools.values() if each.toolset.startswith(("mcp", "paperclip"))]
    likely = [*named, *cued, *(each.spec.name for each in ranked_tools(from_outside, text, min_terms=2))]
    needed = [] if "terminal" in tools else [name for name in _WITHOUT_A_TERMINAL if name in tools]
    return [tools[name] for name in dict.fromkeys([*needed, *likely[:MAX_OFFERED]])]
