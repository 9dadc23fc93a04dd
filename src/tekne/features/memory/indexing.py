"""Getting search by meaning ready: its model, its index, and whether it works."""

from collections.abc import Callable

from tekne.contracts.errors import Check, TekneError
from tekne.net.hugging_face import WeightsDownload
from tekne.runtime.app import App
from tekne.search.protocol import Query
from tekne.search.weights import plan_download

MISSED = "Search goes by words alone, so it misses notes, skills and conversations in other words or another language."


def needed_download(app: App) -> WeightsDownload | None:
    if not (settings := app.search.settings).enabled:
        raise TekneError("Search by meaning is turned off.", "Run `tekne config unset embeddings.enabled`.")
    return None if app.search.has_model() else plan_download(settings.model, app.home)


async def index_all(app: App, progress: Callable[[int], None]) -> None:
    """`progress` is told how many texts still wait."""
    await app.search.catch_up(app.features.collect("service", "collections", app))
    patience = 0
    while waiting := (await app.search.ask(Query("", patience=patience))).waiting:
        progress(waiting)
        patience = 2
    progress(0)


async def health(app: App) -> Check:
    search = app.search
    if not search.settings.enabled:
        return Check("search", "ok", "by words alone, as embeddings.enabled is off")
    try:
        if not search.has_model():
            return Check("search", "warning", MISSED, "Run `tekne memory index` to fetch the embedding model.")
        await search.ask(Query("Is it ready?", ("none",), patience=0))
        waiting = (await search.ask(Query("", patience=0))).waiting
    except TekneError as error:
        return Check("search", "warning", f"{MISSED} {error.cause}", error.fix)
    return Check("search", "ok", f"by meaning, with {search.settings.model}; {waiting:,} texts wait to be indexed")
