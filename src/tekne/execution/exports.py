"""What commands have exported. Each has a shell of its own, so the changes are made again in the next."""

import re
from collections.abc import Mapping

from msgspec import Struct, field

MAX_EXPORTED_BYTES = 30_000
"""They travel in one variable, and Windows takes no longer one."""

# What `export -p` prints in bash and dash, and what the PowerShell dialect prints. Each is run again as it stands.
_POSIX = r"""(?:declare -[^aA ]+|export) (\w+)(?:=(?:"(?:[^"\\]|\\.)*"|\$'(?:[^'\\]|\\.)*'|'[^']*'|\\.|[^\s"'])*)?"""
_POWERSHELL = r"\$\{env:([^}]+)\}='(?:[^']|'')*'"
_THE_SHELLS_OWN = ("_", "PWD", "OLDPWD", "SHLVL", "SHELLOPTS", "BASHOPTS", "tekne_code")
# `activate` also defines this function, which no variable carries.
_DEACTIVATE = """deactivate() { set -- "$VIRTUAL_ENV/bin:"; [ -d "${1%:}" ] || set -- "$VIRTUAL_ENV/Scripts:"
case $PATH in *"$1"*) PATH=${PATH%%"$1"*}${PATH#*"$1"} ;; esac; unset VIRTUAL_ENV VIRTUAL_ENV_PROMPT; }"""


class Exports(Struct):
    _changes: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    """By variable: the statement, and the value that Tekne itself was giving it then."""

    @property
    def has_python_environment(self) -> bool:
        statements = (self._changes[name][0] for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if name in self._changes)
        return any(each.endswith(("'", '"')) for each in statements)

    def copy(self) -> "Exports":
        return Exports(dict(self._changes))

    def script(self, given: Mapping[str, str]) -> str:
        """A variable that Tekne has since set otherwise, as it does PATH for a skill's script, keeps that value."""
        statements = [text for name, (text, then) in self._changes.items() if given.get(name) == then]
        is_active = any(re.match(r"(declare -x|export) VIRTUAL_ENV=", each) for each in statements)
        return "\n".join([*statements, *[_DEACTIVATE] * is_active])

    def note(self, before: str, after: str, given: Mapping[str, str], *, powershell: bool) -> bool:
        """False if there is no room for the changes, which are then not kept."""
        pattern = re.compile(_POWERSHELL if powershell else _POSIX, re.DOTALL)
        old, new = ({each[1]: each[0] for each in pattern.finditer(listing)} for listing in (before, after))
        changes = dict(self._changes)
        for name in (old.keys() | new.keys()).difference(_THE_SHELLS_OWN):
            if old.get(name) != new.get(name):
                unset = f"${{env:{name}}}=$null" if powershell else f"unset {name}"
                changes[name] = new.get(name, unset), given.get(name)
        size = sum(len(text.encode(errors="replace")) + 1 for text, _ in changes.values())
        if has_room := size <= MAX_EXPORTED_BYTES:
            self._changes = changes
        return has_room
