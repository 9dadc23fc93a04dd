"""Choosing the services that make images and speech."""

from dataclasses import dataclass, field, replace
from importlib.util import find_spec

from tekne.config.loading import VARIABLE, Config
from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.features.media.settings import ImageSettings, OpenAIVoice, SpeechSettings, TranscriptionSettings

# Each provider's key variable and URL.
_HOSTED = {
    "fal": ("FAL_KEY", "https://fal.run"),
    "groq": ("GROQ_API_KEY", "https://api.groq.com/openai/v1"),
    "openai": ("OPENAI_API_KEY", "https://api.openai.com/v1"),
}
_IMAGE_MODELS = {"fal": "fal-ai/flux-2/klein/9b", "openai": "gpt-image-2.6-flare"}
_SPEECH_MODEL, _REALTIME_MODEL = "gpt-4o-mini-tts", "gpt-realtime-2.1-mini"
# OpenAI shuts these down on 2027-01-06. Other servers with its Speech API still go by their names.
_RETIRED_SPEECH_MODELS = ("tts-1", _SPEECH_MODEL)


@dataclass(frozen=True)
class MediaService:
    name: str
    base_url: str = ""
    key: str = field(default="", repr=False)
    model: str = ""
    price: float | None = None
    """The user's own figure."""

    @property
    def is_vendors(self) -> bool:
        return self.name in _HOSTED and self.base_url == _HOSTED[self.name][1]

    @property
    def is_realtime(self) -> bool:
        return self.model.startswith("gpt-realtime")

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"{'Key' if self.name == 'fal' else 'Bearer'} {self.key}"} if self.key else {}


def image_service(config: Config) -> MediaService:
    """Raises what is lacking."""
    settings = config.read(ImageSettings)
    with_key = (name for name in _IMAGE_MODELS if _key(config, name))
    name = settings.provider.strip().lower() or ("openai" if settings.base_url else next(with_key, ""))
    if not name:
        fix = "Set FAL_KEY or OPENAI_API_KEY with `tekne config set`, or image_gen.base_url for a server of your own."
        raise TekneError("Making images needs a key.", fix)
    if name not in _IMAGE_MODELS:
        raise TekneError(f"Tekne cannot make images with {name}.", "Set image_gen.provider to fal or openai.")
    service = _service(config, name, settings.base_url, settings.api_key)
    return replace(service, model=settings.model or _IMAGE_MODELS[name], price=settings.price)


def speech_service(config: Config) -> MediaService:
    """Raises what is lacking."""
    settings = config.read(SpeechSettings)
    name = settings.provider.strip().lower()
    if name == "openai":
        return _openai_speech(config, settings.openai)
    if name != "edge":
        raise TekneError(f"Tekne cannot speak with {name}.", "Set tts.provider to edge or openai.")
    if not find_spec("edge_tts"):
        raise MissingExtraError("Speech", "speech")
    return MediaService(name)


def transcription_service(config: Config) -> MediaService:
    settings = config.read(TranscriptionSettings)
    if (name := settings.provider.strip().lower()) == "groq":
        url = config.variable("GROQ_BASE_URL")
        service = _service(config, name, url, config.variable("GROQ_API_KEY"))
        return replace(
            service, model=config.variable("STT_GROQ_MODEL") or "whisper-large-v3-turbo", price=settings.openai.price
        )
    if name != "openai":
        raise TekneError(f"Tekne cannot transcribe with {name}.", "Set stt.provider to local, openai or groq.")
    own = settings.openai
    url, key = (
        own.base_url or config.variable("STT_OPENAI_BASE_URL"),
        own.api_key or config.variable("VOICE_TOOLS_OPENAI_KEY"),
    )
    return replace(_service(config, name, url, key), model=own.model or "whisper-1", price=own.price)


def _openai_speech(config: Config, settings: OpenAIVoice) -> MediaService:
    service = _service(config, "openai", settings.base_url, settings.api_key)
    model = settings.model or _SPEECH_MODEL
    is_retired = service.is_vendors and model.startswith(_RETIRED_SPEECH_MODELS)
    service = replace(service, model=_REALTIME_MODEL if is_retired else model, price=settings.price)
    if service.is_realtime and not (find_spec("aiohttp") and find_spec("lameenc")):
        raise MissingExtraError("Speech from OpenAI", "speech")
    return service


def _service(config: Config, name: str, base_url: str, key: str) -> MediaService:
    """The provider's own key goes to the provider's own URL alone."""
    variable, own_url = _HOSTED[name]
    if unset := VARIABLE.search(f"{base_url} {key}"):
        raise TekneError(f"config.yaml uses {unset[0]}, which is not set.", f"Add it to {config.home.dotenv}.")
    base_url, key = base_url.strip().rstrip("/") or own_url, key.strip()
    if base_url == own_url and not (key := key or _key(config, name)):
        raise TekneError(f"{name} needs its own key, as {variable}.", f"Run: tekne config set {variable} VALUE")
    return MediaService(name, base_url, key)


def _key(config: Config, name: str) -> str:
    # Beside another URL, OPENAI_API_KEY is some other vendor's key.
    if name == "openai" and config.variable("OPENAI_BASE_URL").rstrip("/") not in ("", _HOSTED[name][1]):
        return ""
    return config.variable(_HOSTED[name][0]).strip()
