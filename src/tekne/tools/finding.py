"""Ranking tools by how well they fit a few words, and naming them briefly."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from tekne.contracts.tools import Tool, ToolSpec
from tekne.store.terms import terms

NAME_WEIGHT = 3
MAX_QUERY_CHARACTERS = 2000


def ranked(tools: Sequence[Tool], query: str, min_terms: int = 1) -> list[Tool]:
    """Those that share `least_terms` with the query, best first. Rare terms and terms of the name count most."""
    wanted = set(terms(query[:MAX_QUERY_CHARACTERS]))
    names = [set(terms(f"{each.spec.name} {each.toolset}")) for each in tools]
    shared = [wanted & (name | set(terms(each.spec.description))) for each, name in zip(tools, names, strict=True)]
    holders = Counter(term for found in shared for term in found)
    scored = []
    for each, name, found in zip(tools, names, shared, strict=True):
        if len(found) >= min_terms:
            score = sum(
                math.log(1 + len(tools) / holders[term]) * (NAME_WEIGHT if term in name else 1) for term in found
            )
            # Of two that fit alike, the name with fewer other words is the plainer tool.
            scored.append(((each.spec.name == query.strip(), round(score, 6), -len(name)), each))
    return [each for _, each in sorted(scored, key=lambda pair: pair[0], reverse=True)]


def signature(spec: ToolSpec) -> str:
    """As in `read(path: string, lines?: integer)`. It holds names alone, so no outsider's sentence gets in."""
    required = spec.parameters.get("required", ())
    parameters = (
        f"{name[:40]}{'' if name in required else '?'}: {_type_of(schema)}"
        for name, schema in spec.parameters.get("properties", {}).items()
        if name.replace("-", "_").isidentifier()
    )
    return f"{spec.name}({', '.join(parameters)})"


def _type_of(schema: Any) -> str:
    kind = schema.get("type") if isinstance(schema, dict) else None
    return str(kind) if kind in ("string", "number", "integer", "boolean", "array", "object") else "any"
