"""Keeping the embedded model's reading of the fixed prompt on disk, so that it outlasts an unload.

Only that part is saved. No word of a conversation is in these files.
"""

import contextlib
import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, Status, ignore
from tekne.contracts.messages import Message
from tekne.contracts.models import Model, Prompt
from tekne.models.capabilities import at
from tekne.models.http import ModelConnection

MAX_FILES = 3
SAVE_SECONDS = 60
WORTH_SAVING_TOKENS = 64


def cache_name(weights: Path, window: int, prompt: Prompt) -> str:
    status, fixed = weights.stat(), prompt.messages[: prompt.fixed_messages]
    identity = repr((str(weights), status.st_size, status.st_mtime_ns, window, prompt.system, list(fixed)))
    return f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.bin"


async def read_fixed_part(
    model: Model, server: ModelConnection, root: str, file: Path, prompt: Prompt, emit: Emit
) -> None:
    """Restore it, have the model read whatever is missing, and save it if that was much.

    Some chat templates begin with today's date, so a saved file may be of no use by tomorrow.
    """

    async def slot(action: str) -> Any:
        # The worst that comes of a failure is that the prompt is read again.
        with contextlib.suppress(TekneError):
            return await server.fetch(f"{root}/slots/0?action={action}", {"filename": file.name}, SAVE_SECONDS)

    emit(Status("reading"))
    if file.exists():
        await slot("restore")
    fixed = [*prompt.messages[: prompt.fixed_messages], Message("user", ".")]
    reply = await model.complete(replace(prompt, messages=fixed, max_tokens=1), ignore)
    if reply.usage.input_tokens >= WORTH_SAVING_TOKENS:
        # Any other length means that another request got in between, and its words must not stay on disk.
        saved, read = at(await slot("save"), "n_saved"), reply.usage.input_tokens + reply.usage.cached_tokens
        if saved not in (read, read + 1):
            file.unlink(missing_ok=True)
        for old in sorted(file.parent.glob("*.bin"), key=lambda each: each.stat().st_mtime)[:-MAX_FILES]:
            old.unlink(missing_ok=True)
