"""A fetched skill, scanned, and what its trust and its verdict ask of the user before it may be installed."""

import codecs
import json
import re
from dataclasses import dataclass, replace
from functools import cached_property

from tekne.contracts.errors import TekneError
from tekne.features.skills.discovery import SUPPORT_FOLDERS
from tekne.features.skills.format import FILE_NAME, MAX_NAME, Document, parse, slug
from tekne.features.skills.hub.package import Package, PackageRefusedError, content_hash, is_main_file, is_windows_name
from tekne.safety.injection import Finding
from tekne.safety.scan import ScanReport, scan_files


class BlockedError(TekneError):
    pass


@dataclass(frozen=True)
class Scanned:
    """A skill or a plug-in."""

    package: Package

    @property
    def name(self) -> str:
        return self.package.folder_name

    @cached_property
    def hash(self) -> str:
        return content_hash(self.package.files)

    @cached_property
    def report(self) -> ScanReport:
        flagged = Finding(FILE_NAME, 1, "flagged by its source", self.package.warning, "caution")
        return scan_files(self.package.files).adding([flagged] if self.package.warning else [])

    @property
    def flags_needed(self) -> str:
        match self.package.trust, self.report.verdict:
            case ("official", _) | (_, "safe") | ("trusted", "caution"):
                return ""
            case _, "caution":
                return "--force"
        return f"--force --hash {self.hash}"

    def require_consent(self, force: bool, given_hash: str) -> None:
        """A hash ties the consent to the very files that were shown, whatever the source serves next."""
        if given_hash and given_hash.lower().removeprefix("sha256:") != self.hash.removeprefix("sha256:"):
            cause = f"{self.name} does not have the hash {given_hash}, so it is not what you looked at."
            raise BlockedError(cause, "Nothing was installed. Read the report again.")
        needed = self.flags_needed
        if needed and not (force and (given_hash or needed == "--force")):
            cause = f"The scan's verdict on {self.name} is `{self.report.verdict}`. Nothing was installed."
            raise BlockedError(cause, f"If you have read the findings and accept them, add {needed}")


@dataclass(frozen=True)
class Candidate(Scanned):
    is_renamed: bool = False

    @classmethod
    def of(cls, package: Package, new_name: str = "") -> "Candidate":
        try:
            text = package.files[package.main_file].removeprefix(codecs.BOM_UTF8).decode()
        except UnicodeDecodeError:
            raise PackageRefusedError("its SKILL.md is not UTF-8 text") from None
        if not text.strip():
            raise PackageRefusedError("its SKILL.md is empty")
        if not new_name:
            return cls(package)
        files = {**package.files, package.main_file: _renamed(text, new_name).encode()}
        return cls(replace(package, files=files, folder_name=new_name), is_renamed=True)

    @cached_property
    def document(self) -> Document:
        return parse(self.package.files[self.package.main_file].decode())

    @property
    def name(self) -> str:
        return self.document.name or self.folder_name

    @property
    def folder_name(self) -> str:
        """Made of the name's letters and digits alone, since the name is the author's to choose."""
        words = re.findall(r"[^\W_]+", slug(self.document.name or self.package.folder_name))
        name = "-".join(words)[:MAX_NAME]
        if not name or not is_windows_name(name):
            raise TekneError("The skill has no name that a folder can take.", "Give it one with --name.")
        return name

    @property
    def inner_names(self) -> list[str]:
        """Of the skills in its folders, which are installed with it."""
        inner = ((path.split("/"), data) for path, data in self.package.files.items() if "/" in path)
        mains = ((parts, data) for parts, data in inner if is_main_file(parts[-1]) and parts[0] not in SUPPORT_FOLDERS)
        return [parse(data.decode(errors="replace")).name or parts[-2] for parts, data in mains]


def _renamed(text: str, name: str) -> str:
    """A skill goes by the name in its front matter, so a new folder alone would not rename it."""
    if not parse(text).name:
        return text
    written = name if re.fullmatch(r"[a-z]+(-[a-z0-9]+)+", name) else json.dumps(name, ensure_ascii=False)
    renamed = re.sub(r"""(?im)^["']?name["']? *:.*(?:\n[ \t]+\S.*)*""", lambda _: f"name: {written}", text, count=1)
    if parse(renamed).name != name:
        raise TekneError("The skill's front matter cannot be renamed.", "Download it, and edit its name by hand.")
    return renamed
