"""Finding what the features provide. A feature is a package, and each of these names is optional:

    extension.py  extensions(scope)               its `Extension`s, for one conversation
                  toolsets(app)                   toolsets that depend on the settings, as `ExtraToolset`s
                  missing(app)                    what its tools or toolsets lack, by name
                  news(app, caller, session_id)   notices of its own to show now
                  running(app, session_id)        its work that goes on beside that conversation
    commands.py   COMMANDS                        its slash commands
                  added_commands(app)             those that depend on the settings
                  shortcuts(chat)                 other names that may follow a slash, each with a description
                  expand(chat, name, rest)        the request that such a name stands for
                  after_undo(chat)                what to add to the answer of /undo
    service.py    health_checks(app)              its lines in `tekne doctor`
                  before_undo(app, session, message)   takes back what it kept of a turn
                  before_delete(app, session_id)       the same for a session, inside the deleting transaction
                  after_erasing(app)                   erases its other copies, and returns what it could not
                  after_forgetting(app, person, holds) erases its texts that hold something forgotten
                  collections(app)                     what it has for search to index

Every run imports each `extension.py`, so that imports anything heavy only when it is used.
"""

import importlib
from importlib.util import find_spec
from typing import Any

from msgspec import Struct


class Features(Struct, frozen=True):
    packages: tuple[str, ...]
    """In the order that their hooks run."""

    def providing(self, module: str, name: str) -> dict[str, Any]:
        """That name in that module of each feature that has it, by the feature's name."""
        paths = {package.rpartition(".")[2]: f"{package}.{module}" for package in self.packages}
        modules = {feature: importlib.import_module(path) for feature, path in paths.items() if find_spec(path)}
        return {feature: getattr(each, name) for feature, each in modules.items() if hasattr(each, name)}

    def collect(self, module: str, function: str, *arguments: object) -> list[Any]:
        """Call that function in each feature, and join what they return."""
        return [item for each in self.providing(module, function).values() for item in each(*arguments) or ()]
