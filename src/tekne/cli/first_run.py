"""Choosing a model: finding what is at hand, asking, checking that it answers, and saving the choice."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click

from tekne.config.editing import set_variable, update_config
from tekne.console.io import confirm, has_terminal, say
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted
from tekne.models.catalog import list_models
from tekne.models.endpoint import Endpoint, with_defaults
from tekne.models.local.client import require_runtime
from tekne.models.local.weights import DEFAULT_MODEL, find_weights, plan_download
from tekne.models.logins import Login
from tekne.models.oauth import flow_for
from tekne.models.providers import CUSTOM, LOCAL, PROVIDERS, Provider
from tekne.runtime.app import App
from tekne.runtime.doctor import connection_check

PROBE_SECONDS = 2
MAX_CHOICES = 20
_TYPED = "your input"


@dataclass(frozen=True)
class _Offer:
    provider: Provider
    label: str
    is_at_hand: bool = False


def set_up(app: App, wanted: Endpoint | None = None, *, yes: bool = False) -> None:
    """`wanted` holds whatever flags gave. The rest is asked for, or with `yes` takes the first thing found."""
    asking = has_terminal() and not yes
    if wanted is None:
        wanted = Endpoint(_choose_provider(app, asking, yes))
    if wanted.provider is LOCAL:
        endpoint = wanted = _embedded(app, wanted, asking, yes or bool(wanted.model and not asking))
    else:
        wanted = _ask_access(app, wanted) if asking and not wanted.model else wanted
        endpoint = with_defaults(app.config, wanted)
        endpoint = replace(endpoint, model=endpoint.model or choose_model(endpoint, asking))
    if asking and (check := asyncio.run(connection_check(app, endpoint))).status != "ok":
        say(f"{check.detail} {check.fix}")
        confirm("Save these settings anyway?", yes)
    _save(app, replace(wanted, model=endpoint.model))
    say(f"Saved in {app.home.config}: {endpoint.model}, from {endpoint.provider.id}.")
    if app.config.dotenv.get("MODEL_NAME"):
        say(f"Warning: MODEL_NAME in {app.home.dotenv} comes first. Remove it there to use this choice.")


def log_in(app: App, provider: Provider) -> None:
    def show(address: str, code: str) -> None:
        say(f"Open {address}\nand enter the code {code}. Waiting…")

    async def run() -> None:
        await Login(app.config, provider.id).keep(await flow_for(app.config, provider.id).log_in(show))

    asyncio.run(run())
    say(f"Logged in to {provider.id}.")


def pick(question: str, choices: Sequence[str]) -> int:
    say("\n".join([f"\n{question}", *(f"  {number}. {choice}" for number, choice in enumerate(choices, 1))]))
    number: int = click.prompt("Number", type=click.IntRange(1, len(choices)), default=1, err=True)
    return number - 1


def _choose_provider(app: App, asking: bool, yes: bool) -> Provider:
    async def survey() -> list[_Offer | None]:
        return await asyncio.gather(*(_offer(app, provider) for provider in PROVIDERS))

    offers = sorted(filter(None, asyncio.run(survey())), key=lambda o: (not o.is_at_hand, o.provider is not LOCAL))
    if asking:
        return offers[pick("Which model should Tekne use?", [offer.label for offer in offers])].provider
    if not offers[0].is_at_hand and not yes:
        fix = "Pass --provider and --model (see --help), or --yes to download the embedded model."
        raise TekneError("No API key or running model server was found.", fix)
    return offers[0].provider


async def _offer(app: App, provider: Provider) -> _Offer | None:
    if provider.self_hosted:
        try:
            models = await list_models(with_defaults(app.config, Endpoint(provider)), PROBE_SECONDS)
        except TekneError:
            return None
        return _Offer(provider, f"{provider.title}, running with {counted(len(models), 'model')}", bool(models))
    if found := next(filter(app.config.variable, provider.key_variables), None):
        return _Offer(provider, f"{provider.title}, with the key in {found}", is_at_hand=True)
    if provider.has_login:
        is_logged_in = Login(app.config, provider.id).saved() is not None
        return _Offer(provider, f"{provider.title}: {'logged in' if is_logged_in else 'log in'}", is_logged_in)
    how = {LOCAL: "download it and run it here, with no key", CUSTOM: "type its URL"}.get(provider, "paste a key")
    return _Offer(provider, f"{provider.title}: {how}")


def _ask_access(app: App, wanted: Endpoint) -> Endpoint:
    provider = wanted.provider
    if provider is CUSTOM and not wanted.base_url:
        wanted = replace(wanted, base_url=click.prompt("URL, such as http://localhost:8080/v1", err=True).strip())
    if wanted.api_key or provider.self_hosted or any(map(app.config.variable, provider.key_variables)):
        return wanted
    if provider.has_login:
        if not Login(app.config, provider.id).saved():
            log_in(app, provider)
        return wanted
    label, default = ("API key, or Enter for none", "") if provider is CUSTOM else ("API key", None)
    key = click.prompt(f"{label} (not shown)", default=default, show_default=False, hide_input=True, err=True)
    return replace(wanted, api_key=key.strip())


def choose_model(endpoint: Endpoint, asking: bool) -> str:
    try:
        models = [name for name in asyncio.run(list_models(endpoint)) if "embed" not in name.lower()]
    except TekneError as error:
        if not asking:
            raise
        say(str(error))
        models = []
    if not asking:
        # A hosted vendor's list is long and in no order, and the choice costs money.
        if models and (len(models) == 1 or not endpoint.provider.key_variables):
            return models[0]
        raise TekneError(f"{endpoint.provider.title} has {counted(len(models), 'model')}.", "Name one with --model.")
    shown = models
    while not 0 < len(shown) <= MAX_CHOICES:
        question = f"There are {len(shown)} models. Type a name, or part of one" if shown else "The model's name"
        typed: str = click.prompt(question, err=True).strip()
        if typed in models or not models:
            return typed
        shown = [name for name in models if typed.lower() in name.lower()] or models
    return shown[pick("Which one?", shown)]


def _embedded(app: App, wanted: Endpoint, asking: bool, yes: bool) -> Endpoint:
    require_runtime()
    name = wanted.model or DEFAULT_MODEL
    if asking and not wanted.model:
        name = click.prompt("A GGUF file or a Hugging Face name", default=name, err=True).strip("\"' ")
    if Path(name).expanduser().is_file():
        name = str(Path(name).expanduser().absolute())
    if not find_weights(name, app.home.models):
        download = plan_download(name, app.home.models)
        size = f"{download.size / 1e9:.1f} GB" if download.size >= 1e9 else f"{download.size / 1e6:.0f} MB"
        say(f"{name} is a download of {size}, into {download.folder}.")
        confirm("Download it?", yes)
        download.fetch()
    return replace(wanted, model=name)


def _save(app: App, chosen: Endpoint) -> None:
    provider, key = chosen.provider, None
    # What `providers:` says stays there.
    typed = {name for name in ("api_key", "base_url") if chosen.origins.get(name, _TYPED) == _TYPED}
    if chosen.api_key and "api_key" in typed:
        variable = next(
            iter(provider.key_variables), re.sub(r"\W", "_", f"{provider.id}_API_KEY".upper(), flags=re.ASCII)
        )
        set_variable(app.home, variable, chosen.api_key)
        key = None if provider.key_variables else f"${{{variable}}}"
    model = {
        "provider": provider.id,
        "default": chosen.model,
        "base_url": (chosen.base_url or None) if "base_url" in typed else None,
        "api_key": key,
        "context_length": chosen.context_length or None,
    }
    # Older spellings would send the new provider's key to the old URL.
    stale = dict.fromkeys(("model.api_base", "model.api_mode", "model.price", "base_url", "provider", "context_length"))
    update_config(app.home, {f"model.{name}": value for name, value in model.items()} | stale)
    app.reload_config()
