"""`tekne update`"""

import json
import sys
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import click

from tekne.console.io import json_option, print_json, print_result
from tekne.contracts.version import __version__

_NEWER_WHEEL = "<the newer wheel>"


@click.command("update")
@json_option
def command(as_json: bool) -> None:
    """Say how to upgrade this install. It changes nothing."""
    steps = _steps()
    if as_json:
        print_json({"version": __version__, "commands": steps})
        return
    print_result("\n".join([f"This is Tekne {__version__}. To upgrade it:", "", *(f"  {step}" for step in steps), ""]))
    print_result("Your home is upgraded when it is next opened. Restart the gateway if you run one.")


def _steps() -> list[str]:
    """From what the installer recorded of where this copy came from (PEP 610)."""
    origin = json.loads(metadata.distribution("tekne").read_text("direct_url.json") or "{}")
    if "dir_info" in origin:
        clone = url2pathname(urlsplit(origin["url"]).path)
        return [f'git -C "{clone}" pull', _reinstall(clone, editable=origin["dir_info"].get("editable", False))]
    return [_reinstall(f"git+{origin['url']}" if "vcs_info" in origin else _NEWER_WHEEL)]


def _reinstall(source: str, *, editable: bool = False) -> str:
    # uv and pipx remember the source and the extras, which helps unless the source was one file.
    remembered = source != _NEWER_WHEEL
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return "uv tool upgrade --reinstall tekne" if remembered else f'uv tool install --force "{source}"'
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return "pipx reinstall tekne" if remembered else f'pipx install --force "{source}"'
    by_uv = (metadata.distribution("tekne").read_text("INSTALLER") or "").strip() == "uv"
    pip = f'uv pip install --python "{sys.executable}"' if by_uv else f'"{sys.executable}" -m pip install'
    return f'{pip} {"--editable" if editable else "--force-reinstall"} "{source}"'
