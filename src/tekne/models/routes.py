"""The models that stand beside the main one: fallbacks, and those for background tasks."""

from tekne.config.loading import Config
from tekne.models.choice import endpoint_named, find_endpoint, with_entry, with_model_entry
from tekne.models.endpoint import Endpoint, with_defaults
from tekne.models.settings import ModelEntry, RouteSettings

_HERMES_TASKS = {"review": "background_review"}
_THE_MAIN_PROVIDER = ("", "auto", "main")


def task_entry(config: Config, task: str) -> ModelEntry | None:
    """What `auxiliary.<task>` says, if it names another model."""
    tasks = config.read(RouteSettings).auxiliary
    entries = (tasks.get(name, ModelEntry()) for name in (task, _HERMES_TASKS.get(task, task)))
    return next((e for e in entries if e.model or e.base_url or e.provider.lower() not in _THE_MAIN_PROVIDER), None)


def fallback_entries(config: Config) -> list[ModelEntry]:
    routes = config.read(RouteSettings)
    listed = (*routes.fallback_providers, *routes.fallback_model)
    return list({(each.provider.lower(), each.model, each.base_url): each for each in listed if each.model}.values())


def endpoint_for(config: Config, entry: ModelEntry, provider: str = "") -> Endpoint:
    """`provider` is the conversation's, which serves an entry that names neither its own nor an address."""
    if entry.provider.lower() not in _THE_MAIN_PROVIDER:
        provider = entry.provider
    elif entry.base_url:
        provider = "custom"
    if entry.base_url:
        # Begun afresh, so that the main model's key does not follow it to another address.
        endpoint = with_model_entry(config, with_entry(config, endpoint_named(config, provider), entry))
    else:
        endpoint = with_entry(config, find_endpoint(config, entry.model, provider), entry)
    return with_defaults(config, endpoint)
