"""Having text spoken, as MP3."""

import asyncio
from dataclasses import dataclass

import regex

from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.media.meter import MediaMeter
from tekne.features.media.prices import priced
from tekne.features.media.providers import MediaService, speech_service
from tekne.features.media.settings import SpeechSettings
from tekne.net.fetch import ask_service

SPEAK_SECONDS = 120
# Japanese comes before Chinese, whose characters it shares.
_VOICES = (
    (r"\p{Hangul}", "ko-KR-SunHiNeural"),
    (r"[\p{Hiragana}\p{Katakana}]", "ja-JP-NanamiNeural"),
    (r"\p{Han}", "zh-CN-XiaoxiaoNeural"),
)


@dataclass(frozen=True)
class Speech:
    mp3: bytes
    reworded: str = ""
    """What was spoken, where that is known not to be the text."""


async def speak(config: Config, meter: MediaMeter, text: str) -> Speech:
    service, settings = speech_service(config), config.read(SpeechSettings)
    if service.name == "edge":
        return Speech(await _edge(text, voice_for(text, settings.edge.voice)))
    meter.require_budget()
    if service.is_realtime:
        return await _realtime(service, meter, text, settings.openai.voice)
    body = {"model": service.model, "voice": settings.openai.voice, "input": text, "response_format": "mp3"}
    url = f"{service.base_url}/audio/speech"
    sound = await ask_service(service.name, "POST", url, SPEAK_SECONDS, headers=service.headers, json=body)
    if sound[:1] in (b"", b"{", b"<"):
        raise TekneError(f"{url} sent no sound.", "Ask the user to check tts.openai.base_url.")
    meter.record("tts", service, priced(service, None, len(text) / 1e6))
    return Speech(sound)


def voice_for(text: str, chosen: str) -> str:
    """The chosen voice, unless much of the text is in a script that it cannot read."""
    letters = len(regex.findall(r"\p{L}", text))
    script, voice = next((each for each in _VOICES if 10 * len(regex.findall(each[0], text)) > letters), ("", chosen))
    return chosen if not script or chosen[:3] == voice[:3] or "Multilingual" in chosen else voice


async def _realtime(service: MediaService, meter: MediaMeter, text: str, voice: str) -> Speech:
    from tekne.features.media.realtime import read_aloud

    reading = await read_aloud(service, voice, text)
    if reading.tokens or reading.samples:
        meter.record("tts", service, priced(service, reading.tokens, len(text) / 1e6))
    # It is a conversational model, which can stray from a script.
    asked, said = (regex.findall(r"[\p{L}\p{N}]", each.casefold()) for each in (text, reading.transcript))
    return Speech(await asyncio.to_thread(reading.mp3), "" if asked == said else reading.transcript)


async def _edge(text: str, voice: str) -> bytes:
    import aiohttp
    from edge_tts import Communicate
    from edge_tts.exceptions import EdgeTTSException

    try:
        async with asyncio.timeout(SPEAK_SECONDS):
            return b"".join([each.get("data", b"") async for each in Communicate(text, voice).stream()])
    except (EdgeTTSException, aiohttp.ClientError, TimeoutError, ValueError) as error:
        cause = f"Edge's speech service failed with the voice {voice} ({one_line(str(error), 200) or 'no answer'})."
        raise TekneError(cause, "Try again, or ask the user to check tts.edge.voice.") from None
