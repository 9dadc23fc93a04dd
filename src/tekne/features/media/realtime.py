"""Speech from OpenAI's Realtime API, which takes text over a WebSocket and answers in raw samples."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import lameenc
import msgspec
from msgspec import Struct

from tekne.config.files import prompt_text
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.media.prices import MediaTokens
from tekne.features.media.providers import MediaService
from tekne.net.fetch import MAX_BYTES, decoded
from tekne.net.http import is_loopback
from tekne.net.policy import web_address

SAMPLE_RATE = 24_000
READ_SECONDS = 300
# The Realtime API lacks these voices of the Speech API.
_REPLACED_VOICES = {"fable": "cedar", "onyx": "cedar", "nova": "marin"}
_FIX = "Try again, or ask the user to check the key, tts.openai.model and tts.openai.voice."


class _Error(Struct):
    message: str | None = None
    code: str | None = None


class _Status(Struct):
    reason: str | None = None
    error: _Error | None = None


class _Response(Struct):
    status: str = ""
    status_details: _Status | None = None
    usage: MediaTokens | None = None


class _Event(Struct):
    type: str
    delta: str = ""
    error: _Error | None = None
    response: _Response | None = None


@dataclass
class Reading:
    samples: bytearray = field(default_factory=bytearray)
    """16-bit, in one channel."""
    transcript: str = ""
    tokens: MediaTokens | None = None
    failure: str = "the connection closed early"
    """Empty once the whole text has been read. A reading that failed may still have been charged for."""

    def mp3(self) -> bytes:
        if self.failure or not self.samples:
            raise TekneError(f"OpenAI did not read the text ({one_line(self.failure or 'no sound', 300)}).", _FIX)
        encoder = lameenc.Encoder()
        encoder.set_channels(1)
        encoder.set_in_sample_rate(SAMPLE_RATE)
        encoder.set_bit_rate(64)
        return bytes(encoder.encode(bytes(self.samples)) + encoder.flush())


async def read_aloud(service: MediaService, voice: str, text: str) -> Reading:
    url, reading = web_address(f"{service.base_url}/realtime"), Reading()
    try:
        async with (
            asyncio.timeout(READ_SECONDS),
            # A proxy cannot reach this machine's loopback.
            aiohttp.ClientSession(trust_env=not is_loopback(str(url))) as http,
            http.ws_connect(str(url), params={"model": service.model}, headers=service.headers) as socket,
        ):
            await socket.send_json(_request(_REPLACED_VOICES.get(voice, voice), text))
            async for frame in socket:
                if frame.type is aiohttp.WSMsgType.TEXT and _take(decoded(service.name, frame.data, _Event), reading):
                    break
    except aiohttp.WSServerHandshakeError as error:
        raise TekneError(f"{service.name} answered HTTP {error.status}.", _FIX) from None
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        reading.failure = str(error) or "no answer in time"
    return reading


def _request(voice: str, text: str) -> dict[str, Any]:
    response = {
        "conversation": "none",
        "instructions": prompt_text("tekne.features.media", "read_aloud"),
        "input": [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}],
        "output_modalities": ["audio"],
        "audio": {"output": {"voice": voice, "format": {"type": "audio/pcm", "rate": SAMPLE_RATE}}},
    }
    return {"type": "response.create", "response": response}


def _take(event: _Event, reading: Reading) -> bool:
    """Returns whether the reading has ended."""
    match event:
        case _Event("response.output_audio.delta"):
            reading.samples += msgspec.convert(event.delta, bytes)
            if len(reading.samples) > MAX_BYTES:
                raise ValueError(f"the sound is over {MAX_BYTES:,} bytes")
        case _Event("response.output_audio_transcript.delta"):
            reading.transcript += event.delta
        case _Event("error", error=_Error() as error):
            reading.failure = error.message or error.code or "an error"
        case _Event("response.done", response=_Response() as response):
            details = response.status_details or _Status()
            error = details.error or _Error()
            why = error.message or error.code or details.reason or response.status
            reading.tokens, reading.failure = response.usage, "" if response.status == "completed" else why
    return event.type in ("error", "response.done")
