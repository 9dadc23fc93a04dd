"""`tekne config`"""

import contextlib
import re
from typing import Any

import click
import yaml

from tekne.config.editing import set_variable, update_config
from tekne.config.files import replace_file
from tekne.config.home import Home
from tekne.config.loading import VARIABLE, Config
from tekne.config.yaml_text import YamlError, load_yaml
from tekne.console.io import json_option, open_app, print_json, print_result, say
from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean
from tekne.runtime.schema import effective, known_keys, sections

_VARIABLE_NAME = re.compile(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+")
_SECRET_KEY = re.compile(r"(?i)(key|token|secret|password|authorization|database_url)$")


@click.group("config")
def command() -> None:
    """Show and change settings."""


@command.command()
@json_option
def show(as_json: bool) -> None:
    """Show every setting as it takes effect, with secrets hidden."""
    settings = _hidden(_tree(open_app().config))
    _print(settings, as_json)


@command.command()
@click.argument("key")
@json_option
def get(key: str, as_json: bool) -> None:
    """Show one setting, such as model.default."""
    value: Any = _tree(open_app().config)
    for name in key.split("."):
        if not isinstance(value, dict) or not {name, name.lower()} & value.keys():
            raise TekneError(f"`{key}` is not set.", f"{did_you_mean(key, known_keys())}See `tekne config show`.")
        value = value.get(name, value.get(name.lower()))
    _print(_hidden(value), as_json)


@command.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value")
def set_(key: str, value: str) -> None:
    """Change one setting, keeping the file's comments. A name such as OPENAI_API_KEY goes to .env."""
    home = open_app().home
    if _VARIABLE_NAME.fullmatch(key):
        set_variable(home, key, value)
        say(f"Set {key} in {home.dotenv}.")
        return
    if not all(key.split(".")):
        raise TekneError(f"`{key}` is not a setting's name.", "Give one such as model.default.")
    key = "model.default" if key.lower() == "model" else key

    def check(changed: Config) -> None:
        try:
            for kind in sections():
                if f"{key.lower()}.".startswith(f"{kind.section}.".lstrip(".")):
                    changed.read(kind)
        except YamlError as error:
            raise TekneError(f"{error.problem}.", "Nothing was changed.") from None

    update_config(home, {key: _typed(value)}, check)
    say(f"Set {key} in {home.config}.")
    if not any(f"{key.lower()}.".startswith(f"{known}.") for known in known_keys()):
        say(f"Warning: Tekne does not read {key}. {did_you_mean(key, known_keys())}".strip())


@command.command()
@click.argument("key")
def unset(key: str) -> None:
    """Remove one setting, so that its default applies."""
    update_config(open_app().home, {key: None})


@command.command()
def edit() -> None:
    """Open config.yaml in your editor, then check it."""
    home = open_app().home
    if not home.config.exists():
        replace_file(home.config, "", private=True)
    click.edit(filename=str(home.config))
    effective(Config.load(home))


@command.command()
def path() -> None:
    """Print where config.yaml is."""
    print_result(str(Home.locate().config))


def _typed(text: str) -> Any:
    """A number, true, false, or a list or map in brackets. Anything else is text."""
    if re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?|true|false|\[.*\]|\{.*\}", text, re.IGNORECASE):
        with contextlib.suppress(YamlError):
            return load_yaml(text, "")
    return text


def _tree(config: Config) -> dict[str, Any]:
    """What is written, with every known setting's effective value laid over it."""
    tree: dict[str, Any] = config.expand(config.written)
    for key, value in effective(config).items():
        *parents, name = key.split(".")
        branch = tree
        for parent in parents:
            if not isinstance(branch.get(parent), dict):
                branch[parent] = {}
            branch = branch[parent]
        branch[name] = value
    return tree


def _hidden(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {str(name): _hidden(item, str(name)) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_hidden(item, key) for item in value]
    return "(hidden)" if value and _SECRET_KEY.search(key) and not VARIABLE.fullmatch(str(value)) else value


def _print(value: Any, as_json: bool) -> None:
    if as_json or isinstance(value, bool):
        print_json(value)
    elif isinstance(value, dict | list):
        print_result(yaml.safe_dump(value, allow_unicode=True, sort_keys=False).rstrip())
    else:
        print_result(str(value))
