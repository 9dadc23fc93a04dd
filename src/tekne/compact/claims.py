"""Telling, without a model, that a request needs a tool or that a reply says work was done."""

import re

FILE_NAME = re.compile(r"(?<![\w@/.:-])[\w~./-]*\w\.[A-Za-z][A-Za-z0-9]{0,4}(?![A-Za-z0-9@(]|\.\w)")

_ABOUT_FILES = re.compile(
    r"(?i)\b(?:files?|(?:sub)?folders?|(?:sub)?director(?:y|ies))\b|파일|폴더|디렉[터토]리|文件|目录|檔案|資料夾|ファイル|フォルダ"
)
_DID = (
    "creat|renam|mov|delet|remov|sav|updat|chang|replac|archiv|schedul|stor|merg|clos|paus|approv|fil",
    "add|append|copi|edit|sort|install|modifi|fix|mark|record|logg|convert|back|publish|print|sign|download|join",
)
_PAST = rf"(?:(?:{'|'.join(_DID)})ed|written|wrote|made|sent|set|put)"
_CLAIM = re.compile(
    rf"(?im)\bi(?:['’]ve| have)? (?:just |now |also |already )?{_PAST}\b|\bsuccessfully\b"
    rf"|\b(?:(?:has|have) (?:now )?been|(?:is|are) now) {_PAST}\b|^\W*(?:ok(?:ay)?\W+|sure\W+)?(?:done|{_PAST})\b"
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
    return bool(_ABOUT_FILES.search(request[:4000]))


def claims_work(reply: str) -> bool:
    return any(_CLAIM.search(each) and not _DENIAL.search(each) for each in SENTENCE_END.split(reply))


def admits_failure(reply: str) -> bool:
    return bool(_DENIAL.search(reply))
