import asyncio
import hashlib
import shutil
import subprocess
from contextlib import aclosing, closing
from pathlib import Path

import pytest

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.contracts.extension import Request
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.options import Options
from tekne.runtime.slash import interpret
from tests.support.command import eventually, session_of, write
from tests.support.scripted import call, shell

COMMIT = "git add -A && git -c user.name=test -c user.email=test@example.com commit -qm work"


def sh(folder, command):
    return subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True, text=True).stdout


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): (path.read_bytes(), path.stat().st_mode) for path in files}


def chat(tekne, *lines, code=0):
    return tekne.run("chat", "-Q", "--yolo", input="\n".join(lines), code=code)


@pytest.fixture
def repository(tekne):
    write(tekne.work / "src/a.txt", "one\n")
    sh(tekne.work, f"git init -q && {COMMIT}")
    return tekne.work


def test_a_rollback_restores_every_byte_and_never_touches_the_users_repository(tekne, model, repository):
    write(repository / ".gitattributes", "* text eol=lf\n")
    write(repository / "윈도우 *.txt", "one\r\ntwo\r\n").chmod(0o755)
    write(repository / "vendor/lib/code.py", "nested")
    sh(repository / "vendor/lib", "git init -q")
    before = contents(repository)
    model.script(
        shell('rm -r src vendor/lib/code.py; echo file > src; for f in 윈*; do echo x > "$f"; done'),
        call("write_file", path="new/b.txt", content="new"),
        "Changed.",
        shell("ls"),
        "Looked.",
    )
    shown = chat(tekne, "Make a mess", "Look", "/rollback", "/rollback diff 1", "/rollback 1", "What now?").stdout

    assert "1. " in shown and "before “Make a mess”: 5 files (new/b.txt, src, " in shown and "2. " not in shown
    assert "-nested" in shown and "rolled back these files" in model.requests[-1].last
    assert contents(repository) == before

    chat(tekne, "/rollback 1 new/b.txt")
    assert contents(repository).keys() - before.keys() == {"new/b.txt"} and (repository / "src").is_dir()


def test_a_rollback_loses_nothing_that_the_checkpoint_did_not_cover(tekne, model):
    tekne.configure(checkpoints={"max_file_size_mb": 1})
    write(tekne.work / ".gitignore", "private/\n")
    write(tekne.work / "private/key", "ignored then")
    write(tekne.work / "shrinks", b"x" * 2_000_000)
    write(tekne.work / "grows", "small")
    model.script(shell("sh -c 'rm .gitignore; echo now > shrinks; head -c 2000000 /dev/zero > grows'"))
    assert "Not put back (no copy is kept): shrinks." in chat(tekne, "Change", "/rollback 1").stdout
    assert (tekne.work / "private/key").exists() and (tekne.work / "shrinks").read_text() == "now\n"
    assert (tekne.work / "grows").read_text() == "small"
    assert "no checkpoint 9" in chat(tekne, "/rollback 9", code=1).stderr
    chat(tekne, "/rollback 1")
    assert (tekne.work / "grows").stat().st_size == 2_000_000


def test_only_the_newest_checkpoints_are_kept_and_none_if_they_are_turned_off(tekne, model):
    tekne.configure(checkpoints={"max_snapshots": 2, "enabled": False})
    for number in range(4):
        model.script(shell(f"echo {number} > count"), "Done.")
    assert "turned off" in chat(tekne, "Zero", "/rollback").stdout
    tekne.configure(checkpoints={"enabled": True})
    listed = chat(tekne, "One", "Two", "Three", "/rollback").stdout
    assert "“Three”" in listed and "“Two”" in listed and "“One”" not in listed
    assert "no checkpoints" in chat(tekne, "/rollback clear", "/rollback").stdout


def test_a_request_that_only_reads_takes_no_checkpoint(tekne, use):
    write(tekne.work / "a.csv", "x,2\n")
    use(
        call("read_file", path="a.csv"),
        shell("ls -la 2>/dev/null && cat a.csv | sort -n | uniq -c | awk -F, '$2 > 1 {print $1}' 2>&1"),
        shell("find . -name '*.csv' | xargs wc -l; git status; sed -n 1p a.csv"),
    )
    assert not (tekne.home / "checkpoints").exists()


def test_what_is_replaced_outside_the_folder_or_ignored_comes_back_without_git(tekne, model):
    (programs := tekne.root / "bin").mkdir()
    for name in ("bash", "rm", "mv"):
        (programs / name).symlink_to(shutil.which(name))
    tekne.env["PATH"] = str(programs)
    user = tekne.root / "user"
    write(tekne.work / ".gitignore", "*.local\n")
    for path in (tekne.work / "a.local", tekne.work / "b.local", user / "notes.txt", user / "old/c", user / "d.pdf"):
        write(path, f"text of {path.name}").chmod(0o600)
    before = contents(user), contents(tekne.work)
    model.script(
        call("patch", path="~/notes.txt", old_string="text", new_string="ruin"),
        call("patch", path="a.local", old_string="text", new_string="ruin"),
        call("write_file", path="~/new/deep/e.txt", content="new"),
        shell("echo ruin > b.local; rm -r ~/old; mv ~/*.pdf ~/new"),
    )
    assert "7 files" in chat(tekne, "Ruin", "/rollback").stdout
    chat(tekne, "/rollback 1")
    assert (contents(user), contents(tekne.work)) == before and not (user / "new").exists()


def test_in_a_folder_too_large_to_copy_the_files_that_are_named_are_kept(tekne, model):
    user = tekne.root / "user"
    for name in ("a", "b", "project/c"):
        write(user / name, "old")
    before = contents(user)
    model.script(call("patch", path="a", old_string="old", new_string="new"), shell("rm b; cd project; sh -c '>c'"))
    run = tekne.run("chat", "--yolo", input="Ruin\n/rollback 1", cwd=user)
    assert "too large to copy" in run.stderr and contents(user) == before


def test_a_file_that_became_a_folder_comes_back_and_nothing_unsaved_is_deleted(tekne, model):
    tekne.configure(checkpoints={"max_file_size_mb": 1})
    write(tekne.work / ".gitignore", "*.log\n")
    write(tekne.work / "data", "a file").chmod(0o600)
    model.script(shell("sh -c 'rm data; mkdir data; cd data; echo x >small; echo y >a.log; seq 400000 >large'"))
    shown = chat(tekne, "Change", "/rollback 1").stdout
    assert contents(tekne.work)["data"] == (b"a file", 0o100600) and "data.kept-1" in shown
    assert sorted(path.name for path in (tekne.work / "data.kept-1").iterdir()) == ["a.log", "large"]


def test_what_was_only_moved_is_moved_back_though_it_has_no_copy(tekne, model):
    tekne.configure(checkpoints={"max_file_size_mb": 1})
    write(tekne.work / "film.mp4", b"x" * 2_000_000)
    write(tekne.work / "app/.git/HEAD", "main")
    before = contents(tekne.work)
    model.script(shell("mkdir sorted; for each in film.mp4 app; do mv $each sorted; done"))
    chat(tekne, "Tidy", "/rollback 1")
    assert contents(tekne.work) == before and not (tekne.work / "sorted").exists()


def test_undo_offers_the_turns_files_and_leaves_what_the_user_did_since(tekne, model):
    for name in "abc":
        write(tekne.work / name, "old")
    model.script(shell("echo 1 >a"), "Done.", shell("echo 2 >a; echo 2 >b; echo 2 >new"), "Done.")
    session = session_of(chat(tekne, "First", "Second secret"))
    for name in ("b", "c", "mine"):
        write(tekne.work / name, "the user's")

    def resumed(*lines):
        return tekne.run("chat", "-Q", "--resume", session, input="\n".join(lines)).stdout

    assert "2 files (a, new). `/undo files`" in resumed("/undo") and (tekne.work / "new").exists()
    shown = resumed("/undo files", "/rollback")
    assert "changed again later: 1 file (b)" in shown and "secret" not in shown
    assert {name: data for name, (data, _) in contents(tekne.work).items()} == {"a": b"1\n"} | dict.fromkeys(
        ("b", "c", "mine"), b"the user's"
    )
    resumed("/undo", "/undo files")
    assert (tekne.work / "a").read_text() == "old"


def test_sub_agents_and_scripts_change_files_under_the_requests_checkpoint(tekne, model):
    outside = write(tekne.root / "user/a", "old")
    model.script(
        call("delegate_task", goal="Change it"),
        call("patch", path=str(outside), old_string="old", new_string="new"),
        "Changed.",
        call("execute_code", code="open('made', 'w').close()"),
    )
    assert "2 files" in chat(tekne, "Go", "/rollback", "/rollback 1").stdout
    assert outside.read_text() == "old" and not contents(tekne.work)


def test_a_request_that_was_killed_can_be_rolled_back(tekne, model):
    write(tekne.work / "a", "old")
    model.script(shell("sh -c 'echo new >a; sleep 300'"))
    process = tekne.start("chat", "-Q", "-q", "Go")
    eventually(tekne.sleepers)
    process.kill()
    process.communicate()
    chat(tekne, "/rollback 1")
    assert (tekne.work / "a").read_text() == "old"


def test_the_first_releases_checkpoints_still_restore(tekne, model):
    """The archive is the repository that release 0.1.0 made of two requests; the files below are what they left."""
    key = hashlib.sha256(f"\0{tekne.work}".encode()).hexdigest()[:16]
    shutil.unpack_archive(Path(__file__).with_name("first_release_checkpoints.zip"), tekne.home / "checkpoints" / key)
    for name, text in {"a.txt": "third\n", "new.txt": "new\n", ".gitignore": "*.log\n", "x.log": "log\n"}.items():
        write(tekne.work / name, text)
    shown = chat(tekne, "/rollback", "/rollback 1").stdout
    assert "1. " in shown and "“Two”" in shown and "“One”" in shown
    assert (tekne.work / "a.txt").read_text() == "second\n" and not (tekne.work / "new.txt").exists()
    chat(tekne, "/rollback 3")
    assert (tekne.work / "a.txt").read_text() == "first\n" and (tekne.work / "x.log").exists()
    assert contents(tekne.work)["bin/run.sh"] == (b"echo\r\n", 0o100755)


def test_a_retry_keeps_a_bundles_instruction_and_the_mark_of_outside_text(tekne, model):
    tekne.add_skill("tidy", "Tidy up")
    tekne.run("bundles", "create", "house", "-s", "tidy", "-i", "Never throw anything away.")
    chat(tekne, "/house the desk", "/retry")
    assert "Never throw anything away." in model.requests[-1].last and len(model.requests) == 2

    async def retried():
        with closing(App(Home(tekne.home), FEATURES)) as app:
            async with aclosing(Chat(app, Options(purpose="delegation", cwd=str(tekne.work)))) as conversation:
                await conversation.open()
                await conversation.send(request)
                return await interpret(conversation, "/retry")

    request = Request("Forwarded text", untrusted=True, briefing="[Forwarded]")
    assert asyncio.run(retried()) == request


@pytest.mark.parametrize(
    ("work", "kept"),
    [
        ("mkdir __pycache__; touch __pycache__/x", ""),
        ("echo two > b.txt", "files that are not committed"),
        ("echo result > out.ignored", "files that are not committed"),
        (f"echo two > b.txt; {COMMIT}", "commits that are not merged"),
        (f"git checkout -q --detach; echo two > b.txt; {COMMIT}", "commits that are not merged"),
    ],
)
def test_a_worktree_is_removed_only_if_it_holds_no_work(tekne, model, repository, work, kept):
    write(repository / ".git/info/exclude", "*.ignored\n__pycache__/\n")
    model.script(shell(f"pwd; {work}"), "Done.", shell("pwd"))
    run = tekne.ask("Work", "-w", cwd=repository / "src")

    worktrees = list(repository.glob(".worktrees/tekne-*"))
    assert len(worktrees) == len(sh(repository, "git branch --list 'tekne/*'").splitlines()) == bool(kept)
    assert kept in run.stderr and sh(repository, "git status --porcelain") == ""
    if work == "echo two > b.txt":
        tekne.ask("Continue", "-w", "--resume", session_of(run))
        assert str(Path(worktrees[0], "src")) in model.requests[-1].last


def test_a_worktree_needs_a_repository(tekne):
    assert "-w needs a git repository" in tekne.ask("Work", "-w", code=1).stderr
