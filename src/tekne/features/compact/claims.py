"""Holding a reply to what the results show."""

import re

from tekne.features.compact.progress import Progress
from tekne.features.compact.wording import is_question, is_reckoning, is_talk

ANOTHER_WAY = "Write a different, simpler command."

_FILE = r"\w\.[A-Za-z]\w{0,4}\W?"
_CITATION = re.compile(rf"(?i)(?:according to|found in|listed in) \S*{_FILE}|{_FILE} (?:contains|says|shows)\b")
_DID = (
    "creat|renam|mov|delet|remov|sav|updat|chang|replac|archiv|schedul|stor|merg|clos|paus|approv|fil",
    "add|append|copi|edit|sort|install|modifi|fix|mark|record|logg|convert|back|publish|print|sign|download|join",
)
_PAST = rf"(?:(?:{'|'.join(_DID)})ed|written|wrote|made|sent|set|put)"
_CLAIM = re.compile(
    rf"(?im)\bi(?:['’]ve| have)? (?:just |now |also |already )?{_PAST}\b|\bsuccessfully\b"
    rf"|\b(?:has|have) (?:now )?been {_PAST}\b|\.\w+\W? is now\b|^\W*(?:ok(?:ay)?\W+|sure\W+)?(?:done|{_PAST})\b"
    rf"|(?:\.\w{{1,4}}['`\"]?|files?|folders?) (?:was |were |is |are )?{_PAST}\b"
    r"|(?:생성|작성|복사|이동|삭제|저장|변경|수정|추가|완료|설정|정렬|예약)(?:을|를|이|가)? ?(?:했|하였|되었|됐)"
    r"|만들었|옮겼|바꿨|바꾸었|지웠|넣었"
    r"|已经?(?:成功)?(?:[将把].{0,40})?(?:创建|新建|复制|移|删除|保存|修改|更改|改|添加|重命名|完成|设置|写入)|成功"
    r"|(?:作成|コピー|移動|削除|保存|変更|追加)しました"
)
_DENIAL = re.compile(
    r"(?i)\b(?:not|no|never|nothing|none|unable|cannot|failed|error|denied|sorry)\b|n['’]t\b"
    r"|못|없|않|실패|无法|没有|未|不能|失败"
)
SENTENCE_END = re.compile(r"[.!?:]\s|[。！？\n]")


def objection_to(progress: Progress, read: str, reply: str, *, strict: bool) -> str:
    """Why a reply cannot stand, in words for the model. `strict` adds what is worth one more call, but no refusal."""
    request = progress.request.content
    if is_talk(request) and not progress.steps:
        return ""
    is_work = not is_question(request)
    if (progress.failure or progress.parts_left) and (is_work or strict) and not _DENIAL.search(reply):
        return f"It failed. {ANOTHER_WAY}"
    if is_work and not progress.is_backed and claims_work(reply):
        return "Nothing has been changed or saved yet."
    if not progress.steps and _CITATION.search(reply) and not re.search(r"(?m)^Output:| (?:has|starts):$", read):
        return "You have not read that file."
    if strict and progress.steps and is_reckoning(request) and _figures(reply) - _figures(read):
        return "No command showed that number. Count with grep -c or wc."
    return ""


def claims_work(reply: str) -> bool:
    return any(_CLAIM.search(each) and not _DENIAL.search(each) for each in SENTENCE_END.split(reply))


def _figures(text: str) -> set[str]:
    return {each.replace(",", "").lstrip("0") for each in re.findall(r"\d+(?:,\d{3})*", text)} - {""}
