"""The settings in config.yaml that govern search by meaning."""

import hashlib
from typing import Annotated

from tekne.config.loading import Settings
from tekne.contracts.tools import about


class EmbeddingSettings(Settings, frozen=True):
    section = "embeddings"

    enabled: Annotated[bool, about("Search by meaning as well as by words, once the model is there.")] = True
    model: Annotated[str, about("A Hugging Face name, a local folder or file, or a model of `base_url`.")] = (
        "ibm-granite/granite-embedding-97m-multilingual-r2"
    )
    base_url: Annotated[str, about("An OpenAI-style service to use instead, such as `http://localhost:11434/v1`.")] = ""
    api_key: Annotated[str, about("Its key, best written as `${NAME}` with the value in `.env`.")] = ""

    @property
    def identity(self) -> str:
        """Vectors can be compared only if this is the same."""
        return hashlib.sha256(f"{self.base_url} {self.model}".encode()).hexdigest()[:16]
