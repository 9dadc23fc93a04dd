"""`tekne skills`, to which two features contribute."""

from tekne.console.lazy_group import LazyGroup

_MODULES = {
    "skills.cli.library": "list_ show match new validate",
    "skills.cli.hub": "browse search inspect install uninstall tap",
    "skills.cli.upkeep": "check update audit",
    "learning.cli.revisions": "log diff revert stats pending approve reject share",
    "learning.cli.evaluation": "eval_ case",
}
_TABLE = {name.rstrip("_"): f"features.{module}:{name}" for module, names in _MODULES.items() for name in names.split()}

command = LazyGroup("skills", table=_TABLE, help="Find, write, install and judge skills.")
