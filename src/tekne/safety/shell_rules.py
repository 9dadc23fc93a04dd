"""Which programs are destructive, and with which arguments. Rule names are what `command_allowlist` stores."""

import re
from collections.abc import Iterator, Sequence

RECURSIVE_DELETE = "recursive delete"
DELETE = "file delete"
DISK = "write to a disk"
SYSTEM = "change to the system"
GIT_DISCARD = "discard git work"
PROTECTED_WRITE = "write to a protected file"

_ALWAYS = {
    DELETE: "rm rimraf unlink shred truncate del erase remove-item ri clear-content",
    DISK: "mkfs mke2fs mkswap wipefs fdisk sfdisk parted blkdiscard format diskpart format-volume clear-disk",
    SYSTEM: "shutdown reboot halt poweroff userdel groupdel passwd stop-computer restart-computer",
    "kill processes": "killall pkill taskkill stop-process",
    "drop data": "dropdb",
}

# Each pattern is searched for in the arguments, one to a line. The first row that matches names the rule.
_WITH_ARGUMENTS = (
    ("rm", r"^(-[a-zA-Z]*[rR]|--r)", RECURSIVE_DELETE),
    ("remove-item ri rd rmdir del", r"(?i)^(-r|/s$)", RECURSIVE_DELETE),
    ("find", r"^-delete$", RECURSIVE_DELETE),
    ("rsync", r"^--(del|remove-source)", RECURSIVE_DELETE),
    ("dd", r"^of=(?!/dev/null$)", DISK),
    ("diskutil", r"(?i)^(erase|partition|zero)", DISK),
    ("chmod chown chgrp", r"^(-[a-z]*R|--recursive$|0?777$)", "change permissions"),
    ("kill", r"\n-1$", "kill processes"),
    ("systemctl service launchctl", r"^(stop|restart|disable|mask|unload|poweroff|reboot|halt)$", SYSTEM),
    ("crontab", r"^-[a-z]*r", SYSTEM),
    ("apt apt-get dnf yum brew", r"^(remove|purge|autoremove|uninstall)$", SYSTEM),
    ("git", r"(?s)\Apush$.*^(-[a-z]*[fd]|--force|--delete$|--mirror$|[+:]\S)", "git force push"),
    ("git", r"(?s)\A(reset$.*^--hard$|stash\n(drop|clear)$|branch$.*^-D$|filter-(branch|repo)$)", GIT_DISCARD),
    ("git", r"(?s)\Aclean$(?!.*^(-[a-z]*n[a-z]*|--dry-run)$)", GIT_DISCARD),
    (
        "git",
        r"(?s)\A(checkout$.*^(--|\.|-f|--force)$|restore$(?!.*^(--staged|-S)$)|restore$.*^--worktree$)",
        GIT_DISCARD,
    ),
    ("docker podman", r"\A((\w+\n)?prune|volume\nrm)$", "drop data"),
    ("kubectl helm terraform tofu", r"^(delete|uninstall|destroy)$", "drop data"),
    (
        "psql mysql mariadb sqlite3 duckdb",
        r"(?i)\b(drop\s+(table|database|schema)|truncate\s|delete\s+from)",
        "drop data",
    ),
    (
        "tekne",
        r"\A((-p|--profile)\n.*\n)?(config\n(set|unset|edit)|setup|model|restore|import|mcp\n(add|remove|rm|login)"
        r"|auth\n(add|remove|logout)|(tools|profile)\n(enable|disable|use|delete|rename|import)|pairing\n(approve|grant)"
        r"|skills\n(install|update|approve)|plugins\n(?!list).*|hooks\n(accept|revoke|test))$"
        r"|^(--yolo|--accept-hooks|--allow(=.*)?)$",
        PROTECTED_WRITE,
    ),
    ("redis-cli", r"(?i)^flush(all|db)$", "drop data"),
)

_READERS = """cat head tail less more grep egrep fgrep rg ls tree stat file wc du df diff cmp echo printf test [ [[ pwd
    cd pushd popd realpath readlink dirname basename which type jq cut tr nl od md5sum sha256sum shasum date true false
    : sleep seq whoami uname ps find get-content gc get-childitem gci dir get-item test-path select-string set-location
    get-location write-output write-host select-object where-object sort-object measure-object"""
READERS = frozenset(_READERS.split())
"""Programs that change no file named to them."""
_LOCAL_WRITERS = """mkdir rmdir touch cp mv rm ln chmod tee sort uniq sed gzip gunzip zip unzip set exit new-item
    set-content add-content out-file copy-item move-item remove-item"""
_LOCAL_GIT = "status diff log show add commit branch checkout switch restore stash blame rev-parse ls-files init"

_PROTECTED = (
    r"^/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk)|^(/private)?/(etc|boot|usr|bin|sbin|lib)/"
    r"|(^|/)(\.ssh|\.gnupg|\.aws)/|(^|/)\.(bashrc|bash_profile|profile|zshrc|zprofile|zshenv|netrc)$"
)
_DELETES = (
    r"\b(rmtree|unlink(Sync)?|rmSync|rmdirSync|rm_rf?|remove_tree|os\.remove(dirs)?|fs(\.promises)?\.rm|File\.delete)\b"
    r"|\bfrom os import [\w, ]*\bremove\b|\b(__import__|require)\(\W(node:)?(os|fs)\W\)\.(remove|rm)\b"
)

_RUNS = r"\b(?:system|popen|Popen|run|call|check_call|check_output|getoutput|exec|execSync|spawnSync)\s*\(?\s*"

_STRING = r"""[rfb]{0,2}(?:"((?:[^"\\\n]|\\.){0,2000})"|'((?:[^'\\\n]|\\.){0,2000})')"""


def rule_for(program: str, arguments: Sequence[str]) -> str:
    """The rule that this program and these arguments fall under, or ""."""
    if program == "git":
        arguments = _after_git_options(arguments)
    if list(arguments) in (["--help"], ["--version"]):
        return ""
    lines = "\n".join(arguments)
    for programs, pattern, rule in _WITH_ARGUMENTS:
        if program in programs.split() and re.search(pattern, lines, re.MULTILINE):
            return rule
    family = "mkfs" if program.startswith("mkfs.") else program.removesuffix(".com")
    return next((rule for rule, programs in _ALWAYS.items() if family in programs.split()), "")


def keeps_to_this_machine(program: str, arguments: Sequence[str]) -> bool:
    """Whether it is known not to use the network. What it runs in turn is judged apart."""
    if any(re.search(r"/dev/(tcp|udp)/|^(\\\\|//)\w", word) for word in arguments):
        return False
    if program == "git":
        return arguments[:1] != ("-c",) and "".join(_after_git_options(arguments)[:1]) in _LOCAL_GIT.split()
    return program in READERS or program in _LOCAL_WRITERS.split()


def is_protected(path: str) -> bool:
    """Disks, system files, credentials and shell start-up files."""
    return bool(re.search(_PROTECTED, path.replace("\\", "/")))


def _after_git_options(arguments: Sequence[str]) -> Sequence[str]:
    while arguments and arguments[0].startswith("-"):
        arguments = arguments[2 if arguments[0] in ("-C", "-c", "--git-dir", "--work-tree") else 1 :]
    return arguments


def deletes_files(code: str) -> bool:
    return bool(re.search(_DELETES, code))


def commands_in_code(code: str) -> Iterator[str]:
    """Commands that it hands to the system, written out as a string or as a list of strings."""
    for found in re.finditer(rf"{_RUNS}(\[[^\]]{{0,2000}}\]|{_STRING}(?:, *\[[^\]]{{0,2000}}\])?)", code):
        yield " ".join(double or single for double, single in re.findall(_STRING, found[1]))
