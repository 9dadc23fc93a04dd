"""Scanning a skill's files for data theft, prompt injection, and destructive or download-and-run commands."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tekne.safety.injection import Finding, Severity
from tekne.safety.scan.text import findings_in

Verdict = Literal["safe", "caution", "dangerous"]

MAX_UNPACKED_BYTES = 10_000_000

_PROSE = (".md", ".markdown", ".mdx", ".txt", ".rst")
_COMPILED = rb"\x7fELF|MZ[\s\S]{58}..\0\0|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|\0asm|.[\x0d\x0e]\r\n[\0-\3]\0\0\0"
_SEALED_ARCHIVE = rb"\x1f\x8b\x08|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd|PK\x03\x04"


class ScanReport(Struct, frozen=True):
    verdict: Verdict
    findings: tuple[Finding, ...]
    """The dangerous ones first."""

    def adding(self, cautions: Sequence[Finding]) -> "ScanReport":
        return ScanReport(
            "caution" if cautions and self.verdict == "safe" else self.verdict, (*self.findings, *cautions)
        )


def scan_files(files: Mapping[str, bytes]) -> ScanReport:
    """Every file is read, whatever its name, and whatever an ignore list among them says."""
    found = (finding for name, data in files.items() for finding in _scan_file(name, data))
    ordered = sorted(found, key=lambda each: (each.severity != "dangerous", each.file, each.line))
    worst_of_line: dict[tuple[str, int], Finding] = {}
    for finding in ordered:
        worst_of_line.setdefault((finding.file, finding.line), finding)
    return ScanReport(ordered[0].severity if ordered else "safe", tuple(worst_of_line.values()))


def _scan_file(name: str, data: bytes, *, is_packed: bool = False) -> Iterator[Finding]:
    if data.startswith(b"PK\x03\x04") and not is_packed:
        yield from _scan_zip(name, data)
    elif re.match(_SEALED_ARCHIVE, data):
        yield _about(name, "cannot be scanned", "It is a compressed archive.")
    elif re.match(_COMPILED, data, re.DOTALL):
        yield _about(name, "cannot be scanned", "It is a compiled program.")
    else:
        is_prose = name.lower().endswith(_PROSE)
        yield from (replace(finding, file=name) for finding in findings_in(_readable(data), is_prose=is_prose))


def _scan_zip(name: str, data: bytes) -> Iterator[Finding]:
    """Office documents are ZIP files, and common as templates, so these are opened rather than flagged."""
    import zipfile
    import zlib

    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        members = archive.infolist()
        if any(member.flag_bits & 1 for member in members):
            yield _about(name, "holds a password-protected archive", "Its contents are hidden.", "dangerous")
        elif sum(member.file_size for member in members) > min(MAX_UNPACKED_BYTES, 50 * len(data)):
            yield _about(name, "cannot be scanned", "It unpacks to too much.")
        else:
            for member in members:
                content = archive.open(member).read(member.file_size)
                yield from _scan_file(f"{name}/{member.filename}", content, is_packed=True)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError, OSError, ValueError):
        yield _about(name, "cannot be scanned", "It is a damaged archive.")


def _readable(data: bytes) -> str:
    """Without its NULs, a UTF-16 script reads as ASCII. Of an image or a font, only the runs of text are kept."""
    text = data.replace(b"\0", b"").decode("utf-8-sig", errors="replace")
    if text.count("\ufffd") > len(text) // 10:
        return "\n".join(re.findall(r"[^\ufffd\x01-\x08]{12,}", text))
    return text


def _about(name: str, rule: str, text: str, severity: Severity = "caution") -> Finding:
    return Finding(name, 1, rule, text, severity)
