"""One model at one endpoint, in whichever wire format it speaks."""

import importlib
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import cast

from tekne.contracts.events import Emit, Notice
from tekne.contracts.messages import Usage
from tekne.contracts.models import ModelInfo, Prompt, Reply
from tekne.models.discovery import discovered, loaded_window
from tekne.models.effort import after_refusal, documented_efforts, nearest
from tekne.models.endpoint import COMPACT_REPLY_TOKENS, Endpoint
from tekne.models.failures import BadRequestError, WindowError
from tekne.models.http import ModelConnection
from tekne.models.prices import priced
from tekne.models.signatures import Signatures, unsigned
from tekne.models.wires.common import EncodedHistory, Wire, sent_back

_ABOUT_SIGNATURES = r"(?i)signature|encrypted.content|thinking.{0,40}block"


class Client:
    def __init__(self, endpoint: Endpoint, connection: ModelConnection) -> None:
        efforts = endpoint.efforts or documented_efforts(endpoint)
        effort = nearest("none" if endpoint.acts_at_once else endpoint.reasoning_effort, efforts)
        self.endpoint = replace(endpoint, efforts=efforts, reasoning_effort=effort)
        self.on_broken_off: Callable[[Usage], None] | None = None
        """Told what a reply had used when it failed or was interrupted."""
        self._connection = connection
        self._wire = cast(Wire, importlib.import_module(f"tekne.models.wires.{endpoint.wire}"))
        self._history = EncodedHistory(lambda messages: self._wire.history(messages, endpoint))
        self._signatures = Signatures(endpoint)
        self._last_cached = 0

    @classmethod
    async def open(cls, endpoint: Endpoint, cache: Path) -> "Client":
        """Asks the server for what the settings leave open. One that does not say is no failure."""
        connection = ModelConnection(endpoint)
        return cls(await discovered(endpoint, connection, cache), connection)

    @property
    def info(self) -> ModelInfo:
        return self.endpoint.info

    async def complete(self, prompt: Prompt, emit: Emit) -> Reply:
        # Some servers would drop the image silently, and the model would then make up what it shows.
        if self.endpoint.lacks_vision and any(message.images for message in prompt.messages):
            raise BadRequestError(f"{self.endpoint.model} takes no images.", "Choose a model with vision.")
        prompt = replace(prompt, messages=self._signatures.valid(prompt))
        restarted = False
        try:
            reply = await self._stream(prompt, self.endpoint, emit)
        except BadRequestError as error:
            is_signed = any(sent_back(message, self.endpoint) for message in prompt.messages)
            if restarted := is_signed and bool(re.search(_ABOUT_SIGNATURES, error.body)):
                bare = replace(prompt, messages=[*map(unsigned, prompt.messages)])
                reply = await self._stream(bare, self.endpoint, emit)
            else:
                reply = await self._with_another_effort(prompt, error, emit)
        if self.endpoint.is_unloaded:
            window = await loaded_window(self.endpoint, self._connection) or self.endpoint.context_length
            self.endpoint = replace(self.endpoint, context_length=window, is_unloaded=False)
        return self._signatures.stamped(reply, restarted=restarted)

    async def aclose(self) -> None:
        await self._connection.aclose()

    async def _with_another_effort(self, prompt: Prompt, error: BadRequestError, emit: Emit) -> Reply:
        refused = self.endpoint.reasoning_effort
        if (effort := after_refusal(refused, error.body)) is None:
            raise error
        endpoint = replace(self.endpoint, reasoning_effort=effort)
        reply = await self._stream(prompt, endpoint, emit)
        self.endpoint = endpoint
        emit(Notice(f"{endpoint.model} refused the reasoning effort {refused}, so it runs at {effort or 'its own'}."))
        return reply

    async def _stream(self, prompt: Prompt, endpoint: Endpoint, emit: Emit) -> Reply:
        usual_limit = endpoint.max_tokens or COMPACT_REPLY_TOKENS * endpoint.acts_at_once
        endpoint = replace(endpoint, max_tokens=prompt.max_tokens or usual_limit)
        url, body = self._wire.request(prompt, self._history.of(prompt.messages), endpoint)
        draft = self._wire.reader(endpoint, emit)
        try:
            await self._connection.stream(url, body | endpoint.extra_body, draft.read)
            reply = draft.reply()
        except BaseException as error:
            if isinstance(error, WindowError) and 0 < error.window < endpoint.window:
                self.endpoint = replace(self.endpoint, context_length=error.window)
            if self.on_broken_off and (partial := draft.broken_off(prompt, self._last_cached)):
                self.on_broken_off(priced(partial, endpoint).usage)
            raise
        self._last_cached = reply.usage.cached_tokens
        return priced(reply, endpoint)
