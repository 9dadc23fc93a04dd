"""The settings in config.yaml for images and speech."""

from typing import Annotated

from msgspec import Meta, Struct

from tekne.config.loading import Settings
from tekne.contracts.tools import about

Dollars = Annotated[float, Meta(ge=0)]


class ImageSettings(Settings, frozen=True):
    section = "image_gen"

    provider: Annotated[str, about("`fal` or `openai`; else the first that has a key.")] = ""
    model: Annotated[str, about("Instead of the provider's default.")] = ""
    base_url: Annotated[str, about("Another server with that provider's API, by default OpenAI's.")] = ""
    api_key: Annotated[str, about("The key for `base_url`.")] = ""
    price: Annotated[Dollars | None, about("USD for one image, where Tekne does not know the price.")] = None


class EdgeVoice(Struct, frozen=True):
    voice: Annotated[str, about("It gives way to a Korean, Chinese or Japanese one for such text.")] = (
        "en-US-AriaNeural"
    )


class OpenAIVoice(Struct, frozen=True):
    model: Annotated[str, about("Unset: `gpt-realtime-2.1-mini` at OpenAI, `gpt-4o-mini-tts` at `base_url`.")] = ""
    voice: Annotated[str, about("One of its voices.")] = "alloy"
    base_url: Annotated[str, about("Another server with OpenAI's speech API.")] = ""
    api_key: Annotated[str, about("The key for `base_url`.")] = ""
    price: Annotated[Dollars | None, about("USD per million characters, where Tekne does not know the price.")] = None


class SpeechSettings(Settings, frozen=True):
    section = "tts"

    provider: Annotated[str, about("`edge`, which needs no key, or `openai`.")] = "edge"
    edge: EdgeVoice = EdgeVoice()
    openai: OpenAIVoice = OpenAIVoice()


class LocalWhisper(Struct, frozen=True):
    model: Annotated[str, about("A size, from `tiny` to `large-v3`, or a whisper.cpp model file.")] = "base"
    language: Annotated[str, about("Such as `ko`. Unset, it is detected.")] = ""


class HostedWhisper(Struct, frozen=True):
    model: Annotated[str, about("Instead of the provider's default.")] = ""
    base_url: Annotated[str, about("Another server with OpenAI's transcription API; also STT_OPENAI_BASE_URL.")] = ""
    api_key: Annotated[str, about("The key for `base_url`.")] = ""
    price: Annotated[Dollars | None, about("USD for a minute, where Tekne does not know the price.")] = None


class TranscriptionSettings(Settings, frozen=True):
    section = "stt"

    enabled: Annotated[bool, about("Transcribe voice notes, and sound in `read_file`.")] = True
    echo_transcripts: Annotated[bool, about("Show in the chat what was heard.")] = True
    provider: Annotated[str, about("`local`, `openai` or `groq`.")] = "local"
    local: LocalWhisper = LocalWhisper()
    openai: HostedWhisper = HostedWhisper()


class VoiceSettings(Settings, frozen=True):
    section = "voice"

    auto_tts: Annotated[bool, about("Answer voice notes by voice, until a chat says otherwise with `/voice`.")] = False
