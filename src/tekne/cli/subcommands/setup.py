"""`tekne setup`"""

import click

from tekne.cli.first_run import set_up
from tekne.console.io import has_terminal, open_app, yes_option
from tekne.contracts.errors import TekneError
from tekne.features.importer.cli import offer_import
from tekne.features.memory.cli import offer_embedding_model
from tekne.models.choice import endpoint_at, endpoint_named
from tekne.models.endpoint import with_value
from tekne.models.providers import PROVIDERS


@click.command("setup")
@click.option("--provider", default="", metavar="NAME", help=f"One of {', '.join(each.id for each in PROVIDERS)}.")
@click.option("-m", "--model", default="", metavar="NAME", help="For `local`, a GGUF file or a Hugging Face name.")
@click.option("--base-url", default="", metavar="URL", help="The server's URL.")
@click.option("--api-key", default="", metavar="KEY", help="Kept in .env, not in config.yaml.")
@click.option("--context-length", type=click.IntRange(0), default=0, metavar="N", help="The model's window in tokens.")
@yes_option
def command(provider: str, model: str, base_url: str, api_key: str, context_length: int, yes: bool) -> None:
    """Choose a model.

    Looks for API keys in the environment and for Ollama, llama.cpp and LM Studio on this machine.
    """
    app, wanted = open_app(), None
    if provider or base_url:
        named = endpoint_named(app.config, provider) if provider else endpoint_at(app.config, base_url, "your input")
        given = {"model": model, "base_url": base_url, "api_key": api_key.strip(), "context_length": context_length}
        wanted = named
        for name, value in given.items():
            wanted = with_value(wanted, name, value or "", "your input")
    elif model or api_key or context_length:
        raise TekneError("Those flags do not say whose model it is.", "Add --provider or --base-url.")
    has_imported = not (wanted or yes) and has_terminal() and offer_import(app)
    if not has_imported or click.confirm("Choose a model other than Hermes's?", err=True):
        set_up(app, wanted, yes=yes)
    offer_embedding_model(app, yes)
