"""Trying again when a model fails, and then trying the next."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Sequence

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, Event, Notice, ReasoningDelta, Retracted, TextDelta
from tekne.contracts.models import Model, ModelInfo, Prompt, Reply
from tekne.models.failures import BadRequestError, ModelError, TransientError
from tekne.models.settings import CallSettings

LONGEST_WAIT_SECONDS = 120
STAY_ON_FALLBACK_SECONDS = 300

OpenModel = Callable[[], Awaitable[Model]]


class RetryingModel:
    def __init__(self, model: Model, fallbacks: Sequence[OpenModel], settings: CallSettings) -> None:
        self._opened = {0: model}
        self._fallbacks = fallbacks
        self._settings = settings
        self._current = 0
        self._fell_back_at = 0.0

    @property
    def info(self) -> ModelInfo:
        return self._opened[self._current].info

    async def complete(self, prompt: Prompt, emit: Emit) -> Reply:
        if time.monotonic() - self._fell_back_at > STAY_ON_FALLBACK_SECONDS:
            self._current = 0
        rejection: BadRequestError | None = None
        while True:
            try:
                return await self._with_retries(self._opened[self._current], prompt, emit)
            except ModelError as error:
                rejection = rejection or (error if isinstance(error, BadRequestError) else None)
                if not await self._fall_back(emit):
                    self._current = 0
                    # The caller may be able to change a rejected request, which a dead fallback must not hide.
                    raise rejection or error from None
                emit(Notice(f"{error.cause} Continuing with {self.info.name}, from {self.info.provider}.", "warning"))

    async def aclose(self) -> None:
        for model in self._opened.values():
            await model.aclose()

    async def _with_retries(self, model: Model, prompt: Prompt, emit: Emit) -> Reply:
        retries, has_streamed = 0, False

        def pass_on(event: Event) -> None:
            nonlocal has_streamed
            has_streamed |= isinstance(event, TextDelta | ReasoningDelta)
            emit(event)

        while True:
            try:
                return await model.complete(prompt, pass_on)
            except TekneError as error:
                if has_streamed:
                    emit(Retracted())
                if not isinstance(error, TransientError) or retries == self._settings.api_max_retries:
                    raise
                backoff = min(60, self._settings.api_retry_seconds * 2**retries) * random.uniform(1, 1.25)
                wait = backoff if error.wait is None else error.wait
                if wait > LONGEST_WAIT_SECONDS:
                    raise ModelError(f"{error.cause} It asks for a wait of {wait:,.0f} s.", error.fix) from None
                emit(Notice(f"{error.cause} Trying again in {wait:.0f} s."))
            await asyncio.sleep(wait)
            retries, has_streamed = retries + 1, False

    async def _fall_back(self, emit: Emit) -> bool:
        for place in range(self._current + 1, len(self._fallbacks) + 1):
            try:
                self._opened[place] = self._opened.get(place) or await self._fallbacks[place - 1]()
            except TekneError as error:
                emit(Notice(f"Fallback {place} cannot be used. {error}", "warning"))
            else:
                self._current, self._fell_back_at = place, time.monotonic()
                return True
        return False
