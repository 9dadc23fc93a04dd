"""What was last heard from a server. With it on disk, a conversation can offer tools without starting anything."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tekne.config.files import replace_file
from tekne.features.mcp.settings import ServerSettings


class RemoteTool(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    read_only: bool = False
    reaches_out: bool = True


class ToolListing(Struct, frozen=True):
    tools: list[RemoteTool]
    has_resources: bool
    has_prompts: bool


class Record(Struct, frozen=True):
    fingerprint: str
    """Of the settings that decide which server it is. When they change, the record no longer counts."""
    listing: ToolListing | None = None
    error: str = ""
    checked_at: float = 0

    @classmethod
    def load(cls, path: Path, settings: ServerSettings) -> "Record":
        identity = (settings.command, settings.args, settings.env, settings.cwd, settings.url, settings.headers)
        blank = cls(hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:16])
        try:
            stored = msgspec.json.decode(path.read_bytes(), type=cls)
        except (OSError, ValueError):
            return blank
        return stored if stored.fingerprint == blank.fingerprint else blank

    def save(self, path: Path) -> None:
        replace_file(path, msgspec.json.encode(self))
