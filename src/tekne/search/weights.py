"""Finding the embedding model on disk, or fetching it from Hugging Face."""

import re
from pathlib import Path

from tekne.config.files import user_path
from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.net.hugging_face import WeightsDownload, files_of, plan

# The weights come last, so that a folder which has them is whole.
_FILES = ("config.json", "tokenizer.json", "1_Pooling/config.json", "model.safetensors")
_OTHERWISE = "Name a model in safetensors form, or serve this one and set embeddings.base_url."


def find_model(name: str, home: Home) -> Path | None:
    """Its folder, or None if it has yet to be downloaded."""
    path = home.path / user_path(name)
    if path.exists():
        folder = path if path.is_dir() else path.parent
        if not (folder / _FILES[-1]).exists() or path.suffix in (".gguf", ".onnx"):
            raise TekneError(f"embeddings.model is {path}, which is no {_FILES[-1]} and has none.", _OTHERWISE)
        return folder
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        cause = f"embeddings.model is `{name}`, which is neither a path nor a Hugging Face name."
        raise TekneError(cause, "Correct it. For a model of Ollama's, set embeddings.base_url too.")
    return folder if ((folder := home.models / name) / _FILES[-1]).exists() else None


def plan_download(name: str, home: Home) -> WeightsDownload:
    if _FILES[-1] not in (offered := files_of(name)):
        raise TekneError(f"{name} has no {_FILES[-1]}.", _OTHERWISE)
    return plan(name, [file for file in _FILES if file in offered], home.models)
