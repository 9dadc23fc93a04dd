"""What the file tools refuse to replace, and what they keep of a file that they change."""

import os

import pytest

from tests.support.command import require_program, write
from tests.support.scripted import call, shell

READ, WRITE = call("read_file", path="a.txt"), call("write_file", path="a.txt", content="new\n")
PATCH = call("patch", path="a.txt", old_string="line 7\n", new_string="seven\n")
LONG = "".join(f"line {n}\n" for n in range(700))


@pytest.mark.parametrize(
    ("steps", "told"),
    [
        ([], "have not read it"),
        ([READ], "offset=501"),
        ([PATCH], "only part"),
        ([call("read_file", path="a.txt", offset=600)], "offset=1,"),
        ([call("read_file", path="a.txt", limit=900), shell("echo mine >> a.txt")], "changed since"),
    ],
)
def test_a_file_that_the_model_does_not_know_is_not_replaced(tekne, use, steps, told):
    file = write(tekne.work / "a.txt", LONG)
    assert told in use(*steps, WRITE)[-1] and "line 699" in file.read_text()


def test_one_that_it_has_read_to_the_end_or_written_is(tekne, use):
    file = write(tekne.work / "a.txt", LONG)
    again = call("write_file", path="./a.txt", content="newer\n")
    use(READ, call("read_file", path="a.txt", offset=501), PATCH, WRITE, again)
    assert file.read_text() == "newer\n"


def test_text_is_never_saved_under_a_binary_formats_name(tekne, use):
    report = write(tekne.work / "report.docx", b"PK\x03\x04")
    results = use(
        call("write_file", path="report.docx", content="text"),
        call("write_file", path="out.XLSX", content="a,b"),
        call("patch", mode="patch", patch="*** Add File: b.pdf\n+text"),
    )
    assert all("binary format" in each for each in results)
    assert list(tekne.work.iterdir()) == [report] and report.read_bytes() == b"PK\x03\x04"


@pytest.mark.parametrize("backend", ["local", pytest.param("sandbox", marks=pytest.mark.external)])
def test_links_and_the_owner_stay_and_a_read_only_file_asks(tekne, use, backend):
    if backend == "sandbox":
        require_program("bwrap")
    tekne.configure(terminal={"backend": backend})
    file, link = write(tekne.work / "a.txt", LONG), tekne.work / "link.txt"
    link.hardlink_to(file)
    if os.geteuid() == 0 and backend == "local":
        os.chown(file, 1234, 1234)
    file.chmod(0o444)
    owner = file.stat().st_uid
    assert "read-only file" in use(PATCH)[0] and file.read_text() == LONG
    use(PATCH, flags=["--yolo"])
    assert "seven" in link.read_text() and (file.stat().st_uid, file.stat().st_mode & 0o777) == (owner, 0o444)
