import asyncio
import os
import random
import shutil
import time
from pathlib import Path

import pytest

from tekne.contracts.errors import TekneError
from tekne.execution.backends import Local
from tekne.execution.dialects import find_dialect
from tekne.execution.disk import LocalDisk
from tekne.features.checkpoints import entries
from tekne.features.checkpoints.history import CheckpointHistory
from tekne.features.checkpoints.recorder import Location, Recorder
from tekne.features.checkpoints.settings import CheckpointSettings
from tekne.features.checkpoints.store import Checkpoint
from tekne.features.checkpoints.tracking import Tracker
from tekne.safety.shell_effects import effects_of
from tests.support.command import write

NAMES = ("a", "b", "한 글", "*", os.fsdecode(b"\xff"))
MODES = (0o600, 0o644, 0o755, 0o444, 0o640)


def history_of(root, **settings):
    (work := root / "work").mkdir(exist_ok=True)
    tracker = Tracker(root / "home/checkpoints.db", bytes(work), CheckpointSettings(**settings), root / "home")
    return CheckpointHistory(tracker, Location(Local(find_dialect(), {}), work, work))


def begin(history):
    return Recorder(history.tracker, history.site, Checkpoint(time.time_ns()))


async def roll_back(history, number):
    return await history.restore(history.merged(list((await history.checkpoints()).values())[:number]))


def state(*folders):
    def content(path):
        return path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()

    return {path: (path.lstat().st_mode, content(path)) for folder in folders for path in folder.rglob("*")}


def any_path(chance, folder):
    return folder.joinpath(*chance.choices(NAMES, k=chance.randint(1, 3)))


def as_a_command(chance, work):
    path, other = chance.choice([*sorted(work.rglob("*")), any_path(chance, work)]), any_path(chance, work)
    if any(folder.is_symlink() for folder in (*path.parents, *other.parents)):
        return
    chance.choice(
        [
            lambda: other.is_symlink() or write(other, chance.randbytes(3)).chmod(chance.choice(MODES)),
            lambda: path.is_symlink() or path.write_bytes(chance.randbytes(3)),
            lambda: path.is_symlink() or path.chmod(chance.choice(MODES) | 0o700 * path.is_dir()),
            lambda: shutil.rmtree(path),
            lambda: other.mkdir(parents=True),
            lambda: other.symlink_to(chance.choice(["a", "nowhere"])),
            lambda: path.rename(other),
            path.unlink,
        ]
    )()


async def as_a_file_tool(chance, disk, folders):
    path, other = (any_path(chance, chance.choice(folders)) for _ in range(2))
    path = chance.choice([path, *sorted(each for each in state(*folders) if os.path.isfile(each))])  # noqa: PTH113
    action = chance.choice(["write", "write", "move", "remove"])
    if action == "write":
        await disk.write(path, chance.randbytes(3))
    elif action == "move" and path.is_file() and not os.path.lexists(other):
        await disk.move(path, other)
    elif path.is_file():
        await disk.remove(path)


@pytest.mark.parametrize("seed", range(20))
def test_any_edits_and_then_a_rollback_restore_every_byte_and_mode(tmp_path, seed):
    chance, history = random.Random(seed), history_of(tmp_path)
    folders = (tmp_path / "work", write(tmp_path / "outside/a", "old").parent)

    async def request():
        recorder = begin(history)
        for _ in range(chance.randint(1, 12)):
            try:
                if chance.random() < 0.6:
                    await recorder.before_command([], [])
                    as_a_command(chance, folders[0])
                else:
                    await as_a_file_tool(chance, LocalDisk(recorder.before_write), folders)
            except OSError:
                continue
        await recorder.finish()

    async def run():
        before = {}
        for _ in range(5):
            start = state(*folders)
            await request()
            if state(*folders) != start:
                before[next(iter(await history.checkpoints()))] = start
        assert set(before) == set(await history.checkpoints())
        end, chosen = state(*folders), chance.choice(list(before))
        outcome = await roll_back(history, list(await history.checkpoints()).index(chosen) + 1)
        assert state(*folders) == before[chosen] and not outcome.left
        if outcome.restored:
            await roll_back(history, 1)
        assert state(*folders) == end

    asyncio.run(run())


def test_the_store_keeps_within_its_size_and_the_newest_checkpoint_still_restores(tmp_path):
    history, chance = history_of(tmp_path, max_total_size_mb=4), random.Random(1)

    async def run():
        for _ in range(12):
            last, recorder = state(tmp_path / "work"), begin(history)
            await recorder.before_command([], [])
            write(tmp_path / "work/a", chance.randbytes(900_000))
            await recorder.finish()
            assert history.tracker.database.stat().st_size <= 4 * 2**20
        assert len(await history.checkpoints()) == 3
        await roll_back(history, 1)
        assert state(tmp_path / "work") == last

    asyncio.run(run())
    assert history.tracker.database.stat().st_mode & 0o077 == 0


def test_a_file_too_large_to_copy_is_not_replaced(tmp_path):
    file = write(tmp_path / "large", b"x" * 2_000_000)
    disk = LocalDisk(begin(history_of(tmp_path, max_total_size_mb=4)).before_write)
    with pytest.raises(TekneError, match="No copy"):
        asyncio.run(disk.write(file, b"new"))
    assert file.stat().st_size == 2_000_000


def test_a_command_that_makes_too_many_files_still_has_its_other_changes_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(entries, "MAX_PATHS", 5)
    history, file = history_of(tmp_path), write(tmp_path / "work/a", "old")

    async def run():
        await (recorder := begin(history)).before_command([], [])
        for name in "abcdefgh":
            write(file.with_name(name), "new")
        await recorder.finish()
        await roll_back(history, 1)
        assert await begin(history).before_command([], []) == [file.parent]

    asyncio.run(run())
    assert file.read_text() == "old"


def test_a_rollback_does_not_follow_a_link_that_took_a_folders_place(tmp_path):
    history, file = history_of(tmp_path), write(tmp_path / "work/docs/a", "inside")
    outside = write(tmp_path / "outside/a", "outside")

    async def run():
        await LocalDisk((recorder := begin(history)).before_write).write(file, b"changed")
        await recorder.finish()
        shutil.rmtree(file.parent)
        file.parent.symlink_to(outside.parent)
        return await roll_back(history, 1)

    assert asyncio.run(run()).left == {bytes(file): "its folder has become a link"}
    assert outside.read_text() == "outside"


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("cat a | grep -c x >/dev/null 2>&1", None),
        ("cd src && git log -3; sed -n '/new/p' a; sed -e 's/a/b/' a", None),
        ("for f in *; do wc -l $f; done; x=$(date)", None),
        ("awk '$1 > 2 {s += $1} END {print s}' a; uniq -c a; curl -sL example.com", None),
        ("echo $(python make.py)", []),
        ("awk '{print > $1}' a", []),
        ("sed 's/a/b/w out' a", ["a"]),
        ("uniq a b", []),
        ("git stash", []),
        ("./ls", []),
        ("echo 'unclosed", []),
        ("find . -exec touch {} +", []),
        ("sort -o b a", ["b"]),
        ("(ls; ls) >> log", ["log"]),
        ("cd src; sed -i s/a/b/ c", ["src/c"]),
        ("sudo mv a b", ["a", "b"]),
    ],
)
def test_which_commands_may_change_files_and_which_files_they_name(tmp_path, command, named):
    effects = effects_of(command, tmp_path, Path)
    assert bool(effects.folders) is (named is not None)
    assert effects.named == [tmp_path / name for name in named or ()]
