"""Asking a server which models it has."""

import re
from contextlib import aclosing
from typing import Any

from tekne.models.endpoint import Endpoint
from tekne.models.failures import ModelError
from tekne.models.http import ModelConnection

Listing = dict[str, dict[str, Any]]
"""Each model's entry, by its name."""


async def list_models(endpoint: Endpoint, seconds: float = 15) -> list[str]:
    async with aclosing(ModelConnection(endpoint)) as connection:
        return list(await listing(endpoint, connection, seconds))


async def listing(endpoint: Endpoint, connection: ModelConnection, seconds: float) -> Listing:
    routes = {"messages": f"{endpoint.root}/v1/models?limit=1000", "ollama": f"{endpoint.root}/v1/models"}
    url = routes.get(endpoint.wire, f"{endpoint.base_url}/{endpoint.provider.models_route}")
    answer = await connection.fetch(url, seconds=seconds)
    entries = (answer.get("data") or answer.get("models") or []) if isinstance(answer, dict) else answer
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ModelError(f"{url} did not answer with a list of models.", "Check the URL; it usually ends in /v1.")
    return {str(entry.get("id") or entry.get("slug")).removeprefix("models/"): entry for entry in entries}


def listed_name(model: str, names: Listing) -> str:
    """The vendor's own name for it: `anthropic/claude-sonnet-4.5` at one is `claude-sonnet-4-5-20250929` at another."""
    alike = (name for name in names if _plain(name) == _plain(model))
    return model if model in names else next(alike, model)


def _plain(name: str) -> str:
    return re.sub(r"-0$|-\d{8}$", "", name.lower().rpartition("/")[2].replace(".", "-"))
