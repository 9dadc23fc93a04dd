"""Speech as text: by a local Whisper model, or by a service with OpenAI's API."""

import asyncio
import logging
import re
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from subprocess import DEVNULL, PIPE

from msgspec import Struct

from tekne.config.files import user_path
from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.features.media.meter import MediaMeter
from tekne.features.media.prices import MediaTokens, priced
from tekne.features.media.providers import MediaService, transcription_service
from tekne.features.media.settings import TranscriptionSettings
from tekne.net.fetch import ask_service, decoded
from tekne.net.hugging_face import WeightsDownload
from tekne.runtime.app import App, per_app
from tekne.runtime.scope import Scope

REPOSITORY = "ggerganov/whisper.cpp"
MAX_UPLOAD_BYTES = 25_000_000
SERVICE_SECONDS = 300

log = logging.getLogger(__name__)


class _Transcript(Struct):
    text: str
    usage: MediaTokens | None = None
    duration: float | None = None


async def transcribe(scope: Scope, path: Path, tell: Callable[[str], object]) -> str:
    """Raises if there are no words in it. `tell` is given the news of a download."""
    app, config = scope.app, scope.app.current_config()
    settings = config.read(TranscriptionSettings)
    if not settings.enabled:
        raise TekneError("Transcription is turned off.", "stt.enabled turns it on.")
    if settings.provider.strip().lower() == "local":
        async with _one_at_a_time(app):
            text = await _locally(await _model(app, settings.local.model, tell), path, settings.local.language)
    else:
        text = await _by_service(transcription_service(config), MediaMeter(scope), path)
    if not text.strip():
        raise TekneError("I heard no words in that recording.")
    return text.strip()


async def _by_service(service: MediaService, meter: MediaMeter, path: Path) -> str:
    meter.require_budget()
    if path.stat().st_size > MAX_UPLOAD_BYTES:
        raise TekneError(f"The service takes up to {MAX_UPLOAD_BYTES // 1_000_000} MB.", "Send it in parts.")
    # OpenAI goes by the name, and knows Opus only as `.ogg`.
    name = "audio" + {".opus": ".ogg", ".oga": ".ogg"}.get(path.suffix.lower(), path.suffix.lower())
    # Groq reports no usage, and the length only in this format, which OpenAI's newer models refuse.
    fields = {"model": service.model, "response_format": "verbose_json" if service.name == "groq" else "json"}
    form = {"data": fields, "files": {"file": (name, path.read_bytes())}}
    url = f"{service.base_url}/audio/transcriptions"
    body = await ask_service(service.name, "POST", url, SERVICE_SECONDS, headers=service.headers, **form)
    heard = decoded(service.name, body, _Transcript)
    used = heard.usage or (MediaTokens(seconds=heard.duration) if heard.duration else None)
    minutes = used.seconds / 60 if used and used.seconds else None
    meter.record("stt", service, priced(service, used, minutes))
    return heard.text


async def _model(app: App, name: str, tell: Callable[[str], object]) -> Path:
    if not (find_spec("pywhispercpp") and find_spec("av")):
        raise MissingExtraError("Transcription", "voice")
    if (own := app.home.path / user_path(name)).is_file():
        return own
    if not re.fullmatch(r"(tiny|base|small|medium|large)[\w.-]*", name):
        raise TekneError(f"stt.local.model is `{name}`.", "Give a size such as `small`, or a whisper.cpp model file.")
    download = WeightsDownload(REPOSITORY, [f"ggml-{name}.bin"], 0, app.home.models / REPOSITORY)
    if not (path := download.folder / download.files[0]).exists():
        tell(f"Downloading the speech model {name}, this once.")
        await asyncio.to_thread(download.fetch)
    return path


async def _locally(model: Path, path: Path, language: str) -> str:
    command = ["-P", "-m", "tekne.features.media.whisper", str(model), str(path), language]
    process = await asyncio.create_subprocess_exec(sys.executable, *command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
    try:
        output, diagnostics = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode == 3:
        raise TekneError(output.decode())
    if process.returncode:
        log.error("Whisper exited with %s: %s", process.returncode, diagnostics[-2000:].decode(errors="replace"))
        raise TekneError("Transcription failed.", f"Check the model {model}. `tekne logs` has the details.")
    return output.decode()


@per_app
def _one_at_a_time(app: App) -> asyncio.Lock:
    return asyncio.Lock()
