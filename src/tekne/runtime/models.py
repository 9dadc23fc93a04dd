"""Opening a model, with its retries, its fallbacks and its calls counted."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tekne.agent.call_repair import ToolCallRepairModel
from tekne.contracts.messages import Usage
from tekne.contracts.models import Model
from tekne.models.choice import choose_endpoint, endpoint_for, fallback_entries, task_entry
from tekne.models.client import Client
from tekne.models.endpoint import Endpoint, for_session
from tekne.models.image_fallback import ImageFallbackModel
from tekne.models.metered import MeteredModel
from tekne.models.providers import LOCAL
from tekne.models.retrying import RetryingModel
from tekne.models.settings import CallSettings, ModelEntry, UsageSettings, effort_named
from tekne.runtime.app import App
from tekne.runtime.options import Options


async def open_model(
    app: App,
    options: Options,
    session_id: str,
    purpose: str = "chat",
    on_usage: Callable[[Usage], None] = lambda _: None,
) -> Model:
    """`purpose` is "chat" or a background task, which `auxiliary` may give a model of its own."""
    config, calls = app.config, app.config.read(CallSettings)

    def cap() -> float:
        return app.current_config().read(UsageSettings).daily_cost_cap_usd

    async def metered(endpoint: Endpoint) -> Model:
        effort = options.reasoning_effort or endpoint.reasoning_effort
        if not task:
            effort = effort or calls.reasoning_effort
        model = await connect(app, replace(for_session(endpoint, session_id), reasoning_effort=effort_named(effort)))
        counted = MeteredModel(model, app.ledger, session_id, purpose, cap, on_usage)
        if isinstance(model, Client):
            model.on_broken_off = counted.record_broken_off
        return counted

    async def fallback(entry: ModelEntry) -> Model:
        return await metered(endpoint_for(config, entry, options.provider))

    if task := task_entry(config, purpose):
        endpoint = endpoint_for(config, task, options.provider)
    else:
        endpoint = choose_endpoint(config, options.model, options.provider)
    fallbacks = [partial(fallback, entry) for entry in fallback_entries(config)]
    model = ToolCallRepairModel(RetryingModel(await metered(endpoint), fallbacks, calls))
    return ImageFallbackModel(model, needs_images=purpose == "vision")


async def connect(app: App, endpoint: Endpoint) -> Model:
    if endpoint.provider is LOCAL:
        from tekne.models.local.client import LocalModel

        return LocalModel(endpoint, app.home, app.launch)
    return await Client.open(endpoint, app.home.cache)
