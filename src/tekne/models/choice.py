"""Deciding which model to call, from flags, `.env`, config.yaml and whichever keys are set."""

from dataclasses import fields

from msgspec import Struct, structs

from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.models.endpoint import Endpoint, refuse_subscription_token, with_defaults, with_value, with_variable
from tekne.models.logins import Login
from tekne.models.providers import (
    ANTHROPIC,
    CUSTOM,
    OPENAI,
    PROVIDERS,
    SUBSCRIPTION_PREFIX,
    Provider,
    find_provider,
    provider_named,
    vendor_at,
    vendor_of_key,
)
from tekne.models.settings import ModelEntry, ModelSettings, RouteSettings

_CONFIG = "config.yaml"
_HERMES_TASKS = {"review": "background_review"}

_THE_MAIN_PROVIDER = ("", "auto", "main")


class NotConfiguredError(TekneError):
    def __init__(self) -> None:
        super().__init__("No model is set up yet.", "Run `tekne setup`; its --help shows how to without questions.")


def choose_endpoint(config: Config, model: str = "", provider: str = "") -> Endpoint:
    return with_defaults(config, find_endpoint(config, model, provider))


def find_endpoint(config: Config, model: str = "", provider: str = "") -> Endpoint:
    """Flags come first, then `.env` if it sets MODEL_NAME, then config.yaml."""
    provider, model = _split(config, provider, "" if model == "auto" else model.strip())
    settings = config.read(ModelSettings)
    layers = [
        each for each in (_from_variables(config, settings, model), _from_config(config, settings, model)) if each
    ]
    if provider.lower() not in ("", "auto"):
        # A URL or key that was given for one provider is never sent to another.
        wanted = endpoint_named(config, provider)
        chosen = next((layer for layer in layers if layer.provider.id == wanted.provider.id), wanted)
        chosen = with_value(chosen, "provider", wanted.provider, "--provider")
    elif layers and (layers[0].base_url or may_serve(layers[0].provider, model)):
        chosen = layers[0]
    else:
        chosen = _from_any_key(config, model)
    chosen = with_value(chosen, "model", model, "-m")
    if not chosen.model and not layers and not provider:
        raise NotConfiguredError
    chosen = with_model_entry(config, chosen)
    if not layers or any(layer.provider.id == chosen.provider.id for layer in layers):
        chosen = _with_tuning(chosen, settings)
    return chosen


def endpoint_named(config: Config, name: str) -> Endpoint:
    """A provider from the table or of the user's own, with whatever `providers:` says about it."""
    entries = own_providers(config)
    own = _slug(name.strip().lower().removeprefix("custom:"))
    built_in = find_provider(name)
    if own in entries and entries[own].base_url and not built_in:
        provider = structs.replace(vendor_at(entries[own].base_url) or CUSTOM, id=f"custom:{own}", title=own)
        return with_entry(config, Endpoint(provider), entries[own])
    provider = provider_named(name, (f"custom:{own}" for own, entry in entries.items() if entry.base_url))
    return with_entry(config, Endpoint(provider), entries.get(provider.id) or entries.get(own) or ModelEntry())


def endpoint_at(config: Config, address: str, origin: str = _CONFIG) -> Endpoint:
    """The vendor at that URL, so that its format and its own key are used; failing that, `custom`."""
    provider = vendor_at(address) or CUSTOM
    return with_value(Endpoint(provider, origins={"provider": f"the URL from {origin}"}), "base_url", address, origin)


def own_providers(config: Config) -> dict[str, ModelEntry]:
    routes = config.read(RouteSettings)
    named = {entry.name: entry for entry in routes.custom_providers} | routes.providers
    return {_slug(name): entry for name, entry in named.items() if name}


def may_serve(provider: Provider, model: str) -> bool:
    """False when the name is plainly another vendor's."""
    return not provider.maker or provider.makes(model) or not any(each.makes(model) for each in PROVIDERS)


def with_entry(config: Config, endpoint: Endpoint, entry: ModelEntry) -> Endpoint:
    if entry.key_env:
        # An unset variable is named by the check in `with_defaults`.
        endpoint = with_value(endpoint, "api_key", f"${{{entry.key_env}}}", _CONFIG)
        endpoint = with_variable(config, endpoint, "api_key", entry.key_env)
    return _overlay(endpoint, entry, but=("provider",))


def with_model_entry(config: Config, endpoint: Endpoint) -> Endpoint:
    """Add what `providers.<name>.models` says about the chosen model."""
    if not endpoint.model:
        raise TekneError(f"No model is named for {endpoint.provider.id}.", "Pass -m NAME or run `tekne model`.")
    entry = own_providers(config).get(endpoint.provider.id.removeprefix("custom:"), ModelEntry())
    return with_entry(config, endpoint, entry.models.get(endpoint.model, ModelEntry()))


def _split(config: Config, provider: str, model: str) -> tuple[str, str]:
    """Read `provider:model`, as Hermes's /model does. Other colons are part of the name, as in `qwen3:8b`."""
    if ":" in model:
        for name in (*(f"custom:{own}" for own in own_providers(config)), *(each.id for each in PROVIDERS)):
            if model.lower().startswith(f"{name}:"):
                return name, model[len(name) + 1 :]
    return provider, model


def _from_variables(config: Config, settings: ModelSettings, model: str) -> Endpoint | None:
    """MODEL_NAME in the process's environment may be another program's, so there it yields to config.yaml."""
    if not (config.dotenv.get("MODEL_NAME") or (config.variable("MODEL_NAME") and not settings.default)):
        return None
    model = model or config.variable("MODEL_NAME").strip()
    is_whole = config.variable("OPENAI_BASE_URL") or config.dotenv.get("OPENAI_API_KEY")
    endpoint = _from_openai_variables(config) if is_whole else _from_config(config, settings, model)
    if not endpoint or not (endpoint.base_url or may_serve(endpoint.provider, model)):
        endpoint = _from_any_key(config, model)
    return with_variable(config, endpoint, "model", "MODEL_NAME")


def _from_openai_variables(config: Config) -> Endpoint | None:
    """Guides put any vendor's URL and key in these two."""
    address, key = config.variable("OPENAI_BASE_URL").strip(), config.variable("OPENAI_API_KEY").strip()
    if address:
        endpoint = with_variable(config, endpoint_at(config, address, "OPENAI_BASE_URL"), "base_url", "OPENAI_BASE_URL")
        if any(map(config.variable, endpoint.provider.key_variables)):
            return endpoint
    elif key:
        endpoint = endpoint_named(config, (vendor_of_key(key) or OPENAI).id)
        endpoint = with_value(endpoint, "provider", endpoint.provider, "OPENAI_API_KEY being set")
    else:
        return None
    return with_variable(config, endpoint, "api_key", "OPENAI_API_KEY")


def _from_config(config: Config, settings: ModelSettings, model: str) -> Endpoint | None:
    address, key = settings.base_url.strip(), settings.api_key.strip()
    if settings.provider.lower() != "auto":
        endpoint = endpoint_named(config, settings.provider)
        endpoint = with_value(endpoint, "provider", endpoint.provider, _CONFIG)
        vendor = vendor_at(address)
        if vendor and not key and endpoint.provider is not CUSTOM and vendor.base_url != endpoint.provider.base_url:
            # Left over from another provider, as Hermes's first config.yaml leaves OpenRouter's.
            address = ""
        if address and address == config.variable("OPENAI_BASE_URL") and endpoint.provider is CUSTOM:
            endpoint = with_variable(config, endpoint, "api_key", "OPENAI_API_KEY")
    elif address:
        endpoint = endpoint_at(config, address)
    elif vendor := vendor_of_key(key):
        endpoint = Endpoint(vendor, origins={"provider": "api_key in config.yaml"})
    elif key:
        raise TekneError("config.yaml does not say whose model.api_key is.", "Set model.provider or model.base_url.")
    elif settings.default:
        endpoint = _from_any_key(config, model or settings.default.strip())
    else:
        return None
    for name, value in (("model", settings.default.strip()), ("base_url", address), ("api_key", key)):
        endpoint = with_value(endpoint, name, value, _CONFIG)
    return endpoint


def _from_any_key(config: Config, model: str) -> Endpoint:
    """The first provider at hand that serves the model. A name with no maker before it asks for the maker itself."""
    at_hand = [each for provider in PROVIDERS if (each := _if_at_hand(config, provider))]
    if "/" not in model:
        at_hand.sort(key=lambda each: not each.provider.makes(model))
    for each in at_hand:
        if may_serve(each.provider, model):
            return each
    if may_serve(ANTHROPIC, model):
        refuse_subscription_token(config)
    if maker := next((each for each in PROVIDERS if each.makes(model) and at_hand), None):
        fix = f"Put {maker.key_variables[0]} or OPENROUTER_API_KEY in {config.home.dotenv}, or pass --provider."
        raise TekneError(f"`{model}` is a model of {maker.title}, and there is no key for it.", fix)
    raise NotConfiguredError


def _if_at_hand(config: Config, provider: Provider) -> Endpoint | None:
    if provider is OPENAI:
        return _from_openai_variables(config)
    name = next(filter(config.variable, provider.key_variables), "")
    if name and not config.variable(name).strip().startswith(SUBSCRIPTION_PREFIX):
        return with_value(endpoint_named(config, provider.id), "provider", provider, f"{name} being set")
    if provider.has_login and Login(config, provider.id).saved():
        return with_value(endpoint_named(config, provider.id), "provider", provider, "your login")
    return None


def _with_tuning(endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
    """A stated price is that of the configured model, and would be wrong for any other."""
    is_the_model = not settings.default or settings.default.strip() == endpoint.model
    return _overlay(endpoint, settings, but=("provider", "base_url", "api_key", "" if is_the_model else "price"))


def _overlay(endpoint: Endpoint, settings: Struct, but: tuple[str, ...]) -> Endpoint:
    unset = type(settings)()
    for name in {each.name for each in fields(Endpoint)}.intersection(settings.__struct_fields__).difference(but):
        if (value := getattr(settings, name)) != getattr(unset, name):
            endpoint = with_value(endpoint, name, value.strip() if isinstance(value, str) else value, _CONFIG)
    return endpoint


def _slug(name: str) -> str:
    return "-".join(name.lower().split())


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
    """`provider` is the conversation's, which serves an entry that names neither its own nor a URL."""
    if entry.provider.lower() not in _THE_MAIN_PROVIDER:
        provider = entry.provider
    elif entry.base_url:
        provider = "custom"
    if entry.base_url:
        # Begun afresh, so that the main model's key does not follow it to another URL.
        endpoint = with_model_entry(config, with_entry(config, endpoint_named(config, provider), entry))
    else:
        endpoint = with_entry(config, find_endpoint(config, entry.model, provider), entry)
    return with_defaults(config, endpoint)
