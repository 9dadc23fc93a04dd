"""`/rollback`"""

import asyncio
import re
import time

from tekne.app.chat import Chat
from tekne.app.features.checkpoints import Checkpointing
from tekne.commands.command import Answer, Command
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted, cut_middle, one_line

MAX_DIFF_BYTES = 20_000
_HOW = "`/rollback diff N` shows what has changed since one, and `/rollback N [FILE]` goes back to it."


async def rollback(chat: Chat, rest: str) -> Answer:
    asked = re.fullmatch(r"(?is)(?:list)?|(?P<diff>diff\b)?\s*(?P<number>\d{1,4})?(?:\s+(?P<path>.+))?", rest)
    if not asked:
        raise TekneError(f"`{one_line(rest, 40)}` is not a checkpoint's number.", _HOW)
    faculty = chat.faculty(Checkpointing)
    checkpoints = faculty.checkpoints()
    if not (earlier := await asyncio.to_thread(checkpoints.earlier)):
        turn_on = "" if faculty.is_on else " Start with `--checkpoints`, or set `checkpoints.enabled`, to take them."
        return f"No checkpoint differs from {checkpoints.folder} as it is now.{turn_on}"
    if not (asked["diff"] or asked["number"]):
        lines = (
            f"{number}. {time.strftime('%b %d %H:%M', time.localtime(each.time))}, before {each.label}: {since} since"
            for number, (each, since) in enumerate(earlier, 1)
        )
        return "\n".join([*lines, "", _HOW])

    number, path = int(asked["number"] or 1), (asked["path"] or "").strip("\"'")
    if not 1 <= number <= len(earlier):
        raise TekneError(f"There is no checkpoint {number}.", f"/rollback lists the {len(earlier)} that there are.")
    chosen, mask = earlier[number - 1][0], chat.app.secrets.mask
    if asked["diff"]:
        diff = cut_middle(mask(await asyncio.to_thread(checkpoints.diff, chosen, path)), MAX_DIFF_BYTES)
        return f"````diff\n{diff}\n````" if diff else f"{path} has not changed since then."
    if not (changed := await asyncio.to_thread(checkpoints.restore, chosen, path)):
        return f"That checkpoint holds nothing to restore{f' for {path}' if path else ''}."
    faculty.rolled_back = names = one_line(mask(", ".join(changed)), 300)
    return f"Put {counted(len(changed), 'file')} back as before {chosen.label}: {names}. `/rollback 1` undoes this."


COMMANDS = (Command("rollback", "List checkpoints, show a diff, or restore one.", rollback, "[diff] [N] [FILE]"),)
