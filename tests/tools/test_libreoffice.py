"""Files that LibreOffice makes, and its own view of how a cell is displayed."""

import csv

import openpyxl
import pytest

from tekne.tools.documents.formats import text_of
from tekne.tools.documents.number_formats import displayed
from tests.support.command import write
from tests.support.documents import LEDGER, contract, converted, ledger
from tests.support.scripted import call

pytestmark = pytest.mark.external

CODES = (
    *("0", "0.00", "#,##0", "#,##0.00;(#,##0.00)", "0.0%", "00000", "000-0000-0000", "0.00E+00", "##0.0E+0", "0.0#"),
    *('#,##0"원"', "[$₩-412]#,##0", '"¥"#,##0.00', '#,##0,"천"', "# ?/?", "# ?/8", '[Red]0.0;[Blue]\\-0.0;"nil"'),
    *(
        '_-* #,##0_-;\\-* #,##0_-;_-* "-"_-;_-@_-',
        '[>=1000]0.0,"k";[<0]\\-0;0',
        "[h]:mm",
        "h:mm:ss",
        "h:mm AM/PM",
        "mm:ss.0",
    ),
    *("yyyy-mm-dd", 'yyyy"년" m"월" d"일"', "d-mmm-yy", "dddd, mmmm d", "yyyy/m/d h:mm"),
)


def test_numbers_are_displayed_as_libreoffice_displays_them(tmp_path):
    book, cases = openpyxl.Workbook(), []
    for code in CODES:
        is_date, is_time = "y" in code or "dddd" in code, ":" in code
        for value in (
            (45_000, 45_658.75) if is_date else (0.5, 1.5625, 0.01) if is_time else (0.075, 2.675, 2134, -1234567.89)
        ):
            cases.append((value, code))
            book.active.cell(len(cases), 1, value).number_format = code
    book.save(tmp_path / "a.xlsx")
    rows = csv.reader(
        converted(tmp_path / "a.xlsx", "csv:Text - txt - csv (StarCalc):44,34,76").read_text("utf-8").splitlines()
    )
    expected = {case: " ".join(row[0].split()) for case, row in zip(cases, rows, strict=True)}
    assert {case: displayed(*case) for case in cases} == expected


def test_its_workbooks_read_alike_in_each_format(tekne, use):
    source = write(tekne.root / "a.xlsx", ledger())
    names = [converted(source, suffix, tekne.work).name for suffix in ("xlsx", "xls", "ods")]
    *results, formulas = use(
        *(call("read_file", path=name) for name in names), call("read_file", path="a.xlsx", formulas=True)
    )
    for result in results:
        assert set(LEDGER) <= set(result.split("\n")) and "Check this" in result
    assert "{=SUM(B2:B4)}" in formulas


def test_a_word_file_that_it_saved_again_keeps_its_words(tmp_path):
    shown = text_of(converted(write(tmp_path / "a.docx", contract()), "docx").read_bytes(), ".docx")
    for words in (
        "may not sublet.",
        "2. Repairs",
        "제3조 Notice",
        "3.가 In writing",
        "nested",
        "Draft",
        "Is this right?",
    ):
        assert words in shown
    assert shown.count("500") == shown.count("In a box") == 1
