"""Telling, without a model, that a request needs a tool or that a reply says work was done."""

import re

from tekne.contracts.text import FILE_NAME

_FOLDER = r"\b(?:sub)?(?:folders?|director(?:y|ies))\b|폴더|디렉[터토]리|文件夹|目录|資料夾|フォルダ"
_ABOUT_FILES = re.compile(rf"(?i){_FOLDER}|\bfiles?\b|파일|文件|檔案|ファイル")
_QUESTION = re.compile(
    r"(?i)^(?:\w+ )?(?:what|which|who|when|where|how m)(?!.*(?: and | about | if |, then)).*\?$|^(?:is|are|does) .*\?$"
    r"|^[^,，]*(?:뭐|무엇|누구|언제|어디|몇|什么|多少|谁|哪)[^,，]*[?？]$"
)
_REMARK = re.compile(r"(?i)(?:it|they|i)(?:['’]s|['’]re| is| are| \w+ed| wrote| think)\b")
_RECKONING = re.compile(
    r"(?i)\b(?:how m\w+|total|sum|add|count|average|number|\w+est|most)\b|몇 [줄개]|합|共|多少[行个]"
)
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


def is_about_files(request: str) -> bool:
    return bool(_ABOUT_FILES.search(request[:4000]) or FILE_NAME.search(request[:4000]))


def mentions_a_folder(text: str) -> bool:
    return bool(re.search(_FOLDER, text[-4000:], re.IGNORECASE))


def is_question(request: str) -> bool:
    """It asks for an answer and for nothing to be done."""
    first, *others = re.split(r"(?<=[.?!])\s+|(?<=[。？！])(?=.)", request[:500].strip())
    return bool(_QUESTION.search(first)) and all(_QUESTION.search(each) or _REMARK.match(each) for each in others)


def is_reckoning(request: str) -> bool:
    return bool(_RECKONING.search(request[:500]))


def cites_a_file(reply: str, read: str) -> bool:
    """It gives a file as its source, and was shown none."""
    return bool(_CITATION.search(reply)) and not re.search(r"(?m)^Output:| (?:has|starts):$", read)


def new_figures(reply: str, read: str) -> set[str]:
    """The numbers in a reply that are in nothing that the model has read."""

    def figures(text: str) -> set[str]:
        return {each.replace(",", "").lstrip("0") for each in re.findall(r"\d+(?:,\d{3})*", text)}

    return figures(re.sub(r"(?m)^\s*\d+[.)] ", "", reply)) - figures(read) - {""}


def claims_work(reply: str) -> bool:
    return any(_CLAIM.search(each) and not _DENIAL.search(each) for each in SENTENCE_END.split(reply))


def admits_failure(reply: str) -> bool:
    return bool(_DENIAL.search(reply))
