"""Files as Windows saves them around the world: read, searched and edited with every other byte kept."""

import random
from pathlib import Path

import pytest

from tekne.contracts.edits import passage_edits
from tekne.contracts.errors import TekneError
from tekne.tools.text_file import TextFile
from tekne.tools.v4a import hunk_edits, parse_patch
from tests.support.command import require_program, write
from tests.support.scripted import call

SAMPLES = {
    "cp949": (
        "이름,주소,금액\r\n김민수,서울특별시 강남구,15000\r\n박지영,부산광역시 해운대구,23000\r\n",
        "부산",
        "대전",
    ),
    "gbk": ("姓名,地址,金额\r\n张伟,北京市朝阳区,15000\r\n李娜,上海市浦东新区,23000\r\n", "上海", "天津"),
    "cp950": ("姓名,地址,金額\r\n陳怡君,臺北市信義區,15000\r\n林志明,高雄市前鎮區,23000\r\n", "高雄", "臺中"),
    "cp932": (
        "名前,住所,金額\r\n山田さくら,東京都千代田区,15000\r\n佐藤ひろし,大阪府大阪市①,23000\r\n",
        "大阪府",
        "京都府",
    ),
    "cp1252": (
        "Name;Straße;Betrag\r\nJürgen Müller;Königsallee;15 €\r\nRenée Köhler;Große Straße;23 €\r\n",
        "Renée",
        "Zoë",
    ),
    "utf-16": ("name,city\r\nAna,Lisboa\r\nBo,서울\r\n", "서울", "부산"),
    "utf-8-sig": ("name,city\r\nAna,Lisboa\r\nBo,서울\r\n", "서울", "부산"),
}


@pytest.mark.parametrize("backend", ["local", pytest.param("sandbox", marks=pytest.mark.external)])
@pytest.mark.parametrize("encoding", SAMPLES)
def test_read_search_patch_and_rewrite(tekne, use, encoding, backend):
    if backend == "sandbox":
        require_program("bwrap")
    tekne.configure(terminal={"backend": backend})
    text, old, new = SAMPLES[encoding]
    file, changed = write(tekne.work / "a.csv", text.encode(encoding)), text.replace(old, new)
    header = text.partition("\r")[0]
    read, found, patched, _ = use(
        call("read_file", path="a.csv"),
        call("search_files", pattern=old),
        call("patch", path="a.csv", old_string=old, new_string=new),
        call("write_file", path="a.csv", content=changed.replace("\r\n", "\n") + "x\n"),
    )
    assert read.startswith(f"1|{header}\n2|") and old in read and found.count(old) == 1 and ":3:" in found
    assert ("[Read as" in read, "It is in" in patched) == (encoding != "utf-8-sig",) * 2
    assert file.read_bytes() == f"{changed}x\r\n".encode(encoding)


def test_the_model_can_name_the_encoding_and_what_it_lacks_is_refused(tekne, use):
    file = write(tekne.work / "a.txt", "Ωμέγα\n".encode("cp1253"))
    unknown, read, _, refused = use(
        call("read_file", path="a.txt", encoding="greekish"),
        call("read_file", path="a.txt", encoding="cp1253"),
        call("patch", path="a.txt", old_string="Ω", new_string="Ο"),
        call("patch", path="a.txt", old_string="α", new_string="한"),
    )
    assert "no encoding" in unknown and read.startswith("1|Ωμέγα") and "cp1253, which has no" in refused
    assert file.read_bytes() == "Ομέγα\n".encode("cp1253")


# Each is spelt as only its bytes can say: in two ways, or not validly at all.
ODD_BYTES = {"cp932": [b"\x87\x90", b"\x81\xe0", b"\xed\x40"], "utf-8": [b"\xff", b"\xc3"], "cp1252": [b"\x81"]}


def random_lines(chance, encoding):
    pieces = [each.encode(encoding, "ignore") for each in ("a", " ", "한", "中", "é", "\t")] + ODD_BYTES.get(
        encoding, []
    )
    ends = chance.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])
    count = chance.randint(1, 8)
    return [
        (
            b"".join(chance.choices(pieces, k=chance.randint(0, 4))) + " ".encode(encoding),
            f"<{n}>".encode(encoding),
            b"".join(chance.choices(pieces, k=chance.randint(0, 4))),
            chance.choice(ends + [""] * (n == count - 1)).encode(encoding),
        )
        for n in range(count)
    ]


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("encoding", ["utf-8", "cp949", "gb18030", "cp932", "cp1252", "utf-16-le"])
def test_a_patch_changes_nothing_outside_its_match(encoding, seed):
    chance = random.Random(seed)
    lines = random_lines(chance, encoding)
    mark = "\ufeff".encode(encoding) if encoding.startswith("utf") and seed % 2 else b""
    at = chance.randrange(len(lines))
    start, old, rest, end = lines[at]
    before, after = (b"".join(b"".join(line) for line in part) for part in (lines[:at], lines[at + 1 :]))
    expected = mark + before + start + "[new]".encode(encoding) + rest + end + after
    # Read as the wrong encoding, the file must come out the same.
    for read_as in (encoding, *["latin-1", "cp1251"] * (encoding != "utf-16-le" and not mark)):
        file = TextFile(Path("a"), mark + before + start + old + rest + end + after, read_as)
        line = file.text.split("\n")[at]
        patch = f"*** Update File: a\n@@\n-{line}\n+{line.replace(f'<{at}>', '[new]')}"
        assert file.edited(passage_edits(file.text, f"<{at}>", "[new]")).data == expected
        assert file.edited(hunk_edits(file.text, parse_patch(patch)[0])).data == expected
        assert file.edited(file.edits_to(file.text.replace(f"<{at}>", "[new]"))).data == expected


def test_a_byte_that_could_not_be_read_is_never_saved_as_a_replacement_mark():
    file = TextFile(Path("a"), b"a\xffb\nc\n")
    with pytest.raises(TekneError, match="cannot be changed safely"):
        file.edited(file.edits_to("x\ufffdy\nc\n"))
