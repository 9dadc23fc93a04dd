"""Opening ZIP and tar archives in memory, within the limits."""

import gzip
import io
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator

from tekne.features.skills.hub.package import MAX_BYTES, MAX_FILES, PackageRefusedError, check_path, check_size
from tekne.features.skills.hub.tree import Kind, Node

SUFFIXES = (".zip", ".skill", ".tar.gz", ".tgz", ".tar")

_TAR_HEADERS = MAX_FILES * 4096


def unpack(data: bytes) -> dict[str, Node]:
    nodes = {}
    try:
        for name, node in _zip_members(data) if data.startswith(b"PK") else _tar_members(data):
            # Windows PowerShell writes backslashes, and `tar -C folder .` writes a leading dot.
            path = name.replace("\\", "/").removeprefix("./")
            check_path(path)
            nodes[path] = node
    except UnicodeDecodeError:
        raise PackageRefusedError("the file names in its archive are not UTF-8") from None
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, OSError, EOFError, ValueError, NotImplementedError):
        raise PackageRefusedError("it is not a readable ZIP or tar archive") from None
    return nodes


def _zip_members(data: bytes) -> Iterator[tuple[str, Node]]:
    archive = zipfile.ZipFile(io.BytesIO(data), metadata_encoding="utf-8")
    members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    check_size(len(members), sum(member.file_size for member in members))
    for member in members:
        if member.flag_bits & 1:
            raise PackageRefusedError("its archive is locked with a password")
        # Only these two are unpacked a piece at a time, so only they can be held to their declared size.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise PackageRefusedError("its archive uses a compression other than Deflate")
        mode = member.external_attr >> 16
        content = archive.open(member).read(member.file_size)
        yield member.filename, Node.of(content, "link" if stat.S_ISLNK(mode) else _kind(mode))


def _tar_members(data: bytes) -> Iterator[tuple[str, Node]]:
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + _TAR_HEADERS + 1)
        check_size(0, len(data) - _TAR_HEADERS)
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", encoding="utf-8", errors="strict") as archive:
        members = [member for member in archive if not member.isdir()]
        check_size(len(members), sum(abs(member.size) for member in members))
        for member in members:
            if member.issym():
                yield member.name, Node.of(member.linkname.encode(), "link")
            elif member.isfile() and (file := archive.extractfile(member)):
                yield member.name, Node.of(file.read(), _kind(member.mode))
            else:
                raise PackageRefusedError(f"{member.name} is a hard link or a device")


def _kind(mode: int) -> Kind:
    return "executable" if mode & stat.S_IXUSR else "file"
