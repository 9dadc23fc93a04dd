"""Finding plug-ins without running them: folders in the home, and packages with an entry point."""

from collections.abc import Iterator
from importlib.metadata import entry_points
from pathlib import Path

from msgspec import Struct

from tekne.config.files import read_text
from tekne.config.home import Home
from tekne.config.loading import InvalidValueError, as_list
from tekne.config.yaml_text import load_yaml
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line

ENTRY_POINTS = "hermes_agent.plugins"
MANIFESTS = ("plugin.yaml", "plugin.yml")
_OTHER_KINDS = {"exclusive": "a memory provider", "platform": "a chat platform", "model-provider": "a model provider"}


class Plugin(Struct, frozen=True):
    name: str
    target: str
    """Its folder's absolute path, or its entry point's module."""
    version: str = ""
    description: str = ""
    requires_env: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    """Hermes also knows it by its folder."""
    problem: str = ""

    @property
    def folder(self) -> Path | None:
        return Path(self.target) if Path(self.target).is_absolute() else None

    def is_called(self, *names: str) -> bool:
        return not {self.name, *self.aliases}.isdisjoint(names)


def find_plugins(home: Home) -> list[Plugin]:
    """Of two with one name, the first is meant. A project's own folder is never read, since the model writes there."""
    packages = [
        Plugin(each.name, each.value, each.dist.version, each.dist.metadata["Summary"] or "")
        for each in entry_points(group=ENTRY_POINTS)
        if each.dist
    ]
    return [*plugins_in(home.plugins), *packages]


def plugins_in(root: Path) -> list[Plugin]:
    """A plug-in may lie one folder down, in a category."""

    def below(folder: Path, depth: int) -> Iterator[Plugin]:
        for each in sorted(filter(Path.is_dir, folder.glob("[!.]*"))):
            if manifest := next((each / name for name in MANIFESTS if (each / name).is_file()), None):
                yield _read(manifest, each.relative_to(root).as_posix())
            elif depth:
                yield from below(each, depth - 1)

    return list(below(root, 1))


def described(text: str, source: str, place: str) -> Plugin:
    """From the text of a manifest."""
    written = load_yaml(text, source) or {}
    if not isinstance(written, dict):
        raise TekneError(f"{source} is no manifest.", "Write it as `key: value` lines.")
    needed = as_list(written.get("requires_env") or [], "requires_env")
    kind = _OTHER_KINDS.get(str(written.get("kind")).lower())
    return Plugin(
        str(written.get("name") or place),
        str(Path(source).parent),
        str(written.get("version") or ""),
        one_line(str(written.get("description") or ""), 200),
        tuple(str(each.get("name") if isinstance(each, dict) else each) for each in needed),
        (place,),
        f"It is {kind}, and Tekne loads only plug-ins with tools, hooks, commands and skills." if kind else "",
    )


def _read(manifest: Path, place: str) -> Plugin:
    try:
        return described(read_text(manifest), str(manifest), place)
    except (TekneError, InvalidValueError) as error:
        return Plugin(place, str(manifest.parent), problem=str(error))
