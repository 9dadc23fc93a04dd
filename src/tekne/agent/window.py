"""Keeping a conversation inside its model's window."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from msgspec import Struct

from tekne.agent.compaction import Compacted, compacted
from tekne.agent.settings import CompressionSettings
from tekne.agent.summary import OpenModel, summary
from tekne.agent.tokens import fixed_tokens, tokens_of
from tekne.contracts.events import Emit, Event, Notice
from tekne.contracts.messages import Usage
from tekne.contracts.models import ContextTooLongError, Model, Prompt, Reply, RequestRejectedError
from tekne.store.transcript import Transcript

# No tokenizer needs less than this share of the guess. A server that reports less is not counting everything.
LEAST_OF_THE_GUESS = 0.2
SMALLEST_BUDGET = 400
# A history under the first size is too long for no model, and one of the second fits any that lists no window.
LARGE_HISTORY = 2000
SAFE_HISTORY = 8000


class Window(Struct):
    transcript: Transcript
    model: Model
    open_summarizer: OpenModel
    remind: Callable[[], str]
    settings: CompressionSettings
    request_at: int = 0
    """Where the current request is in the transcript's messages."""
    _guessed: tuple[int, int] = (0, 0)

    def begin_turn(self) -> None:
        requests = (index for index, message in enumerate(self.transcript.messages) if message.role == "user")
        self.request_at, self._guessed = max(requests, default=0), (0, 0)

    def measure(self, usage: Usage) -> None:
        """Take the server's count of the request that it has just answered."""
        if tokens := usage.input_tokens + usage.cached_tokens:
            self.transcript.measured = (len(self.transcript.messages), tokens)

    async def fit(self, prompt: Prompt, emit: Emit) -> None:
        fixed = fixed_tokens(prompt.system, prompt.tools)
        budget = max(SMALLEST_BUDGET, int((self.model.info.history_tokens - fixed) * self.settings.threshold))
        if self.settings.enabled and self._used(fixed) > budget:
            await self._compact(budget // 2, emit)

    async def halve(self, emit: Emit) -> bool:
        """Whether anything was freed."""
        return await self._compact(min(tokens_of(self.transcript.messages), self.model.info.history_tokens) // 2, emit)

    async def try_smaller(self, prompt: Prompt, emit: Emit) -> Reply | None:
        """One try with a compacted history, after a refusal that may mean "too long" in words that Tekne lacks.

        The compaction is kept only if it helps, so a refusal for any other reason costs no context.
        """
        size, accepted = tokens_of(prompt.messages), self.transcript.measured[1]
        budget = min(size // 2, max(accepted // 2, SAFE_HISTORY))
        about_the_summary: list[Event] = []
        if size < LARGE_HISTORY or not (result := await self._smaller(budget, about_the_summary.append)):
            return None
        try:
            reply = await self.model.complete(replace(prompt, messages=result.messages), emit)
        except (RequestRejectedError, ContextTooLongError):
            return None
        for event in about_the_summary:
            emit(event)
        self._keep(result, emit)
        self.measure(reply.usage)
        return reply

    def _used(self, fixed: int) -> float:
        """The server's count for as many messages as it has seen, and a guess for the rest."""
        messages = self.transcript.messages
        count, guess = self._guessed
        guess += tokens_of(messages[count:])
        self._guessed = (len(messages), guess)
        count, tokens = self.transcript.measured
        return max(tokens - fixed + tokens_of(messages[count:]), guess * LEAST_OF_THE_GUESS) if count else guess

    async def _compact(self, budget: int, emit: Emit) -> bool:
        if result := await self._smaller(budget, emit):
            self._keep(result, emit)
        return bool(result)

    async def _smaller(self, budget: int, emit: Emit) -> Compacted | None:
        before = self.transcript.messages
        if len(before) == 1 and not before[0].attachments:
            return None
        result = await compacted(
            before, self.request_at, self.remind(), budget, partial(summary, self.open_summarizer, emit)
        )
        return result if tokens_of(result.messages) < tokens_of(before) else None

    def _keep(self, result: Compacted, emit: Emit) -> None:
        self.transcript.compact(result.messages)
        self.request_at, self._guessed = result.request_at, (0, 0)
        emit(Notice("Compacted the conversation to fit the model. All of it is still stored."))
