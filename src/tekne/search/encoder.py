"""Running a sentence-embedding model from its safetensors file, with NumPy alone. It knows ModernBERT and BERT."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from tekne.contracts.errors import TekneError
from tekne.search.geometry import Floats, unit

MAX_TOKENS = 256
"""What a text is about shows in its start, and the time taken grows faster than its length."""
BATCH_TOKENS = 512

_DTYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._config = _json(folder / "config.json")
        kinds = {"modernbert": self._modernbert, "bert": self._bert}
        if (kind := self._config.get("model_type")) not in kinds:
            fix = "Choose a BERT or ModernBERT model, or serve this one and set embeddings.base_url."
            raise TekneError(f"Tekne cannot run {folder}, which is of the kind `{kind}`.", fix)
        self._forward = kinds[kind]
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        pooling = folder / "1_Pooling" / "config.json"
        self._takes_first = pooling.exists() and _json(pooling).get("pooling_mode_cls_token", False)
        stored = dict(_tensors(folder / "model.safetensors"))
        # The vocabulary is most of the file, and stays on disk but for the rows that are used.
        name = next(name for name in stored if name.endswith(("tok_embeddings.weight", "word_embeddings.weight")))
        self._vocabulary = stored.pop(name)
        self._weights = {name: _floats(tensor) for name, tensor in stored.items()}

    def embed(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text."""
        tokens = [list(self._tokenizer.encode(text[: 20 * MAX_TOKENS]).ids) for text in texts]
        vectors = np.empty((len(texts), self._config["hidden_size"]), np.float32)
        order = sorted(range(len(texts)), key=lambda at: len(tokens[at]))
        while order:
            width = len(tokens[order[-1]])
            batch, order = order[-max(1, BATCH_TOKENS // width) :], order[: -max(1, BATCH_TOKENS // width)]
            ids = np.array([tokens[at] + [0] * (width - len(tokens[at])) for at in batch])
            is_token = np.arange(width) < np.array([[len(tokens[at])] for at in batch])
            states = self._forward(_floats(self._vocabulary[ids]), is_token[:, None, None, :])
            vectors[batch] = states[:, 0] if self._takes_first else (states * is_token[..., None]).sum(1)
        return unit(vectors)

    def _modernbert(self, x: Floats, is_token: NDArray[np.bool_]) -> Floats:
        config, places = self._config, np.arange(x.shape[1])
        is_near = abs(places[:, None] - places) <= config["local_attention"] // 2
        x = self._norm(x, "embeddings.norm")
        for number in range(config["num_hidden_layers"]):
            layer, is_global = f"layers.{number}", number % config["global_attn_every_n_layers"] == 0
            normed = self._norm(x, f"{layer}.attn_norm") if number else x
            queries, keys, values = map(self._heads, np.split(self._linear(normed, f"{layer}.attn.Wqkv"), 3, -1))
            theta = config["global_rope_theta" if is_global else "local_rope_theta"]
            seen = is_token if is_global else is_token & is_near
            attended = _attention(_rotated(queries, theta), _rotated(keys, theta), values, seen)
            x = x + self._linear(attended, f"{layer}.attn.Wo")
            inner, gate = np.split(self._linear(self._norm(x, f"{layer}.mlp_norm"), f"{layer}.mlp.Wi"), 2, -1)
            x = x + self._linear(_activated(inner, config["hidden_activation"]) * gate, f"{layer}.mlp.Wo")
        return self._norm(x, "final_norm")

    def _bert(self, x: Floats, is_token: NDArray[np.bool_]) -> Floats:
        weights = self._weights
        x = x + weights["embeddings.position_embeddings.weight"][: x.shape[1]]
        x = self._norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings.LayerNorm")
        for layer in (f"encoder.layer.{number}" for number in range(self._config["num_hidden_layers"])):
            queries, keys, values = (
                self._heads(self._linear(x, f"{layer}.attention.self.{part}")) for part in ("query", "key", "value")
            )
            attended = self._linear(_attention(queries, keys, values, is_token), f"{layer}.attention.output.dense")
            x = self._norm(x + attended, f"{layer}.attention.output.LayerNorm")
            inner = _activated(self._linear(x, f"{layer}.intermediate.dense"), self._config["hidden_act"])
            x = self._norm(x + self._linear(inner, f"{layer}.output.dense"), f"{layer}.output.LayerNorm")
        return x

    def _linear(self, x: Floats, name: str) -> Floats:
        flat = x.reshape(-1, x.shape[-1]) @ self._weights[f"{name}.weight"].T
        if (bias := self._weights.get(f"{name}.bias")) is not None:
            flat += bias
        return flat.reshape(*x.shape[:-1], -1)

    def _norm(self, x: Floats, name: str) -> Floats:
        x = x - x.mean(-1, keepdims=True)
        x /= np.sqrt((x * x).mean(-1, keepdims=True) + self._config.get("layer_norm_eps", 1e-5))
        scaled: Floats = x * self._weights[f"{name}.weight"] + self._weights.get(f"{name}.bias", 0)
        return scaled

    def _heads(self, x: Floats) -> Floats:
        return x.reshape(*x.shape[:2], self._config["num_attention_heads"], -1).transpose(0, 2, 1, 3)


def _attention(queries: Floats, keys: Floats, values: Floats, is_seen: NDArray[np.bool_]) -> Floats:
    scores = np.where(is_seen, queries @ keys.swapaxes(-1, -2) * queries.shape[-1] ** -0.5, np.float32(-1e4))
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    mixed: Floats = (weights @ values / weights.sum(-1, keepdims=True)).transpose(0, 2, 1, 3)
    return mixed.reshape(*mixed.shape[:2], -1)


def _rotated(x: Floats, theta: float) -> Floats:
    half = x.shape[-1] // 2
    angles = np.outer(np.arange(x.shape[-2]), theta ** (-np.arange(half) / half)).astype(np.float32)
    first, second, cos, sin = x[..., :half], x[..., half:], np.cos(angles), np.sin(angles)
    return np.concatenate([first * cos - second * sin, second * cos + first * sin], -1)


def _activated(x: Floats, name: str) -> Floats:
    """SiLU, or else GELU. Both are written with tanh, which cannot overflow."""
    inner = x / 2 if name == "silu" else 0.7978845608 * (x + 0.044715 * x * x * x)
    activated: Floats = x / 2 * (1 + np.tanh(inner))
    return activated


def _tensors(path: Path) -> Iterator[tuple[str, NDArray[Any]]]:
    """The safetensors library cannot give NumPy a bfloat16, nor leave a tensor on disk."""
    data = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if dtype := _DTYPES.get(entry.get("dtype")):
            first, last = entry["data_offsets"]
            tensor = data[start + first : start + last].view(dtype).reshape(entry["shape"])
            yield name.removeprefix("model.").removeprefix("bert."), tensor


def _floats(tensor: NDArray[Any]) -> Floats:
    """A bfloat16 is the upper half of a float32."""
    return (tensor.astype(np.uint32) << 16).view(np.float32) if tensor.dtype == np.uint16 else tensor.astype(np.float32)


def _json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes()))
