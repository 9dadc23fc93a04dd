"""Ranking tools by how well they fit a few words, and naming them briefly."""

from collections.abc import Sequence
from typing import Any

from tekne.contracts.tools import Tool, ToolSpec
from tekne.search.ranking import scores
from tekne.store.terms import terms


def ranked_tools(tools: Sequence[Tool], query: str, min_terms: int = 1) -> list[Tool]:
    """Those that share `min_terms` with the query, best first."""
    names = [f"{each.spec.name} {each.toolset}" for each in tools]
    found = scores(query, [each.spec.description for each in tools], names, min_terms=min_terms)

    def rank(at: int) -> tuple[bool, float, int]:
        # Of two that fit alike, the name with fewer other words is the plainer tool.
        return tools[at].spec.name == query.strip(), round(found[at], 6), -len(set(terms(names[at])))

    return [tools[at] for at in sorted(range(len(tools)), key=rank, reverse=True) if found[at]]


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
