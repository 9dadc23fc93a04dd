"""The `local` provider: starts the shared server when it is not running, then speaks to it like any other."""

import hashlib
import importlib.util
import subprocess
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

from tekne.config.home import Home
from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.contracts.events import Emit, Notice, Status
from tekne.contracts.models import NoToolSupportError, Prompt, Reply
from tekne.models.capabilities import parameters_of
from tekne.models.client import Client
from tekne.models.endpoint import Endpoint
from tekne.models.http import ModelConnection
from tekne.models.local.prefix_cache import cache_name, read_fixed_part
from tekne.models.local.weights import find_weights
from tekne.store.daemons import Card, Launch, running_server
from tekne.store.locks import holding


def require_runtime() -> None:
    if not importlib.util.find_spec("xllamacpp"):
        raise MissingExtraError("The embedded model", "local")


def installed_weights(endpoint: Endpoint, home: Home) -> Path:
    require_runtime()
    if weights := find_weights(endpoint.model, home.models):
        return weights
    fix = f"Run: tekne setup --provider local --model {endpoint.model}"
    raise TekneError(f"{endpoint.model} has not been downloaded.", fix)


class LocalModel:
    def __init__(self, endpoint: Endpoint, home: Home, launch: Launch) -> None:
        self._weights = installed_weights(endpoint, home)
        self._endpoint = replace(endpoint, parameters=parameters_of(self._weights))
        self.info = self._endpoint.info
        self._launch = launch
        self._cache = home.cache
        self._saved_prompts = home.cache / "prompts"
        self._log = home.logs / "local-model.log"
        identity = hashlib.sha256(f"{self._weights} {self.info.context_length}".encode()).hexdigest()[:16]
        self._card_path = home.locks / f"model-{identity}.json"
        self._card: Card | None = None
        self._wire: Client | None = None

    async def complete(self, prompt: Prompt, emit: Emit) -> Reply:
        card = await self._running_server(emit)
        if not self._wire or card != self._card:
            await self.aclose()
            self._card = card
            served = replace(self._endpoint, base_url=f"{card.url}/v1", api_key=card.key)
            self._wire = await Client.open(served, self._cache)
        # Only the loaded model tells whether its template has tools.
        if prompt.tools and self._wire.info.tool_mode == "schema":
            raise NoToolSupportError(f"{self._weights.name} has no tool calls of its own.")
        if prompt.fixed_messages:
            await self._read_fixed_part(self._wire, card, prompt, emit)
        emit(Status("reading"))
        return await self._wire.complete(prompt, emit)

    async def aclose(self) -> None:
        if self._wire:
            await self._wire.aclose()

    async def _read_fixed_part(self, wire: Client, card: Card, prompt: Prompt, emit: Emit) -> None:
        """Once for each run of the server, whichever process comes first."""
        file = self._saved_prompts / cache_name(self._weights, self.info.context_length, prompt)
        record = self._card_path.with_suffix(".read")
        async with holding(self._card_path.with_suffix(".reading")):
            if not record.exists() or record.read_text() != f"{card.pid} {file.name}":
                async with aclosing(ModelConnection(wire.endpoint)) as server:
                    await read_fixed_part(wire, server, card.url, file, prompt, emit)
                record.write_text(f"{card.pid} {file.name}")

    async def _running_server(self, emit: Emit) -> Card:
        def start() -> subprocess.Popen[bytes]:
            emit(Notice(f"Loading {self._weights.name}…"))
            emit(Status("loading"))
            self._card_path.with_suffix(".read").unlink(missing_ok=True)
            arguments = (self._weights, self.info.context_length, self._card_path, self._saved_prompts)
            return self._launch(["tekne.models.local.server", *map(str, arguments)], self._log)

        if card := await running_server(self._card_path, start):
            return card
        raise TekneError(
            f"llama.cpp could not load {self._weights}.",
            f"Check that it is a whole GGUF file and fits in memory; the reason is in {self._log}.",
        )
