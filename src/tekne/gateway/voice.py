"""Voice notes: hearing one, and answering with one."""

from collections.abc import Callable
from pathlib import PurePath

from tekne.config.media import AUDIO_SUFFIXES
from tekne.features.media.service import TranscriptionSettings, as_voice_message, spoken, transcribe, voice_mode
from tekne.gateway.payloads import VOICE_FILE, File, Incoming
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.shared_files import receive

AS_VOICE = "[[audio_as_voice]]"


def is_voice_note(app: App, message: Incoming) -> bool:
    """A recording that comes with words is a file that the words are about."""
    is_alone = len(message.files) == 1 and not message.text
    return is_alone and _is_audio(message.files[0]) and app.config.read(TranscriptionSettings).enabled


async def hear(chat: Chat, message: Incoming, tell: Callable[[str], object]) -> tuple[str, str]:
    """Its words, and what to echo."""
    app = chat.app
    text = await transcribe(chat.scope, receive(app, message.files[0].name, message.files[0].data), tell)
    return text, f"🎤 {text}" * app.config.read(TranscriptionSettings).echo_transcripts


async def voiced(chat: Chat, asked: Incoming, reply: str, files: tuple[File, ...]) -> tuple[File, ...]:
    """The reply's files, with a voice message if the model or the chat's setting wants one."""
    if AS_VOICE in reply and any(map(_is_audio, files)):
        return tuple([File(VOICE_FILE, await as_voice_message(f.data)) if _is_audio(f) else f for f in files])
    mode = voice_mode(chat.app, str(asked.address))
    is_wanted = mode == "tts" or (mode == "on" and is_voice_note(chat.app, asked))
    if is_wanted and chat.scope.rights.has("tts") and (sound := await spoken(chat.scope, chat.app.secrets.mask(reply))):
        return (File(VOICE_FILE, sound), *files)
    return files


def _is_audio(file: File) -> bool:
    return PurePath(file.name).suffix.lower() in AUDIO_SUFFIXES
