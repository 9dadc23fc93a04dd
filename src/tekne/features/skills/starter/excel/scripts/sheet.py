# /// script
# dependencies = ["lxml>=5", "openpyxl>=3.1"]
# ///
"""Change a workbook's cells and nothing else, or list what saving it with openpyxl would lose."""

import argparse
import io
import json
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
import zipfile
from bisect import bisect_left
from collections.abc import Callable, Iterator
from copy import deepcopy
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import openpyxl
from lxml import etree
from openpyxl.formula.translate import Translator
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils import get_column_letter
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH
from openpyxl.worksheet.cell_range import CellRange

MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
AFTER_CALC = "oleSize customWorkbookViews pivotCaches smartTagPr smartTagTypes webPublishing fileRecoveryPr extLst"
# Excel stores the functions that it has gained since 2007 under a prefix, and shows #NAME? without it.
NEWER = r"(?i)(?<![\w.])(XLOOKUP|XMATCH|IFS|IFNA|SWITCH|CONCAT|TEXTJOIN|MAXIFS|MINIFS|DAYS|STDEV\.[SP])\("


class Workbook:
    def __init__(self, data: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            self.parts = {name: archive.read(name) for name in archive.namelist()}
        self.changed: dict[str, Any] = {}
        targets = {each.get("Id"): each.get("Target") for each in self.xml("xl/_rels/workbook.xml.rels")}
        self.sheets = {
            each.get("name"): "xl/" + targets[each.xpath("string(@*[local-name()='id'])")].removeprefix("/xl/")
            for each in self.xml("xl/workbook.xml").iter("{*}sheet")
        }

    def xml(self, name: str) -> Any:
        if name not in self.changed:
            self.changed[name] = etree.fromstring(self.parts[name], etree.XMLParser(resolve_entities=False))
        return self.changed[name]

    def formulas(self) -> Iterator[tuple[str, Any]]:
        for name, part in self.sheets.items():
            if part in self.changed or re.search(rb"<(\w+:)?f[ >]", self.parts[part]):
                yield from ((name, each.getparent()) for each in list(self.xml(part).iterfind("{*}sheetData//{*}f")))

    def saved(self) -> bytes:
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in self.parts.items():
                if name in self.changed:
                    data = etree.tostring(self.changed[name], encoding="UTF-8", xml_declaration=True, standalone=True)
                archive.writestr(name, data)
        return file.getvalue()


def put(book: Workbook, name: str, row: int, column: int, value: Any) -> None:
    sheet, address = book.xml(book.sheets[name]), f"{get_column_letter(column)}{row}"
    refuse_if_bound(book, name, address)
    rows = sheet.find("{*}sheetData")
    line = child_at(rows, "row", str(row), lambda each: int(each.get("r")))
    line.attrib.pop("spans", None)
    cell = child_at(line, "c", address, lambda each: coordinate_to_tuple(each.get("r"))[1])
    if not cell.get("s") and not len(cell) and row > 2 and (previous := line.getprevious()) is not None:
        for above in previous.iterfind(f"{{*}}c[@r='{get_column_letter(column)}{row - 1}'][@s]"):
            cell.set("s", above.get("s"))
    for formula in cell.iterfind("{*}f[@t='shared'][@ref]"):
        # The other cells of a filled-down formula hold only a pointer to this one.
        source = Translator(f"={formula.text}", address)
        for other in rows.findall(f".//{{*}}f[@si='{formula.get('si')}']"):
            other.attrib.clear()
            other.text = source.translate_formula(other.getparent().get("r"))[1:]
    cell[:] = []
    for key in ("t", "cm", "vm"):
        cell.attrib.pop(key, None)
    if isinstance(value, str):
        cell.set("t", "inlineStr")
        text = etree.SubElement(etree.SubElement(cell, f"{MAIN}is"), f"{MAIN}t")
        text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        text.text = re.sub(r"[\0-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)", lambda each: f"_x{ord(each[0]):04X}_", value)
    elif isinstance(value, dict) and "formula" in value:
        etree.SubElement(cell, f"{MAIN}f").text = re.sub(NEWER, r"_xlfn.\1(", value["formula"].removeprefix("="))
    elif isinstance(value, dict):
        is_mac = book.xml("xl/workbook.xml").xpath("//@date1904[. = '1' or . = 'true']")
        store(cell, (datetime.fromisoformat(value["date"]) - (MAC_EPOCH if is_mac else WINDOWS_EPOCH)) / timedelta(1))
        show_as_date(book, cell)
    elif value is not None:
        store(cell, value)


def child_at(parent: Any, tag: str, reference: str, order: Callable[[Any], int]) -> Any:
    new = etree.Element(MAIN + tag, r=reference)
    at = (
        len(parent)
        if len(parent) and order(parent[-1]) < order(new)
        else bisect_left(list(parent), order(new), key=order)
    )
    if at == len(parent) or order(parent[at]) != order(new):
        parent.insert(at, new)
    return parent[at]


def refuse_if_bound(book: Workbook, name: str, address: str) -> None:
    part, here = book.sheets[name], CellRange(address)
    for each in book.xml(part).iterfind("{*}mergeCells/{*}mergeCell"):
        if here.issubset(CellRange(each.get("ref"))) and not each.get("ref").startswith(f"{address}:"):
            sys.exit(f"{name}!{address} is covered by the merged cell {each.get('ref')}. Write to its first cell.")
    for each in book.xml(part).iterfind("{*}sheetData/*/*/{*}f[@t='array']") if b'"array"' in book.parts[part] else ():
        if here.issubset(CellRange(each.get("ref"))) and each.get("ref") != address:
            sys.exit(f"{name}!{address} is part of the array formula in {each.get('ref')}. Leave it out.")
    for table in re.findall(
        r"tables/[\w.]+", book.parts.get(re.sub(r"([^/]+)$", r"_rels/\1.rels", part), b"").decode()
    ):
        root = book.xml(f"xl/{table}")
        area = CellRange(root.get("ref"))
        if here.issubset(area) and here.min_row == area.min_row and root.get("headerRowCount") != "0":
            sys.exit(f"{name}!{address} heads a table's column, and formulas use its name. Rename it in Excel.")


def store(cell: Any, value: Any) -> None:
    if isinstance(value, bool | str):
        cell.set("t", "b" if isinstance(value, bool) else "e" if re.fullmatch(r"#[A-Z/0]+[!?]?", value) else "str")
    etree.SubElement(cell, f"{MAIN}v").text = str(int(value) if isinstance(value, bool) else value)


def show_as_date(book: Workbook, cell: Any) -> None:
    styles = book.xml("xl/styles.xml")
    codes = BUILTIN_FORMATS | {int(each.get("numFmtId")): each.get("formatCode") for each in styles.iter("{*}numFmt")}
    looks = styles.find("{*}cellXfs")
    look = deepcopy(looks[int(cell.get("s", 0))])
    if not is_date_format(codes.get(int(look.get("numFmtId", 0)), "yy")):
        look.attrib.update({"numFmtId": "14", "applyNumberFormat": "1"})
        if (new := etree.tostring(look)) not in (known := [etree.tostring(deepcopy(each)) for each in looks]):
            looks.append(look)
            looks.set("count", str(len(looks)))
        cell.set("s", str([*known, new].index(new)))


def recalculate(book: Workbook) -> None:
    """A formula's stored value may now be wrong, so it goes. LibreOffice, if it is here, supplies the new one."""
    if not (cells := list(book.formulas())):
        return
    for _, cell in cells:
        cell[:] = cell.findall("{*}f")
        cell.attrib.pop("t", None)
    root = book.xml("xl/workbook.xml")
    if root.find("{*}calcPr") is None:
        later = [at for at, each in enumerate(root) if etree.QName(each).localname in AFTER_CALC.split()]
        root.insert(min(later, default=len(root)), etree.Element(f"{MAIN}calcPr"))
    root.find("{*}calcPr").set("fullCalcOnLoad", "1")
    if not (office := shutil.which("soffice") or shutil.which("libreoffice")):
        print("The formulas were not checked, as LibreOffice is not here. Excel works them out on opening.")
        return
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "in.xlsx")).write_bytes(book.saved())
        options = [
            f"-env:UserInstallation={Path(folder).as_uri()}",
            "--convert-to",
            "xlsx",
            "--outdir",
            f"{folder}/out",
        ]
        subprocess.run([office, "--headless", *options, str(copy)], capture_output=True, check=True, timeout=170)
        worked = Workbook(Path(folder, "out/in.xlsx").read_bytes())
    results = {(name, cell.get("r")): cell for name, cell in worked.formulas()}
    for name, cell in cells:
        if (result := results.get((name, cell.get("r")))) is not None:
            cell.set("t", result.get("t", "n"))
            etree.SubElement(cell, f"{MAIN}v").text = result.findtext("{*}v")
            if result.get("t") == "e":
                print(f"Error value: {name}!{cell.get('r')} gives {result.findtext('{*}v')}")
    print(f"LibreOffice worked out {len(cells)} formulas.")


def set_cells(source: Path, edits: dict[str, dict[str, Any]], output: Path) -> None:
    if not source.exists():
        blank = openpyxl.Workbook(write_only=True)
        for name in edits:
            blank.create_sheet(name)
        blank.save(data := io.BytesIO())
        print(f"There is no {source}, so this is a new workbook.")
    elif source.suffix.lower() != output.suffix.lower():
        sys.exit(f"Give the new file the same ending, {source.suffix}.")
    book, count = Workbook(source.read_bytes() if source.exists() else data.getvalue()), 0
    for name, cells in edits.items():
        if name not in book.sheets:
            sys.exit(f"There is no sheet {name}. These exist: {', '.join(book.sheets)}.")
        etree.strip_elements(book.xml(book.sheets[name]), "{*}dimension")
        for address, given in cells.items():
            top, left = coordinate_to_tuple(address.upper())
            for down, values in enumerate(given if isinstance(given, list) else [given]):
                for across, value in enumerate(values if isinstance(values, list) else [values]):
                    put(book, name, top + down, left + across, value)
                    count += 1
    # Excel rebuilds the list of formulas if it is missing, and calls the file damaged if it is stale.
    book.parts.pop("xl/calcChain.xml", None)
    for listing in (book.xml("[Content_Types].xml"), book.xml("xl/_rels/workbook.xml.rels")):
        listing[:] = [each for each in listing if "calcChain" not in str(each.attrib)]
    recalculate(book)
    openpyxl.load_workbook(io.BytesIO(result := book.saved()), read_only=True)
    output.write_bytes(result)
    print(f"Set {count} cells in {output}.")


def risks(path: Path) -> None:
    with warnings.catch_warnings(record=True, action="always") as warned:
        openpyxl.load_workbook(path, keep_vba=path.suffix == ".xlsm", rich_text=True).save(copy := io.BytesIO())
    parts = Workbook(path.read_bytes()).parts
    before, after = (
        {re.sub(r"\d+|\.\w+$", "", name) for name in each} for each in (parts, Workbook(copy.getvalue()).parts)
    )
    rebuilt = r"_rels|calcChain|sharedStrings|docProps|comments$|vmlDrawing|/$"
    lost = [f"the part {name}" for name in sorted(before - after) if not re.search(rebuilt, name)]
    lost += [str(each.message) for each in warned or ()]
    lost += ["the formatting of charts"] * ("xl/charts/chart" in before)
    lost += ["shapes and text boxes"] * any(b"<xdr:sp " in data or b"<xdr:sp>" in data for data in parts.values())
    print("\n".join(f"Would be lost: {each}" for each in lost) or "openpyxl keeps all that is in it.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("risks").add_argument("workbook", type=Path)
    setting = commands.add_parser("set")
    for name in ("workbook", "edits", "output"):
        setting.add_argument(name, type=Path)
    given = parser.parse_args()
    try:
        if given.command == "risks":
            risks(given.workbook)
        else:
            set_cells(given.workbook, json.loads(given.edits.read_bytes()), given.output)
    except (OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile, subprocess.SubprocessError) as error:
        sys.exit(f"Nothing was written: {error!r}. Check the paths and the edits, and that the file is .xlsx or .xlsm.")


if __name__ == "__main__":
    main()
