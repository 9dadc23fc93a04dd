import json

import pytest

from tests.support.command import write
from tests.support.scripted import call


def test_a_file_is_written_read_in_pages_and_patched(tekne, use):
    results = use(
        call("write_file", path="문서/a.txt", content="one\n둘\nthree\n"),
        call("read_file", path="문서/a.txt", offset=2, limit=1),
        call("patch", path="문서/a.txt", old_string="둘", new_string="二"),
    )
    assert results[1] == "2|둘\n[There is more. Continue with offset=3.]"
    assert (tekne.work / "문서/a.txt").read_bytes() == "one\n二\nthree\n".encode()


def test_a_patch_keeps_the_byte_order_mark_the_line_ends_and_the_mode(tekne, use):
    file = write(tekne.work / "a.bat", "\ufeffone\r\ntwo\r\n")
    file.chmod(0o755)
    use(call("patch", path="a.bat", old_string="one\ntwo", new_string="1\n2"))
    assert file.read_bytes() == "\ufeff1\r\n2\r\n".encode()
    assert file.stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize(
    ("content", "old", "advice"),
    [
        ("x = 1\nx = 1\n", "x = 1", "occurs 2 times"),
        ("colour = red\n", "color = red", "closest line is: 'colour = red'"),
        ("banana\n", "ana", "occurs 2 times"),
        (bytes(range(256)) * 4, "a", "not text"),
        (" " * 150_000 + "x\n", " \ny", "was not found"),
    ],
    ids=range(5),
)
def test_a_patch_that_does_not_fit_changes_nothing(tekne, use, content, old, advice):
    file = write(tekne.work / "a", content)
    before = file.read_bytes()
    assert advice in use(call("patch", path="a", old_string=old, new_string="y"))[0]
    assert file.read_bytes() == before


def test_a_v4a_patch_changes_all_of_its_files_or_none(tekne, use):
    write(tekne.work / "a", "one\ntwo\n")
    patch = "*** Begin Patch\n*** Add File: b\n+new\n*** Update File: a\n@@\n one\n-{}\n+2\n*** End Patch"
    assert "nothing was changed" in use(call("patch", mode="patch", patch=patch.format("absent")))[0]
    assert not (tekne.work / "b").exists()
    use(call("patch", mode="patch", patch=patch.format("two")))
    assert [(tekne.work / name).read_text() for name in "ab"] == ["one\n2\n", "new\n"]


def test_search_finds_text_and_names_and_skips_what_is_ignored(tekne, use):
    for name in ("src/a.py", "src/b.txt", "build/c.py", ".git/d.py"):
        write(tekne.work / name, "first\n설정 value\n")
    write(tekne.work / ".gitignore", "build/\n")
    assert use(
        call("search_files", pattern="설정", file_glob="*.py"),
        call("search_files", pattern="*.py", target="files"),
        call("search_files", pattern="i", output_mode="count", path="src", limit=1),
    ) == ["src/a.py:2:설정 value", "src/a.py", "src/a.py: 1\n[There is more. Continue with offset=1.]"]


def test_the_plan_is_merged_by_id_and_survives_a_resume(tekne, model, use):
    use(call("todo", todos=[{"id": "1", "content": "plan"}, {"id": "2", "content": "do"}]))
    result = use(call("todo", todos=[{"id": "1", "status": "completed"}], merge=True), flags=["-c"])[-1]
    items = json.JSONDecoder().raw_decode(result)[0]["todos"]
    assert [(item["content"], item["status"]) for item in items] == [("plan", "completed"), ("do", "pending")]


def test_a_question_with_nobody_to_answer_says_how_to_go_on(use):
    assert "Nobody answered" in use(call("clarify", question="Which?", choices=["a", "b"]))[0]


def test_a_file_that_windows_powershell_wrote_is_read_and_stays_utf_16(tekne, use):
    file = write(tekne.work / "out.txt", "하나\r\n".encode("utf-16"))
    read, _ = use(call("read_file", path="out.txt"), call("patch", path="out.txt", old_string="하나", new_string="둘"))
    assert (read, file.read_bytes()) == (
        "1|하나\n[Read as utf-16-le. If that looks wrong, pass another `encoding`.]",
        "둘\r\n".encode("utf-16"),
    )
