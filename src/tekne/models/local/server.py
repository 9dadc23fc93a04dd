"""The process that holds the embedded model. It stays until nobody has used it for a while.

Run as `python -m tekne.models.local.server WEIGHTS CONTEXT_LENGTH CARD SAVED_PROMPTS`.
"""

import os
import secrets
import sys
import time
from pathlib import Path

import httpx2

from tekne.store.daemons import IDLE_SECONDS, Card, alive

PROMPT_CACHE_MIB = 512  # llama.cpp's default is 8 GiB, which is all that the machine may have.


def serve(weights: Path, context_length: int, card_path: Path, saved_prompts: Path) -> None:
    import xllamacpp

    key = secrets.token_urlsafe(24)
    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.n_ctx, params.n_parallel, params.cache_ram_mib = context_length, 1, PROMPT_CACHE_MIB
    params.ui = False
    saved_prompts.mkdir(parents=True, exist_ok=True)
    params.slot_save_path = f"{saved_prompts}{os.sep}"
    with alive(card_path):
        server = xllamacpp.Server(params)
        card = Card(server.listening_address, key, os.getpid())
        card.post(card_path)
        while _is_wanted(card, card_path):
            time.sleep(0.5)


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
