"""Any git repository, as `URL[//folder][#ref]`. Nothing is checked out, so none of its hooks or filters can run."""

import asyncio
import os
import re
import subprocess
import tempfile
from functools import partial

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.execution.processes import kill_tree, own_group
from tekne.features.skills.hub.package import Package
from tekne.features.skills.hub.tree import GIT_MODES, Node, Pick, Tree

SECONDS = 180


class UnreachableError(TekneError):
    pass


def is_git_address(text: str) -> bool:
    return bool(re.match(r"git\+|(ssh|git|file)://|[\w.-]+@[\w.-]+:|https?://[^?#]+\.git(/?$|//|#)", text))


def identifier(url: str, folder: str = "", ref: str = "") -> str:
    prefix = "" if is_git_address(url) else "git+"
    return prefix + url + (f"//{folder}" if folder else "") + (f"#{ref}" if ref else "")


async def fetch(address: str, pick: Pick = Tree.package) -> Package:
    location, _, ref = address.removeprefix("git+").partition("#")
    url, *folder = re.split(r"(?<![:/])//", location, maxsplit=1)
    url = url.rstrip("/")
    if not re.fullmatch(r"(\w[\w./+-]*)?", ref):
        raise TekneError(f"`{ref}` is not a branch, tag or commit.", "Write it as in URL#main.")
    with tempfile.TemporaryDirectory(prefix="tekne-git-", ignore_cleanup_errors=True) as repository:
        git = partial(_git, url, repository)
        await git("init", "--bare", "--quiet", "--template=")
        await git("fetch", "--quiet", "--depth=1", "--no-tags", "--", url, ref or "HEAD")
        commit = (await git("rev-parse", "FETCH_HEAD^{commit}")).decode().strip()
        listing = (await git("ls-tree", "-r", "-l", "-z", commit)).decode(errors="surrogateescape")
        nodes = {
            path: Node(int(size), partial(git, "cat-file", "blob", sha), GIT_MODES[mode])
            for mode, sha, size, path in re.findall(r"(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0", listing)
            if mode in GIT_MODES
        }
        name = re.split(r"[/:\\]", url)[-1].removesuffix(".git")
        return await pick(Tree("git", nodes, lambda path: identifier(url, path, ref), name, commit), "".join(folder))


async def _git(url: str, repository: str, *arguments: str) -> bytes:
    settings = {"GIT_DIR": repository, "GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}
    try:
        process = await asyncio.create_subprocess_exec(
            "git",
            *arguments,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | settings,
            **own_group(),
        )
    except FileNotFoundError:
        raise TekneError("Installing from a git URL needs git.", "Install git and try again.") from None
    try:
        output, errors = await asyncio.wait_for(process.communicate(), SECONDS)
    except TimeoutError:
        raise TekneError(f"git took over {SECONDS} seconds on {url}.", "Clone it, and install the folder.") from None
    finally:
        if process.returncode is None:
            kill_tree(process.pid)
            await process.wait()
    if process.returncode:
        said = one_line(errors.decode(errors="replace"), 300)
        raise UnreachableError(f"git cannot fetch {url} ({said}).", "Check that `git clone` works without a prompt.")
    return output
