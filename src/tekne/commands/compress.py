"""`/compress`"""

from tekne.app.chat import Chat
from tekne.commands.command import Answer, SlashCommand


async def compress(chat: Chat, rest: str) -> Answer:
    before, after = await chat.conversation.compress(chat.emit)
    if after == before:
        return "There is too little here to compact."
    return f"The history went from about {before:,} tokens to {after:,}."


COMMANDS = (
    SlashCommand("compress", "Summarise the earlier conversation, to make room.", compress, aliases=("compact",)),
)
