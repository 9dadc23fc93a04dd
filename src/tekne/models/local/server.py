"""The process that holds the embedded model. It stays until nobody has used it for a while.

Run as `python -m tekne.models.local.server WEIGHTS CONTEXT_LENGTH CARD SAVED_PROMPTS`.
"""

import os
import secrets
import sys
import time
from pathlib import Path

import httpx2
import msgspec
from filelock import FileLock

from tekne.config.files import replace_file

IDLE_SECONDS = 600
PROMPT_CACHE_MIB = 512  # llama.cpp's default is 8 GiB, which is all that the machine may have.


class Card(msgspec.Struct, frozen=True):
    """How to reach the server. Clients touch this file to keep it alive; deleting the file stops it."""

    url: str
    key: str
    pid: int


def serve(weights: Path, context_length: int, card_path: Path, saved_prompts: Path) -> None:
    import xllamacpp

    # Loopback is open to other users and to web pages, so the server wants a key.
    key = secrets.token_urlsafe(24)
    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.n_ctx, params.n_parallel, params.cache_ram_mib = context_length, 1, PROMPT_CACHE_MIB
    params.ui = False
    saved_prompts.mkdir(parents=True, exist_ok=True)
    params.slot_save_path = f"{saved_prompts}{os.sep}"
    with FileLock(card_path.with_suffix(".alive")):
        server = xllamacpp.Server(params)
        card = Card(server.listening_address, key, os.getpid())
        replace_file(card_path, msgspec.json.encode(card), private=True)
        while _is_wanted(card, card_path):
            time.sleep(0.5)
        card_path.unlink(missing_ok=True)
        # Leaving at once frees the lock and the memory together, and skips llama.cpp's slow teardown.
        os._exit(0)


def _is_wanted(card: Card, card_path: Path) -> bool:
    try:
        if time.time() - card_path.stat().st_mtime < IDLE_SECONDS:
            return True
        slots = httpx2.get(f"{card.url}/slots", headers={"Authorization": f"Bearer {card.key}"}, trust_env=False)
        return any(slot["is_processing"] for slot in slots.json())
    except FileNotFoundError:
        return False
    except httpx2.TimeoutException:
        return True


if __name__ == "__main__":
    serve(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]), Path(sys.argv[4]))
