"""`tekne model`"""

import asyncio
from dataclasses import replace

import click

from tekne.cli.first_run import choose_model, set_up
from tekne.config.editing import set_variable, update_config
from tekne.console.io import has_terminal, json_option, open_app, print_json, print_result, say
from tekne.models.catalog import list_models
from tekne.models.choice import choose_endpoint, endpoint_named
from tekne.models.endpoint import with_defaults
from tekne.models.providers import LOCAL


@click.command("model")
@click.argument("name", default="")
@click.option("--provider", default="", metavar="NAME", help="Another provider than the present one.")
@click.option("--list", "only_list", is_flag=True, help="Print the provider's models, and change nothing.")
@json_option
def command(name: str, provider: str, only_list: bool, as_json: bool) -> None:
    """Pick the model from those that the provider lists, or set it to NAME."""
    app = open_app()
    only_list = only_list or as_json or not (name or has_terminal())
    endpoint = endpoint_named(app.config, provider) if provider else choose_endpoint(app.config)
    if only_list:
        is_listed = endpoint.provider is not LOCAL
        names = asyncio.run(list_models(with_defaults(app.config, endpoint))) if is_listed else [endpoint.model]
        print_json(names) if as_json else print_result("\n".join(names))
    elif provider or endpoint.provider is LOCAL:
        set_up(app, replace(endpoint, model=name))
    else:
        name = name or choose_model(endpoint, asking=True)
        if app.config.dotenv.get("MODEL_NAME"):
            set_variable(app.home, "MODEL_NAME", name)
        else:
            update_config(app.home, {"model.default": name})
        say(f"The model is now {name}, from {endpoint.provider.id}.")
