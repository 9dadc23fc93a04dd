"""What can be told about a sentence without a model. Each rule errs towards keeping both notes."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from tekne.store.terms import stem, terms

_FILLER = r"^(?:the )?user(?:'s)? |^사용자[는의가] |^用户的?|\b(?:the|an|does|do)\b|(?<=\w )a(?= \w)"
_NEGATION = r"\b(?:not|never|no longer|anymore|always|now)\b|\bdis(?=like)|(?<!\S)안 |不再|不"

# Things of which there is only one, so that a new value makes the old one false.
_ONLY_ONE = (
    "name|nickname|age|birthday|time ?zone|pronouns|employer|job title|address|phone number|port|url|hostname|version"
    "|editor|shell|deadline|(?:favou?rite|preferred|default|current|main|primary) \\w+(?: \\w+)?"
    "|이름|나이|생일|시간대|직장|주소|전화번호|포트|버전|마감일|名字|姓名|年龄|生日|时区|地址|电话号码|端口|版本"
)
_VALUE = r"((?:(?! and | but | when | on | in | for | during |[.,;:!?] |[，。；、\n]|(?:고|며|지만) ).){1,60})"
_CLAIMS = (
    rf"(.{{0,60}}?(?<![a-z])(?:{_ONLY_ONE}))(?: is |: | = |[은는] |是|为|:){_VALUE}",
    rf"(.{{0,30}}?\b(?:lives? in|is based in|works? at|is called|is named)) {_VALUE}",
    rf"(.{{0,20}}?住在){_VALUE}",
)
_KOREAN_RESIDENCE = r"^(.{0,20}?)(\S+)에 (?:산다|삽니다|살아요?|살고 있\w+|거주\w*)$"

_ABOUT_ONESELF = (
    r"\b(?:remember (?:that|this|my|i)|(?:don't|do not) forget|keep in mind|from now on|in (?:the )?future"
    r"|going forward|next time|call me|my (?:\w+ ){0,2}(?:name|time ?zone|birthday|editor|favou?rite \w+) is"
    r"|i (?:really |much |usually |strongly )?(?:prefer|like|love|hate|dislike|always|never|live in|work (?:at|as|for))"
    r"|i(?:'ve| have|)(?: just)? moved|i (?:don't|do not|can't) (?:like|want|eat|drink|stand)|i(?:'d| would) rather"
    r"|i(?:'m| am) (?:an? |allergic|vegan|vegetarian|based in))\b"
    r"|(?:^|[.!?] |please )(?:always|never|stop \w+ing)\b"
    r"|기억해|잊지 ?마|앞으로|다음부터|이제부터|항상|선호|좋아해|좋아합|싫어"
    r"|(?:제|내) 이름은|불러 ?[줘주]|알레르기|살아요|이사했"
    r"|记住|記住|别忘|以后|以後|今后|下次|从现在|总是|我(?:更|很|不|比较)?(?:喜欢|喜歡|讨厌|习惯)|偏好|我叫|叫我|我住|过敏|搬到"
    r"|覚えて|今後|これからは|が好き|が嫌い|と呼んで"
)
_REPORTING = "user prefer like want use name 사용자 선호 한다 用户 喜欢"


def plain(text: str) -> str:
    """For comparing texts whatever their letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def supersedes(new: str) -> Callable[[str], bool]:
    """A test for older notes that say what `new` says, say its opposite, or give the same thing another value."""
    gist, subject = _gist(_bare(new)), _subject(_bare(new))

    def test(old: str) -> bool:
        bare = _bare(old)
        return old == new or bool(gist and _gist(bare) == gist) or bool(subject and _subject(bare) == subject)

    return test


def speaks_of_oneself(text: str) -> bool:
    """Whether a message seems to state a preference or a lasting fact. A model then decides."""
    return bool(re.search(_ABOUT_ONESELF, plain(text[:4000])))


def is_in_own_words(note: str, said: Iterable[str]) -> bool:
    """Whether the note adds no word of substance to what the user said."""
    return set(terms(note)) <= set(terms(" ".join([_REPORTING, *said])))


def _bare(text: str) -> str:
    return " ".join(re.sub(_FILLER, "", plain(text).rstrip(".。!").replace("n't", " not")).split())


def _gist(text: str) -> list[str]:
    words = re.findall(r"\w+|[^\w\s.,;:!?'\"、。]", re.sub(_NEGATION, "", text))
    return [stem(word) for word in words]


def _subject(text: str) -> list[str]:
    """What a short, single claim is about: `lives in`, or `staging port`."""
    text = re.sub(_KOREAN_RESIDENCE, r"\1住在\2", text)
    if len(text) > 130 or re.search(r"\b(?:not|never|no longer)\b|不|아니", text):
        return []
    return next((_gist(claim[1]) for pattern in _CLAIMS if (claim := re.fullmatch(pattern, text))), [])
