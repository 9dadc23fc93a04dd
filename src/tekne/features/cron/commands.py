"""`/cron`"""

from tekne.features.cron.cron_tool import describe, jobs_of
from tekne.runtime.chat import Chat
from tekne.runtime.slash import Answer, SlashCommand


async def cron(chat: Chat, rest: str) -> Answer:

    lines = [describe(chat.scope, job) for job in jobs_of(chat.scope)]
    return "\n".join(lines) or "There are no jobs. Ask for one, as in “every day at nine, send me the weather”."


COMMANDS = (SlashCommand("cron", "List your scheduled jobs.", cron),)
