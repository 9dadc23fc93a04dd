"""Turning texts into vectors, with a model on this machine or with a service."""

from collections.abc import Callable, Sequence
from functools import partial

import httpx2
import msgspec
import numpy as np

from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.search.encoder import Encoder
from tekne.search.geometry import Floats, unit
from tekne.search.settings import EmbeddingSettings
from tekne.search.weights import find_model

Embed = Callable[[Sequence[str]], Floats]

TIMEOUT_SECONDS = 60


class _Embedding(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Embeddings(msgspec.Struct):
    data: list[_Embedding]


def open_embedder(settings: EmbeddingSettings, home: Home) -> Embed:
    if settings.base_url:
        headers = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
        return partial(_served, httpx2.Client(headers=headers, timeout=TIMEOUT_SECONDS), settings)
    if not (folder := find_model(settings.model, home)):
        raise TekneError(f"{settings.model} has not been downloaded.", "Run `tekne memory index`.")
    try:
        encoder = Encoder(folder)
        encoder.embed(["A first text shows whether all the weights are there."])
    except (OSError, ValueError, LookupError, StopIteration) as error:
        fix = "Delete the folder and run `tekne memory index`, or change embeddings.model."
        raise TekneError(f"{folder} holds no whole embedding model ({error!r}).", fix) from None
    return encoder.embed


def _served(client: httpx2.Client, settings: EmbeddingSettings, texts: Sequence[str]) -> Floats:
    url, body = f"{settings.base_url.rstrip('/')}/embeddings", {"model": settings.model, "input": list(texts)}
    try:
        response = client.post(url, json=body)
        if response.is_error:
            raise ValueError(f"HTTP {response.status_code}, {response.text}")
        found = sorted(msgspec.json.decode(response.content, type=_Embeddings).data, key=lambda each: each.index)
        return unit(np.array([each.embedding for each, _ in zip(found, texts, strict=True)], np.float32))
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, msgspec.DecodeError) as error:
        cause = f"{url} gave no embeddings: {one_line(str(error), 200)}"
        raise TekneError(cause, "Check embeddings.base_url, model and api_key.") from None
