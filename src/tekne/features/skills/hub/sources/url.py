"""The URL of an archive, or of a SKILL.md together with the support files that it names."""

import contextlib
import re
from pathlib import PurePosixPath
from urllib.parse import quote, unquote, urljoin, urlsplit

from tekne.contracts.errors import TekneError
from tekne.features.skills.format import FILE_NAME
from tekne.features.skills.hub import archive
from tekne.features.skills.hub.client import HubClient
from tekne.features.skills.hub.listing import NotFoundError
from tekne.features.skills.hub.package import Package, check_path, check_size, is_main_file
from tekne.features.skills.hub.tree import Node, Tree

MAX_SUPPORT_FILES = 100

_SUPPORT_FILE = r"(?:(?<![\w./-])|(?<=\./)|(?<=\}/))((?:references|templates|scripts|assets)/[\w./-]{1,200}\.\w{1,8})\b"


def is_file_address(address: str) -> bool:
    return urlsplit(address).path.lower().endswith((".md", *archive.SUFFIXES))


async def fetch(web: HubClient, address: str) -> Package:
    address, _, folder = address.partition("#")
    path = PurePosixPath(unquote(urlsplit(address).path))
    name = path.parent.name if is_main_file(path.name) else path.name.partition(".")[0]
    data = await web.get(address)
    if path.suffix.lower() != ".md":
        tree = Tree("url", archive.unpack(data), lambda inner: f"{address}#{inner}".rstrip("#"), name)
        return await tree.package(folder)
    if _is_web_page(data):
        raise TekneError(f"{address} is a web page, not a skill.", "Give the URL of the raw file.")
    nodes = {FILE_NAME: Node.of(data)}
    named = [each for each in re.findall(_SUPPORT_FILE, data.decode(errors="replace")) if ".." not in each]
    for relative in list(dict.fromkeys(named))[:MAX_SUPPORT_FILES]:
        check_path(relative)
        # The text may equally mean a file of the user's project, so one that is not there is no fault.
        with contextlib.suppress(NotFoundError):
            content = await web.get(urljoin(address, quote(relative)))
            if relative.endswith(".html") or not _is_web_page(content):
                nodes[relative] = Node.of(content, "executable" if content.startswith(b"#!") else "file")
        check_size(len(nodes), sum(node.size for node in nodes.values()))
    return await Tree("url", nodes, lambda _: address, name).package()


def _is_web_page(data: bytes) -> bool:
    return data[:200].lstrip().lower().startswith((b"<!doctype html", b"<html"))
