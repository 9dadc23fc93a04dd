"""What `tekne doctor` checks: the home, the model and the shell here, and the rest in each feature."""

import sys
from contextlib import aclosing
from pathlib import Path

from tekne.contracts.errors import Check, TekneError
from tekne.contracts.events import ignore
from tekne.contracts.messages import Message
from tekne.contracts.models import Prompt
from tekne.contracts.text import counted, did_you_mean
from tekne.models.choice import choose_endpoint, endpoint_for, fallback_entries, task_entry
from tekne.models.client import Client
from tekne.models.endpoint import Endpoint
from tekne.models.providers import LOCAL
from tekne.models.settings import RouteSettings
from tekne.runtime.app import App
from tekne.runtime.backends import backend_name, open_shell
from tekne.runtime.models import connect
from tekne.runtime.options import Options
from tekne.runtime.schema import effective, known_keys, unknown_keys


async def run_checks(app: App) -> list[Check]:
    own = {"config": _home, "model": _model, "shell": _shell}
    found: list[Check] = []
    for name, check in (own | app.features.providing("service", "health_checks")).items():
        try:
            found += await check(app)
        except TekneError as error:
            # A broken config.yaml fails every feature alike, and once is enough to say so.
            if all(each.detail != error.cause for each in found):
                found.append(Check.failed(name, error))
    return found


async def connection_check(app: App, endpoint: Endpoint) -> Check:
    """A real request, since many servers list their models to any key."""
    try:
        async with aclosing(await connect(app, endpoint)) as model:
            if endpoint.provider is LOCAL:
                return Check("connection", "ok", "the model file and llama.cpp are in place")
            await model.complete(Prompt("Answer in one word.", [Message("user", "Ready?")]), ignore)
    except TekneError as error:
        return Check.failed("connection", error)
    return Check("connection", "ok", "the model answered")


async def _model(app: App) -> list[Check]:
    endpoint = choose_endpoint(app.config)
    if endpoint.provider is not LOCAL:
        async with aclosing(await Client.open(endpoint, app.home.cache)) as client:
            endpoint = client.endpoint
    values = {
        "provider": endpoint.provider.id,
        "model": endpoint.model,
        "base_url": endpoint.base_url,
        "api_key": endpoint.api_key and "set",
        "api_mode": endpoint.wire,
        "context_length": f"{endpoint.window:,}",
        "tool_mode": endpoint.tool_mode,
    }
    settings = [
        Check(name, "ok", f"{value}, from {endpoint.origins.get(name, 'the default')}")
        for name, value in values.items()
        if value
    ]
    return [*settings, await connection_check(app, endpoint), *_other_models(app)]


def _other_models(app: App) -> list[Check]:
    entries = {f"fallback {place}": entry for place, entry in enumerate(fallback_entries(app.config), 1)}
    for task in app.config.read(RouteSettings).auxiliary:
        if entry := task_entry(app.config, task):
            entries[f"auxiliary.{task}"] = entry
    found = []
    for name, entry in entries.items():
        try:
            found.append(Check(name, "ok", endpoint_for(app.config, entry).name))
        except TekneError as error:
            found.append(Check(name, "warning", error.cause, error.fix))
    return found


async def _home(app: App) -> list[Check]:
    home = app.home
    effective(app.config)
    found = [Check("config", "ok", str(home.config) if home.config.exists() else f"no config.yaml in {home.path}")]
    if unknown := unknown_keys(app.config):
        fix = f"{did_you_mean(unknown[0], known_keys())}They are kept in the file."
        found.append(Check("config", "warning", f"Tekne does not read these keys: {', '.join(unknown)}.", fix))
    if (
        sys.platform != "win32"
        and home.dotenv.exists()
        and home.dotenv.stat().st_mode & home.path.stat().st_mode & 0o044
    ):
        found.append(Check("config", "warning", "Other users can read .env.", f"Run: chmod 600 {home.dotenv}"))
    if (verdict := app.database.value("PRAGMA quick_check")) != "ok":
        return [*found, Check("database", "failed", f"{home.database}: {verdict}", "Restore it from a backup.")]
    sessions = counted(app.sessions.count("all"), "session")
    return [*found, Check("database", "ok", f"{sessions} in {home.database}")]


async def _shell(app: App) -> list[Check]:
    shell = open_shell(app, Options(), backend_name(app), Path.cwd())
    async with aclosing(shell.backend) as backend:
        if backend.place:
            await backend.sh(":")
    return [Check("shell", "ok", f"{shell.dialect.name}, {backend.place or f'at {shell.dialect.arguments[0]}'}")]
