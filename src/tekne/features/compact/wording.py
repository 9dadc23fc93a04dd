"""What kind of request this is, and its parts, by its words. A wrong guess costs a call, never a right or a guard."""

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
MAX_SPLIT_CHARACTERS = 400

_LOOKING = "check|count|find|list|look|open|read|search|show|tell"

_DOING = "add|append|change|copy|create|delete|drop|join|make|merge|move|put|remove|rename|replace|save|set|sort|write"

_SEAM = rf"(?:[,;.] (?:and then |and |then )?| (?:and then|then) )(?=(?i:{_LOOKING}|{_DOING}) )"

# With any of these, a later part may limit or precede an earlier one, or be text to write.
_KEPT_WHOLE = r"(?i)\b(?:first|before|but|unless|except|if|only|without|not|never|instead|says?)\b|n['’]t\b|[\n\"“`]| '"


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


def parts_of(request: str) -> list[str]:
    """English imperatives only. Any other request is one part."""
    if len(request) > MAX_SPLIT_CHARACTERS or re.search(_KEPT_WHOLE, request):
        return [request]
    parts = re.split(_SEAM, request.replace(". Then ", ", then ").strip())
    if len(parts) == 1 or not re.match(rf"(?i)(?:please |.*: )?(?:{_LOOKING}|{_DOING}|duplicate|keep) ", parts[0]):
        return [request]
    if any(re.match(r"(?i)count|list|show|tell", part) for part in parts[:-1]):
        return [request]  # By the end, the model would have forgotten to give that answer.
    return [f"{part[0].upper()}{part[1:].rstrip('.')}." for part in parts]


def only_looks(part: str) -> bool:
    return bool(re.match(rf"(?i)(?:please )?(?:{_LOOKING}) ", part)) and not re.search(rf" and (?:{_DOING}) ", part)
