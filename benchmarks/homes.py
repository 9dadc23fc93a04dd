"""Homes for the benchmarks of search, with a scripted chat model and the embedding model of your own home."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tekne.config.home import Home
from tekne.search.settings import EmbeddingSettings
from tekne.search.weights import find_model
from tests.support.command import Tekne
from tests.support.scripted import ScriptedModel

WORDS_ALONE = "go without the embedding model"


def rows_of(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


@contextmanager
def empty_home(*, by_meaning: bool) -> Iterator[tuple[Tekne, ScriptedModel]]:
    weights = find_model(EmbeddingSettings().model, Home.locate())
    if by_meaning and not weights:
        raise SystemExit("Run `tekne memory index` first, to fetch the embedding model.")
    with tempfile.TemporaryDirectory() as name, closing(Tekne(Path(name))) as tekne, closing(ScriptedModel()) as model:
        tekne.configure(
            model={"provider": "custom", "default": "m", "base_url": model.url, "context_length": 128000},
            embeddings={"model": str(weights)} if by_meaning else {"enabled": False},
            learning={"review": False},
        )
        yield tekne, model
