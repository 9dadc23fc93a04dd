"""Reading documents through `read_file` and `search_files`. Those from LibreOffice are in test_libreoffice.py."""

import io
import random
import zipfile

import openpyxl
import pytest
from PIL import Image

from tekne.contracts.errors import TekneError
from tekne.tools.documents import formats
from tekne.tools.documents.formats import SUFFIXES, text_of
from tekne.tools.documents.number_formats import displayed
from tests.support.command import write
from tests.support.documents import LEDGER, contract, form, ledger, pdf, scan, slides, word
from tests.support.scripted import call
from tests.support.site import PICTURE


def read(path, **arguments):
    return call("read_file", path=path, **arguments)


def images_sent(request):
    parts = (part for each in request["messages"] if isinstance(each["content"], list) for part in each["content"])
    return sum(part["type"] == "image_url" for part in parts)


def test_a_word_file_says_what_it_says_and_marks_the_rest():
    assert text_of(contract(), ".docx").split("\n") == [
        "[Changes are tracked. The text is shown with them accepted, and each is named after its paragraph.]",
        "# 임대 계약",
        "The tenant may not sublet. [Tracked: Kim inserted “not ”; Kim deleted “ freely”]",
        "In a control",
        "Due 3 May, to 李明",
        "[Formula: (a)/(b)] [Hidden: unseen] ~~struck~~ 10^(3) 漢字(한자)",
        "1. Rent",
        "Between",
        "2. Repairs",
        "제3조 Notice",
        "  3.가 In writing",
        "| 500 | (merged) | c |",
        "| --- | --- | --- |",
        r"| tall | \| \| nested \| |  |",
        "| (merged) |  | end |",
        "Beside a box",
        "[Text box]",
        "In a box",
        "[End of text box]",
        "[Image, not shown]",
        "Disputed[Comment 0]",
        "[Page header]",
        "Draft",
        "[Page footer]",
        "Page foot",
        "[Comment 0, by Park]: Is this right?",
        "[Also in the file, in a place that is not known: In unknown markup]",
    ]


def test_a_deck_has_its_charts_data_and_says_what_is_hidden():
    shown = text_of(slides(), ".pptx")
    assert shown.startswith("## Slide 1\n路线图\nIn a group\n| In a table |\n| --- |\nNotes: Speak slowly\n")
    assert "## Slide 2 (hidden)\n[Chart: no title]\n[Series 매출: 서울 = 24; 北京 = 7.5]\n[Image, not shown" in shown


def test_a_workbook_is_shown_as_displayed_with_addresses(tekne, use):
    for name in ("a.xlsx", "a.xlsm", "renamed.xls"):
        write(tekne.work / name, ledger())
    write(tekne.work / "bank.xls", "<table><tr><td>입금</td></tr></table>")
    whole, *same, part, named, missing, bank = use(
        *map(read, ("a.xlsx", "a.xlsm", "renamed.xls")),
        read("a.xlsx", range="매출!B2:C2"),
        read("a.xlsx", range="Q1"),
        read("a.xlsx", range="Costs!A1"),
        read("bank.xls"),
    )
    assert same == [whole, whole] and all(line in whole.split("\n") for line in LEDGER)
    assert "| 5 | =SUM(B2:B4) |" in whole and "has not been worked out" in whole and "by Park: Check this" in whole
    assert part.split("\n")[1:3] == ["| Row | B | C (hidden) |", "| 2 | 7.5% | 37:30 |"]
    assert named.startswith("## Sheet Q1 (A1:A1, hidden)") and "매출" not in named
    assert "The sheets are: 매출, Q1" in missing and "입금" in bank


def test_a_large_workbook_gives_its_shape_and_each_row_once(tekne, model):
    book = openpyxl.Workbook()
    book.active.title, book.create_sheet("Other")["A1"] = "It's big", "small"
    for number in range(1, 1201):
        book.active.append([f"row-{number}", "가" * (number % 90)] if number % 7 else [])
    book.save(tekne.work / "big.xlsx")

    def follow(request):
        _, has_more, rest = request.results[-1].partition('Continue with range="')
        return read("big.xlsx", range=rest.partition('"')[0]) if has_more else "Done."

    model.script(read("big.xlsx"))
    model.otherwise = follow
    tekne.ask("Read it")
    first, *_ = pages = model.requests[-1].results
    assert "## Sheet It's big (A1:B1200)" in first and "small" in first and len(first) < 3000
    seen = [int(word[4:]) for page in pages for word in page.split() if word.startswith("row-")]
    assert seen == [number for number in range(1, 1201) if number % 7]


def test_any_number_format_gives_text_and_keeps_a_plain_numbers_value():
    draw = random.Random(0)
    signs = [
        "0",
        "#",
        "?",
        ".",
        ",",
        "%",
        ";",
        "/",
        "E+",
        "y",
        "m",
        "d",
        "h",
        "s",
        "[h]",
        "[<5]",
        '"',
        "\\",
        "[",
        "_",
        "@",
    ]
    for _ in range(5000):
        value = draw.choice([0, 1, -1]) * 10 ** draw.uniform(-9, 18)
        assert displayed(value, "".join(draw.choices(signs, k=draw.randrange(9))))
        assert float(displayed(value, "#,##0.00").replace(",", "")) == pytest.approx(value, abs=0.0056, rel=1e-14)


def test_a_filled_form_shows_its_values():
    shown = text_of(form("김민수", agreed=True), ".pdf")
    assert "[Form field name: 김민수]\n[Form field agree: ☒ Yes]\n[Comment: Sign here]" in shown


def test_images_and_scans_go_to_the_model_a_few_pages_at_a_time(tekne, model, use):
    write(tekne.work / "dot.png", PICTURE)
    write(tekne.work / "scan.pdf", scan(7))
    write(tekne.work / "text.pdf", pdf("One", "Two"))
    Image.new("1", (9, 9)).save(tekne.work / "fax.tif", save_all=True, append_images=[Image.new("1", (9, 9))])
    counts = {"dot.png": 1, "scan.pdf": 5, "text.pdf": 0, "fax.tif": 2}
    for arguments, count in [
        *(({"path": name}, count) for name, count in counts.items()),
        ({"path": "text.pdf", "range": "2"}, 1),
    ]:
        use(call("read_file", **arguments))
        assert images_sent(model.requests[-1]) == count
    assert "Continue with offset=11" in use(read("scan.pdf"))[0]


def test_a_model_that_sees_reads_them_for_one_that_does_not(tekne, model, use):
    write(tekne.work / "scan.pdf", scan(1))
    tekne.configure(auxiliary={"vision": {"provider": "custom", "model": "seer", "base_url": model.url}})
    *_, result = use(read("scan.pdf"), "Invoice 42")
    assert "Invoice 42" in result
    assert [(each["model"], images_sent(each)) for each in model.requests] == [
        ("scripted", 0),
        ("seer", 1),
        ("scripted", 0),
    ]


def test_a_file_that_a_tool_cannot_take_leads_to_the_one_that_can(tekne, use):
    tekne.configure(skills={"starter": True})
    for name, data in {
        "보고서.hwpx": word(),
        "old.doc": b"\xd0\xcf\x11\xe0" + bytes(99),
        "a.docx": word(),
        "a.pdf": pdf("One"),
    }.items():
        write(tekne.work / name, data)
    hangul, old, patched, patched_pdf, written, searched = use(
        read("보고서.hwpx"),
        read("old.doc"),
        call("patch", path="a.docx", old_string="First", new_string="Second"),
        call("patch", path="a.pdf", old_string="One", new_string="Three"),
        call("write_file", path="new.xlsx", content="a,b"),
        call("tool_search", query="edit excel xlsx spreadsheet"),
    )
    assert "tekne mcp add kordoc -- npx -y kordoc mcp" in hangul and "--convert-to docx" in old
    assert '"word-documents"' in patched and '"pdf-files"' in patched_pdf and '"excel"' in written
    assert "excel: Edit or create" in searched.partition("\n\n")[0]


@pytest.mark.parametrize("backend", ["local", pytest.param("sandbox", marks=pytest.mark.external)])
def test_search_looks_inside_documents_and_names_those_that_it_could_not(tekne, use, backend):
    tekne.configure(terminal={"backend": backend})
    files = {"lease.docx": contract(), "a.xlsx": ledger(), "b.pdf": pdf("May not stay"), "c.pptx": slides()}
    for name, data in (
        files | {"scan.pdf": scan(1), "broken.docx": b"no", "x.hwp": bytes(9), "n.txt": "may not"}
    ).items():
        write(tekne.work / name, data)
    [found] = use(call("search_files", pattern="(?i)may not|02134|路线"))
    for hit in (
        "n.txt:1:",
        "lease.docx:3:The tenant may not",
        "a.xlsx:매출!2:| 02134",
        "b.pdf:2:May",
        "c.pptx:2:路线图",
    ):
        assert hit in found
    assert "shows): scan.pdf]" in found and "says why): broken.docx, x.hwp]" in found


@pytest.mark.parametrize("suffix", sorted(SUFFIXES))
def test_a_file_that_is_not_what_its_name_says_is_refused_with_a_fix(suffix):
    for data in (b"", b"plain text", word()[:900], pdf("Secret", password="pw")):
        with pytest.raises(TekneError, match="save a plain copy"):
            text_of(data, suffix)


def test_limits_hold_for_what_is_unpacked_and_for_what_is_read(monkeypatch):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(2000))
    monkeypatch.setattr(formats, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(TekneError, match="unpacks to over"):
        text_of(packed.getvalue(), ".docx")
    monkeypatch.setattr(formats, "MAX_CHARACTERS", 25)
    assert text_of(pdf("One", "Two"), ".pdf") == "## Page 1 of 2\nOne\n[The rest is past the limit of 25 characters.]"
