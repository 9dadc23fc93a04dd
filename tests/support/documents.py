"""Small documents, written by the libraries that people's own scripts use."""

import io
import subprocess
import tempfile
from pathlib import Path

import docx
import openpyxl
import pptx
import pymupdf
import pypdf
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.comments import Comment
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from tests.support.command import require_program
from tests.support.site import PICTURE

_PROFILE = tempfile.TemporaryDirectory()


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def pdf(*pages, password=""):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = pypdf.PdfWriter()
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, stream = writer.add_blank_page(600, 800), DecodedStreamObject()
        stream.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    return saved(writer.write)


def word():
    document = docx.Document()
    document.add_heading("분기 보고서", 2)
    table = document.add_table(2, 2)
    for index, text in enumerate(["항목", "값", "a|b", "二"]):
        table.cell(*divmod(index, 2)).text = text
    document.add_paragraph("First point", "List Bullet")
    document.add_paragraph("After the table.")
    return saved(document.save)


def slides():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "路线图"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "In a group"
    slide.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "In a table"
    slide.notes_slide.notes_text_frame.text = "Speak slowly"
    second, data = deck.slides.add_slide(deck.slide_layouts[6]), CategoryChartData()
    second.element.set("show", "0")
    data.categories = ["서울", "北京"]
    data.add_series("매출", [24, 7.5])
    second.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    second.shapes.add_picture(io.BytesIO(PICTURE), 0, 0)
    return saved(deck.save)


def contract():
    """What real documents hold and simple readers drop."""

    def run(text, look=""):
        return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'

    def elements(xml):
        return list(parse_xml(f"<w:x {nsdecls('w', 'm')} xmlns:v='urn:schemas-microsoft-com:vml'>{xml}</w:x>"))

    def add(*pieces, tag="p"):
        document.element.body[-1].addprevious(*elements(f"<w:{tag}>{''.join(pieces)}</w:{tag}>"))

    def level(number, kind, text, start):
        settings = f'<w:start w:val="{start}"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{text}"/>'
        return f'<w:lvl w:ilvl="{number}">{settings}</w:lvl>'

    document, by = docx.Document(), 'w:author="Kim" w:id'
    document.add_heading("임대 계약", 1)
    deleted = f'<w:del {by}="2"><w:r><w:delText xml:space="preserve"> freely</w:delText></w:r></w:del>'
    add(run("The tenant may "), f'<w:ins {by}="1">{run("not ")}</w:ins>', run("sublet"), deleted, run("."))
    add(f"<w:sdtContent><w:p>{run('In a control')}</w:p></w:sdtContent>", tag="sdt")
    field = f'<w:fldSimple w:instr="DOCPROPERTY due">{run("3 May")}</w:fldSimple>'
    add(run("Due "), field, run(", to "), f"<w:sdt><w:sdtContent>{run('李明')}</w:sdtContent></w:sdt>")
    add(
        "<m:oMath><m:f><m:num><m:r><m:t>a</m:t></m:r></m:num><m:den><m:r><m:t>b</m:t></m:r></m:den></m:f></m:oMath>",
        *(run(" "), run("unseen", "<w:vanish/>"), run(" "), run("str", "<w:strike/>"), run("uck", "<w:strike/>")),
        *(run(" 10"), run("3", '<w:vertAlign w:val="superscript"/>'), run(" ")),
        f"<w:r><w:ruby><w:rt>{run('한자')}</w:rt><w:rubyBase>{run('漢字')}</w:rubyBase></w:ruby></w:r>",
    )
    for text, style in (("Rent", "List Number"), ("Between", None), ("Repairs", "List Number")):
        document.add_paragraph(text, style)
    levels = level(0, "decimal", "제%1조", 3) + level(1, "ganada", "%1.%2", 1)
    numbering = document.part.numbering_part.element
    numbering.insert(0, *elements(f'<w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>'))
    numbering.extend(elements('<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>'))
    for depth, text in enumerate(("Notice", "In writing")):
        add(f'<w:pPr><w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="90"/></w:numPr></w:pPr>', run(text))
    cell = document.add_table(3, 3).cell
    cell(0, 0).merge(cell(0, 1)).text, cell(1, 0).merge(cell(2, 0)).text = "500", "tall"
    cell(0, 2).text, cell(2, 2).text, cell(1, 1).add_table(1, 2).cell(0, 1).text = "c", "end", "nested"
    box = f"<v:textbox><w:txbxContent><w:p>{run('In a box')}</w:p></w:txbxContent></v:textbox>"
    add(run("Beside a box"), f'<w:r><w:pict><v:rect style="width:99pt;height:30pt">{box}</v:rect></w:pict></w:r>')
    document.add_picture(io.BytesIO(PICTURE))
    document.add_comment(document.add_paragraph("Disputed").runs, "Is this right?", author="Park")
    add(f"<w:future>{run('In unknown markup')}</w:future>")
    document.sections[0].header.paragraphs[0].text, document.sections[0].footer.paragraphs[0].text = (
        "Draft",
        "Page foot",
    )
    return saved(document.save)


LEDGER = (
    "## Sheet 매출 (A1:C5)",
    "| Row | A | B | C (hidden) |",
    "| 2 | 02134 | 7.5% | 37:30 |",
    "| 4 (hidden) | 2026년 3월 1일 | (1,200.50) |  |",
    "[Merged: A1:B1]",
    "## Sheet Q1 (A1:A1, hidden)",
)
"""Some lines of `ledger`, as it should be read."""


def ledger():
    book = openpyxl.Workbook()
    sheet, hidden = book.active, book.create_sheet("Q1")
    sheet.title, sheet["A1"], sheet["A5"], hidden["A1"], hidden.sheet_state = (
        "매출",
        "合计",
        "=SUM(B2:B4)",
        "x",
        "hidden",
    )
    cells = {"A2": (2134, "00000"), "B2": (0.075, "0.0%"), "C2": (1.5625, "[h]:mm")}
    cells |= {"A4": (46082, 'yyyy"년 "m"월 "d"일"'), "B4": (-1200.5, "#,##0.00;(#,##0.00)")}
    for address, (value, code) in cells.items():
        sheet[address], sheet[address].number_format = value, code
    sheet.row_dimensions[4].hidden = sheet.column_dimensions["C"].hidden = True
    sheet["B2"].comment = Comment("Check this", "Park")
    sheet.merge_cells("A1:B1")
    return saved(book.save)


def form(name="", *, agreed=False):
    document = pymupdf.open()
    page = document.new_page()
    fields = (
        ("name", pymupdf.PDF_WIDGET_TYPE_TEXT, name, 300),
        ("agree", pymupdf.PDF_WIDGET_TYPE_CHECKBOX, agreed, 140),
    )
    for row, (field, kind, value, right) in enumerate(fields):
        page.insert_text((50, 75 + 40 * row), field.title())
        widget = pymupdf.Widget()
        widget.field_name, widget.field_type, widget.field_value = field, kind, value
        widget.rect = pymupdf.Rect(120, 60 + 40 * row, right, 80 + 40 * row)
        page.add_widget(widget)
    page.add_text_annot((50, 150), "Sign here")
    return document.tobytes()


def scan(pages):
    first, *rest = (Image.new("L", (60, 80), number) for number in range(pages))
    return saved(lambda file: first.save(file, "PDF", save_all=True, append_images=rest))


def converted(path, to, folder=None):
    """By LibreOffice, with a profile for each test process."""
    folder, profile = folder or path.parent / "converted", Path(_PROFILE.name).as_uri()
    options = [f"-env:UserInstallation={profile}", "--headless", "--convert-to", to, "--outdir", folder]
    subprocess.run([require_program("soffice"), *options, path], check=True, capture_output=True)
    return folder / f"{path.stem}.{to.partition(':')[0]}"
