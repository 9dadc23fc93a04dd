"""`/rollback`, and the part of `/undo` that concerns files."""

import re
import shutil
import time
from collections.abc import Iterable

from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted, cut_middle, fenced, one_line
from tekne.features.checkpoints.entries import same
from tekne.features.checkpoints.extension import CheckpointExtension
from tekne.features.checkpoints.history import Changes, CheckpointHistory, is_folder
from tekne.features.checkpoints.settings import CheckpointSettings
from tekne.features.checkpoints.store import Checkpoint
from tekne.runtime.chat import Chat
from tekne.runtime.slash import Answer, SlashCommand

MAX_DIFF_BYTES = 20_000
_HOW = "`/rollback diff N` shows what has changed since one, and `/rollback N [FILE]` goes back to it."


async def rollback(chat: Chat, rest: str) -> Answer:
    if rest.lower() == "clear":
        if (folder := chat.app.home.path / "checkpoints").exists():
            shutil.rmtree(folder)
        chat.scope.workspace.shell.recorder = None
        return "Erased every folder's checkpoints, with their copies of your files."
    asked = re.fullmatch(r"(?is)(?:list)?|(?P<diff>diff\b)?\s*(?P<number>\d{1,4})?(?:\s+(?P<path>.+))?", rest)
    if not asked:
        raise TekneError(f"`{one_line(rest, 40)}` is not a checkpoint's number.", _HOW)
    extension = chat.extension(CheckpointExtension)
    history = await extension.history()
    if not (stored := await history.checkpoints()):
        turn_on = "" if extension.is_on else " They are turned off, by `checkpoints.enabled`."
        return f"There are no checkpoints {f'of {at}' if (at := history.site.folder) else 'here'}.{turn_on}"
    if not (asked["diff"] or asked["number"]):
        lines = (
            f"{number}. {time.strftime('%b %d %H:%M', time.localtime(each.id / 1e9))}, before {_label(chat, each)}: "
            + _summary(chat, history, changes, changes, 100)
            for number, (each, changes) in enumerate(stored.items(), 1)
        )
        return "\n".join([*lines, "", _HOW])

    number, path = int(asked["number"] or 1), (asked["path"] or "").strip("\"'")
    if not 1 <= number <= len(stored):
        raise TekneError(f"There is no checkpoint {number}.", f"/rollback lists the {len(stored)} that there are.")
    changes = history.merged(list(stored.values())[:number], path)
    if asked["diff"]:
        return await _diff(chat, history, changes) or f"{path or 'Nothing'} has {'not ' * bool(path)}changed since."
    label = _label(chat, list(stored)[number - 1])
    nothing = f"That checkpoint holds nothing to restore{f' for {path}' if path else ''}."
    return await _restore(chat, history, changes, f" as before {label}") or nothing


async def diff(chat: Chat, rest: str) -> Answer:
    extension = chat.extension(CheckpointExtension)
    if not extension.is_on:
        raise TekneError("/diff goes by checkpoints, which are off.", "Run `tekne config unset checkpoints.enabled`.")
    history, path = await extension.history(), rest.strip("\"'")
    stored = await history.checkpoints()
    changes = history.merged([own for each, own in stored.items() if each.session_id == chat.transcript.id], path)
    shown = await _diff(chat, history, changes) or f"This conversation has left {path or 'the files'} unchanged."
    if len(stored) >= chat.app.config.read(CheckpointSettings).max_snapshots:
        shown += f"\n\nThat goes by the folder's last {len(stored)} checkpoints. Earlier ones are not kept."
    return shown


async def _diff(chat: Chat, history: CheckpointHistory, changes: Changes) -> str:
    text = cut_middle(chat.app.secrets.mask(await history.diff(changes, MAX_DIFF_BYTES)), MAX_DIFF_BYTES)
    return fenced(text, "diff") if text else ""


async def after_undo(chat: Chat) -> str:
    try:
        history, changes, _ = await _of_undone_turns(chat)
    except TekneError as error:
        return f" What it did to files is not known. {error}"
    summary = changes and _summary(chat, history, changes, changes, 300)
    return f" That changed {summary}. `/undo files` puts them back." if changes else ""


async def undo_files(chat: Chat, rest: str) -> Answer:
    history, changes, changed_since = await _of_undone_turns(chat)
    lines = [await _restore(chat, history, changes, "")] if changes else []
    if changed_since:
        left = _summary(chat, history, changed_since, changed_since, 300)
        lines.append(f"Left as they are, since they were changed again later: {left}. `/rollback` can restore those.")
    if not any(lines):
        raise TekneError("No request that was just taken back has files to put back.", "Say /undo first, or /rollback.")
    return "\n".join(filter(None, lines))


async def _of_undone_turns(chat: Chat) -> tuple[CheckpointHistory, Changes, Changes]:
    """What they changed: the files that are still as they left them, and those that someone has changed since."""

    extension = chat.extension(CheckpointExtension)
    history, last_live = await extension.history(), chat.transcript.last_request_id
    undone = [
        changes
        for each, changes in (await history.checkpoints()).items()
        if each.session_id == chat.transcript.id and each.request_id > last_live
    ]
    merged = history.merged(undone)
    untouched: Changes = {}
    changed_since: Changes = {}
    for key, now in (await history.now(merged)).items():
        if not same(now, merged[key].before):
            is_untouched = any(key in changes and same(now, changes[key].after) for changes in undone)
            (untouched if is_untouched else changed_since)[key] = merged[key]
    return history, untouched, changed_since


async def _restore(chat: Chat, history: CheckpointHistory, changes: Changes, when: str) -> str:
    outcome, lines = await history.restore(changes), []
    if outcome.restored:
        summary = _summary(chat, history, outcome.restored, changes, 300)
        chat.extension(CheckpointExtension).rolled_back = summary
        lines.append(f"Put back{when}: {summary}. `/rollback 1` undoes this.")
    if outcome.set_aside:
        names = _names(chat, history, outcome.set_aside, 300)
        lines.append(f"What was in the way and had no copy is now in {names}.")
    for reason in dict.fromkeys(outcome.left.values()):
        names = _names(chat, history, (key for key, why in outcome.left.items() if why == reason), 300)
        lines.append(f"Not put back ({reason}): {names}.")
    return "\n".join(lines)


def _label(chat: Chat, checkpoint: Checkpoint) -> str:
    stored = next(chat.app.sessions.messages(checkpoint.session_id, checkpoint.request_id, checkpoint.request_id), None)
    text = stored.message.content[:500] if stored else ""
    # In a group, other people would read what was asked in private.
    if chat.options.in_group and checkpoint.session_id != chat.transcript.id:
        return checkpoint.label if checkpoint.label == "a rollback" else "a request elsewhere"
    return checkpoint.label or (f"“{one_line(text, 60)}”" if text else "a request that is gone")


def _summary(chat: Chat, history: CheckpointHistory, keys: Iterable[bytes], changes: Changes, most: int) -> str:

    files = [key for key in keys if not is_folder(changes[key])]
    shown = files or list(keys)
    return f"{counted(len(shown), 'file' if files else 'folder')} ({_names(chat, history, shown, most)})"


def _names(chat: Chat, history: CheckpointHistory, keys: Iterable[bytes], most: int) -> str:
    return one_line(chat.app.secrets.mask(", ".join(map(history.name, sorted(keys)[:100]))), most)


COMMANDS = (
    SlashCommand("diff", "Show what this conversation has changed in files.", diff, "[FILE]"),
    SlashCommand("undo files", "Put back the files of the requests that were just taken back.", undo_files),
    SlashCommand(
        "rollback", "List checkpoints, show a diff, restore one, or erase them.", rollback, "[diff|clear] [N] [FILE]"
    ),
)
