"""What kind of request this is, by its words. A wrong guess costs one call more or less, never a right or a guard."""

import re

from tekne.contracts.text import FILE_NAME

MAX_READ_CHARACTERS = 2000

_FOLDER = r"\b(?:sub)?(?:folders?|director(?:y|ies))\b|폴더|디렉[터토]리|文件夹|目录|資料夾|フォルダ"
_ABOUT_FILES = re.compile(rf"(?i){_FOLDER}|\bfiles?\b|파일|文件|檔案|ファイル")
_QUESTION = re.compile(
    r"(?i)^(?:\w+ )?(?:what|which|who|when|where|how m)(?!.*(?: and | about | if |, then)).*\?$"
    r"|^(?:is|are|does|did) .*\?$|^[^,，]*(?:뭐|무엇|누구|언제|어디|몇|什么|多少|谁|哪)[^,，]*[?？]$"
)
_REMARK = re.compile(r"(?i)(?:it|they|i)(?:['’]s|['’]re| is| are| \w+ed| wrote| think)\b")
_RECKONING = re.compile(r"(?i)\b(?:how m\w+|total|sum|add up|count|average)\b|몇 [줄개]|합계|一共|多少[行个]")
_THANKS = re.compile(r"(?i)(?:(?:great|nice|perfect|thanks?(?: you)?|고마워요?|감사합니다|谢谢)\W*){1,3}$")
_COMPOSING = re.compile(
    r"(?i)(?:please )?(?:(?:write|draft|tell)(?: me)? an? |translate|rewrite|rephrase|imagine)"
    r"(?!.*\b(?:save|run|send)\b)"
)
_ASKING = re.compile(
    r"(?i)(?:please )?(?:don['’]t|do not|never|explain|why|how (?:do|can|would) (?:i|you|we)"
    r"|what(?:['’]s| is| are) an?) "
)


def needs_no_tool(request: str) -> bool:
    text = request[:MAX_READ_CHARACTERS].strip()
    return bool(_THANKS.match(text) or (_COMPOSING.match(text) and not is_about_files(text)))


def is_talk(request: str) -> bool:
    """Words alone may well answer it, even if it mentions a file."""
    return needs_no_tool(request) or bool(_ASKING.match(request.lstrip()))


def is_about_files(request: str) -> bool:
    text = request[:MAX_READ_CHARACTERS]
    return bool(_ABOUT_FILES.search(text) or FILE_NAME.search(text))


def mentions_a_folder(text: str) -> bool:
    return bool(re.search(_FOLDER, text[-MAX_READ_CHARACTERS:], re.IGNORECASE))


def is_question(request: str) -> bool:
    """It asks for an answer and for nothing to be done."""
    first, *others = re.split(r"(?<=[.?!])\s+|(?<=[。？！])(?=.)", request[:500].strip())
    return bool(_QUESTION.search(first)) and all(_QUESTION.search(each) or _REMARK.match(each) for each in others)


def is_reckoning(request: str) -> bool:
    return bool(_RECKONING.search(request[:MAX_READ_CHARACTERS]))
