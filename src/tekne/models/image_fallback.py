"""Sending images at a size that vendors take, and going on without those that a model still refuses.

An image stays in the history, so one that is refused would otherwise fail every later request.
"""

import asyncio
import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from msgspec.structs import replace as amended

from tekne.contracts.events import Emit, Notice
from tekne.contracts.messages import Image, Message
from tekne.contracts.models import ModelWrapper, Prompt, Reply
from tekne.models.failures import BadRequestError

LEFT_OUT = "[An image was left out here, because you cannot be sent it. Do not guess what it shows.]"
# On a reply: the digests of the images that it was made without, by the model that refused them.
_REFUSED = "refused_images"


@dataclass
class ImageFallbackModel(ModelWrapper):
    needs_images: bool = False
    """The request is only about its images, so a refusal is its result."""
    _digests: dict[Image, str] = field(default_factory=dict, init=False)
    _fitted: dict[str, Image] = field(default_factory=dict, init=False)
    _has_said: bool = field(default=False, init=False)

    async def complete(self, prompt: Prompt, emit: Emit) -> Reply:
        if not any(message.images for message in prompt.messages):
            return await self.model.complete(prompt, emit)
        await self._fit(prompt.messages)
        known = {
            digest for each in prompt.messages for digest in each.provider_data.get(_REFUSED, {}).get(self._name, ())
        }
        try:
            return await self.model.complete(self._without(known, prompt), emit)
        except BadRequestError as error:
            if self.needs_images:
                raise
            refusal = error
        for suspects in self._suspects(prompt.messages, known):
            try:
                reply = await self.model.complete(self._without(known | suspects, prompt), emit)
            except BadRequestError:
                continue
            self._tell(refusal, prompt.messages[-1], emit)
            data = reply.message.provider_data | {_REFUSED: {self._name: sorted(suspects)}}
            return replace(reply, message=amended(reply.message, provider_data=data))
        raise refusal

    @property
    def _name(self) -> str:
        return f"{self.info.provider}/{self.info.name}"

    async def _fit(self, messages: Sequence[Message]) -> None:
        from tekne.models.images import fitted

        images = [image for message in messages for image in message.images]
        self._digests = {each: self._digests.get(each) or hashlib.sha256(each.data).hexdigest()[:16] for each in images}
        self._fitted = {
            digest: self._fitted.get(digest) or await asyncio.to_thread(fitted, image)
            for image, digest in self._digests.items()
        }

    def _suspects(self, messages: Sequence[Message], known: set[str]) -> Iterator[set[str]]:
        """First the images that no reply has followed yet, and then all."""
        answered = max((index for index, message in enumerate(messages) if message.role == "assistant"), default=0)
        new = {self._digests[image] for message in messages[answered:] for image in message.images} - known
        every = set(self._digests.values()) - known
        yield from filter(None, [new] if new == every else [new, every])

    def _without(self, refused: Collection[str], prompt: Prompt) -> Prompt:
        def sendable(message: Message) -> Message:
            digests = [self._digests[image] for image in message.images]
            kept = tuple(self._fitted[digest] for digest in digests if digest not in refused)
            text = message.content if len(kept) == len(digests) else f"{message.content}\n\n{LEFT_OUT}".lstrip()
            return amended(message, content=text, images=kept)

        return replace(prompt, messages=[sendable(each) if each.images else each for each in prompt.messages])

    def _tell(self, refusal: BadRequestError, last: Message, emit: Emit) -> None:
        """Once for all that tools return, and once for each message of the user's."""
        if last.role == "user" or not self._has_said:
            self._has_said = True
            emit(Notice(f"{self.info.name} refused an image, so it goes on without it. {refusal.cause}", "warning"))
