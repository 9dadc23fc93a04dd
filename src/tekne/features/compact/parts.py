"""Splitting "do this, do that, then tell me" into its parts. A small model does each well, and all at once badly."""

import re

MAX_SPLIT_CHARACTERS = 400

_LOOKING = "check|count|find|list|look|open|read|search|show|tell"
_DOING = "add|append|change|copy|create|delete|drop|join|make|merge|move|put|remove|rename|replace|save|set|sort|write"
_SEAM = rf"(?:[,;.] (?:and then |and |then )?| (?:and then|then) )(?=(?i:{_LOOKING}|{_DOING}) )"
# With any of these, a later part may limit or precede an earlier one, or be text to write.
_KEPT_WHOLE = r"(?i)\b(?:first|before|but|unless|except|if|only|without|not|never|instead|says?)\b|n['’]t\b|[\n\"“`]| '"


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
