"""Taking over the checkpoints of the first release, which kept a folder's snapshots in a git repository."""

import contextlib
import hashlib
import json
import os
import shutil
from pathlib import Path

from tekne.execution.git import git, git_bytes
from tekne.features.checkpoints.entries import FileEntry, TooManyFilesError, content_of, listing, look, parents
from tekne.features.checkpoints.restoring import current
from tekne.features.checkpoints.store import Checkpoint, CheckpointStore, digest_of
from tekne.features.checkpoints.tracking import Tracker

_LINK, _PROGRAM = b"120000", b"100755"

Tree = dict[bytes, tuple[bytes, str]]
"""Git's mode and object id for each path."""


def upgrade(tracker: Tracker, folder: Path) -> None:
    """Each snapshot becomes its difference from the next, and the last one its difference from the folder now."""
    repository = tracker.database.parent / hashlib.sha256(os.fsencode(f"\0{folder}")).hexdigest()[:16]
    if not (repository / "HEAD").exists():
        return
    with tracker.opened() as store:
        refs = git(repository, "--git-dir=.", "for-each-ref", "--sort=-refname", "--format=%(subject)")
        later = _present(folder, tracker.never_saved)
        for snapshot in map(json.loads, refs.splitlines()):
            checkpoint = Checkpoint(int(snapshot["time"] * 1e9), label=snapshot["label"])
            store.add(tracker.workspace, checkpoint)
            tree = _tree(repository, snapshot["tree"], folder)
            left_out = {os.fsencode(folder / name) for name in snapshot["left_out"]}
            for path in tree.keys() | later.keys():
                if tree.get(path) != later.get(path) and left_out.isdisjoint((path, *parents(path))):
                    before = _entry(store, repository, path, *tree[path]) if path in tree else None
                    store.record(checkpoint.id, path, before, FileEntry("other", 0, "?"))
            store.execute("UPDATE checkpoints SET open_in_process = NULL WHERE id = ?", (checkpoint.id,))
            later = tree
    for file in repository.rglob("*"):
        file.chmod(0o700)  # Git's objects are read-only, and Windows does not delete those.
    shutil.rmtree(repository)


def _tree(repository: Path, tree: str, folder: Path) -> Tree:
    lines = git_bytes(repository, "--git-dir=.", "ls-tree", "-rz", tree).split(b"\0")[:-1]
    rows = ((about.split(), name) for about, _, name in (line.partition(b"\t") for line in lines))
    return {os.fsencode(folder / os.fsdecode(name)): (about[0], about[2].decode()) for about, name in rows}


def _present(folder: Path, skip: Path) -> Tree:
    tree = {}
    with contextlib.suppress(TooManyFilesError):
        for path, is_kept in listing(os.fsencode(folder), skip):
            if is_kept and (entry := current(path, digest_of, 10 * 2**20)) and entry.digest:
                content = content_of(path, entry)
                mode = _LINK if entry.kind == "link" else _PROGRAM if entry.mode & 0o100 else b"100644"
                tree[path] = (mode, hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest())
    return tree


def _entry(store: CheckpointStore, repository: Path, path: bytes, git_mode: bytes, blob: str) -> FileEntry:
    """Git knew only whether a file could be run. The rest of its mode is taken from the file, if that is there."""
    content = git_bytes(repository, "--git-dir=.", "cat-file", "blob", blob)
    if git_mode == _LINK:
        return FileEntry("link", 0o777, store.save(content), len(content))
    mode = now.mode & 0o666 if (now := look(path)) and now.kind == "file" else 0o644
    return FileEntry(
        "file", mode | (mode >> 2 & 0o111 if git_mode == _PROGRAM else 0), store.save(content), len(content)
    )
