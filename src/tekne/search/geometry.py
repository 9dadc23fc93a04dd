"""Comparing vectors, in a way that gives one scale for any model and any two languages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from tekne.search.protocol import Neighbour

Floats = NDArray[np.float32]

CANDIDATES = 400
CROWD = 10
_STORED = "<f2"


def cohort() -> list[list[str]]:
    """Sentences about nothing in particular, each in English, Korean, Chinese and Japanese."""
    text = resources.files("tekne.search").joinpath("cohort.txt").read_text(encoding="utf-8")
    return [line.split("\t") for line in text.splitlines()]


class Calibration:
    """Takes out of a vector what all of a model's vectors share, and what only tells its language."""

    def __init__(self, cohort_vectors: Floats) -> None:
        by_language = cohort_vectors.reshape(len(cohort()), -1, cohort_vectors.shape[-1]).mean(0)
        self._centre = by_language.mean(0)
        self._languages = np.linalg.svd(by_language - self._centre, full_matrices=False)[2][:-1]

    def apply(self, vectors: Floats) -> Floats:
        centred = vectors - self._centre
        return unit(centred - centred @ self._languages.T @ self._languages)


@dataclass(frozen=True)
class Matrix:
    ids: NDArray[np.int64]
    """Ascending."""
    vectors: Floats

    @classmethod
    def of(cls, parts: Sequence[tuple[int, float, bytes | None]], width: int) -> "Matrix":
        """From ids in order, with weights and stored vectors. The parts of one id are averaged."""
        if not parts:
            return cls(np.empty(0, np.int64), np.empty((0, width), np.float32))
        owners, weights, stored = zip(*parts, strict=True)
        ids, starts = np.unique(owners, return_index=True)
        vectors = unpacked(b"".join(each or bytes(2 * width) for each in stored), len(parts))
        if len(ids) < len(parts):
            vectors = unit(np.add.reduceat(vectors * np.array(weights, np.float32)[:, None], starts))
        return cls(ids, vectors)

    def nearest(self, query: Floats, boosts: Mapping[int, float], limit: int, crowding: float) -> list[Neighbour]:
        meaning = self.vectors @ query
        scores, boosted = meaning.copy(), sorted(boosts)
        _, ours, theirs = np.intersect1d(self.ids, np.array(boosted, np.int64), True, True)
        scores[ours] += np.array([boosts[each] for each in boosted], np.float32)[theirs]
        best = np.argsort(-scores)[: max(limit, CANDIDATES)]
        penalties = np.zeros_like(scores)
        if crowding and len(best) > CROWD:
            # Local scaling, as in CSLS: fifty notes of one pattern must not keep out the only one of its kind.
            alike = self.vectors[best] @ self.vectors[best].T
            penalties[best] = crowding * np.sort(alike)[:, -CROWD - 1 : -1].mean(1)
            best = best[np.argsort(penalties[best] - scores[best])]
        return list(map(Neighbour, *(each[best[:limit]].tolist() for each in (self.ids, meaning, penalties))))


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def packed(vectors: Floats) -> bytes:
    return vectors.astype(_STORED).tobytes()


def unpacked(data: bytes, count: int) -> Floats:
    return np.frombuffer(data, _STORED).reshape(count, -1).astype(np.float32)
