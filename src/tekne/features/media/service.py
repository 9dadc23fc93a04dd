"""Hearing and speaking, for chat apps and the file tools."""

import asyncio
import re
from importlib.util import find_spec

from tekne.contracts.errors import MissingExtraError
from tekne.features.media.meter import MediaMeter
from tekne.features.media.settings import TranscriptionSettings, VoiceSettings
from tekne.features.media.speech import speak
from tekne.features.media.transcription import transcribe
from tekne.runtime.app import App
from tekne.runtime.scope import Scope

__all__ = ["TranscriptionSettings", "transcribe"]

MAX_SPOKEN_CHARACTERS = 4000


def voice_mode(app: App, address: str) -> str:
    """`off`; `on`, which speaks the replies to voice notes; or `tts`, which speaks all."""
    chosen = app.database.value("SELECT mode FROM voice_modes WHERE address = ?", address)
    return str(chosen or ("on" if app.config.read(VoiceSettings).auto_tts else "off"))


def set_voice_mode(app: App, address: str, mode: str) -> None:
    app.database.execute("REPLACE INTO voice_modes VALUES (?, ?)", address, mode)


async def spoken(scope: Scope, markdown: str) -> bytes:
    """A voice message of its prose, or nothing if it has none."""
    prose = re.sub(r"(?s)```.*?```|\(?https?://\S+|[*`#>|\[\]]", "", markdown).strip()[:MAX_SPOKEN_CHARACTERS]
    return await as_voice_message((await speak(scope.app.config, MediaMeter(scope), prose)).mp3) if prose else b""


async def as_voice_message(sound: bytes) -> bytes:
    if not find_spec("av"):
        raise MissingExtraError("A voice message", "voice")

    def convert() -> bytes:
        from tekne.features.media.audio import as_ogg_opus

        return as_ogg_opus(sound)

    return await asyncio.to_thread(convert)
