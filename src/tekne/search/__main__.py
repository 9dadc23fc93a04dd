"""Starts the embedding server: `python -m tekne.search CARD`."""

import asyncio
import os
import sys
from pathlib import Path

from tekne.config.home import Home
from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.search.settings import EmbeddingSettings
from tekne.store.daemons import alive


def main(card_path: Path) -> None:
    # NumPy's own threads would spin against a local chat model's. They are counted when it is imported.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from tekne.search.server import EmbeddingServer

    home = Home.locate()
    with alive(card_path):
        try:
            server = EmbeddingServer(Config.load(home).read(EmbeddingSettings), home)
        except TekneError as error:
            sys.exit(str(error))
        asyncio.new_event_loop().run_until_complete(server.serve(card_path))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
