"""Secrets that Tekne was never told of, known by how they look."""

import re

_TOKENS = {
    "api-key": r"sk-(?:[a-z]+-)?(?=[\w-]*\d)(?=[\w-]*[A-Za-z0-9]{16})[\w-]{20,}|[sr]k_(?:live|test)_\w{20,}"
    r"|AIza[\w-]{35}|(?:hf|gsk|npm)_[A-Za-z0-9]{30,}|(?:xai|pplx|tvly(?:-dev)?)-[A-Za-z0-9]{30,}|pypi-AgE[\w-]{50,}"
    r"|SG\.[\w-]{22}\.[\w-]{43}",
    "git-token": r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,}|glpat-[\w.-]{20,}",
    "aws-key": r"(?:AKIA|ASIA)[A-Z2-7]{16}(?!\w)",
    "bot-token": r"xox[abeprs]-\d[\w-]{20,}|xapp-\d-[\w-]{20,}|\d{8,10}:AA[\w-]{33}",
    "jwt": r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}",
}
# Text in JSON has `\n` for a line end, and read_file puts a number before each line. SSH keys begin alike,
# so the first line of one may have been masked already as part of another.
_BREAK = r"(?:\s|\\[rn]|\d+\||\[secret:private-key\])"
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_BREAK}*+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*+)*+"
    rf"(?:{_BREAK}*+[A-Za-z0-9+/=]{{16,}}+)++"
    rf"(?:(?:{_BREAK}*+[A-Za-z0-9+/=]++){{0,2}}+{_BREAK}*+-----END [A-Z ]{{0,30}}-----)?"
)
_START = r"(?:(?<![\w-])|(?<=\\[nrt]))"
_SHAPES = {"private-key": _PRIVATE_KEY} | {label: f"{_START}(?:{shape})" for label, shape in _TOKENS.items()}
# A quick look first: the patterns are compiled only for a text that may hold one.
_SIGNS = """PRIVATE sk- k_live_ k_test_ AIza hf_ gsk_ npm_ xai- pplx- tvly- pypi-A SG. ghp_ gho_ ghu_ ghs_ ghr_
    github_pat_ glpat- AKIA ASIA xox xapp- :AA eyJ""".split()  # noqa: SIM905

# As in a project's `.env` or ~/.aws/credentials. Code that only names a secret has spaces, brackets or a `$`.
_ASSIGNED = (
    r"(?m)(?P<before>(?:^|\\n|[|:\"])(?:export )?"
    r"(?P<name>(?:[A-Z][A-Z0-9_]{0,60})?(?:SECRET|TOKEN|PASSWORD|PASSWD|_PASS|_KEY)(?=[= ])"
    r"|aws_secret_access_key(?: (?== ))?)"
    r"=[ ]?(?:\\?[\"'])?)(?![$<{\[/~]|(?i:true|false|none|null|your|change|example|xxx))"
    r"[^\s\"'\\(]{6,}+(?=[\s\"'\\]|$)"
)
_IN_URL = r"(?P<before>://[^/\s:@]{0,100}:)(?![$<{\[]|(?i:pass(?:word)?)@)[^/\s@\"']{4,200}(?=@)"

LABELS = frozenset(_SHAPES)


def mask_shapes(text: str) -> str:
    if any(sign in text for sign in _SIGNS):
        for label, shape in _SHAPES.items():
            text = re.sub(shape, f"[secret:{label}]", text)
    return text


def mask_assigned(text: str, labels: set[str]) -> str:
    """For what tools read. The labels that are given out are added to `labels`."""

    def masked(found: re.Match[str]) -> str:
        labels.add(label := (found.groupdict().get("name") or "password").strip())
        return f"{found['before']}[secret:{label}]"

    text = re.sub(_ASSIGNED, masked, text) if "=" in text else text
    return re.sub(_IN_URL, masked, text) if "://" in text else text


def looks_secret(value: str) -> bool:
    """Whether a value from `.env` may be a password, a passphrase or a token, whatever its name."""
    if _looks_random(value):
        return True
    if re.search(r"://|^[/~.]|^[A-Za-z]:[/\\]|@[\w-]+\.\w|\d\.\d", value):  # A URL, a path, an address or a version.
        return False
    words = value.split()
    return len(words) >= 4 or (len(words) == 1 and len(value) >= 8 and bool(re.search(r"(?i)[a-z].*[\d!#$%&*]", value)))


def _looks_random(value: str) -> bool:
    """It has a long run of letters and digits that no word, path or model name has."""
    runs = re.findall(r"[A-Za-z0-9+]{12,}", re.sub(r"(?i)(?<=[0-9a-f]{4})-(?=[0-9a-f]{4})", "", value))
    return any(len(re.findall(r"\d\D|\D\d|[a-z][A-Z]", run)) >= max(3, len(run) // 5) for run in runs)
