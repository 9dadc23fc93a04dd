"""`/voice`"""

from tekne.contracts.errors import TekneError
from tekne.runtime.chat import Chat
from tekne.runtime.slash import Answer, SlashCommand

_MEANINGS = {"on": "I answer voice notes by voice too.", "tts": "I speak every reply.", "off": "I answer in writing."}


async def voice(chat: Chat, rest: str) -> Answer:
    from tekne.features.media.providers import speech_service
    from tekne.features.media.service import set_voice_mode, voice_mode

    if not (address := chat.options.address):
        raise TekneError("/voice is for chat apps.", "Here, ask for text to be read aloud into a file.")
    if (mode := rest.lower()) in _MEANINGS:
        if mode != "off":
            speech_service(chat.app.current_config())
        set_voice_mode(chat.app, address, mode)
    elif mode not in ("", "status"):
        raise TekneError(f"There is no /voice {rest}.", "Say /voice on, tts or off.")
    return _MEANINGS[voice_mode(chat.app, address)]


COMMANDS = (SlashCommand("voice", "Answer voice notes, or all messages, by voice.", voice, "[on|tts|off]"),)
