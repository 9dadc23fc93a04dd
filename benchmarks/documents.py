"""Whether `read_file` gives every word of some Word files, and what a large workbook costs.

python -m benchmarks.documents DATA_FOLDER [--rows N]

DATA_FOLDER/docx holds test files of mwilliamson/python-mammoth. A file's words are those of all the text elements in
all its parts, joined by paragraph. The workbook has ten columns, one of them a distinct text in each row.
"""

import argparse
import re
import tempfile
import zipfile
from collections import Counter
from contextlib import closing
from datetime import date
from pathlib import Path

import xlsxwriter
from lxml import etree

from benchmarks.agents import TekneAgent
from tests.support.command import PROGRAM
from tests.support.scripted import ScriptedModel, call


def words_of(path: Path) -> Counter[str]:
    words: Counter[str] = Counter()
    with zipfile.ZipFile(path) as archive:
        for name in filter(re.compile(r"word/[^/]*\.xml").fullmatch, archive.namelist()):
            root = etree.fromstring(archive.read(name))
            etree.strip_elements(root, "{*}Fallback")  # A second copy, for older readers.
            for paragraph in root.iter("{*}p"):
                own = (each for each in paragraph.iter("{*}t") if next(each.iterancestors("{*}p")) is paragraph)
                words.update(re.findall(r"\w+", "".join(each.text or "" for each in own)))
    return words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=200_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(ScriptedModel()) as model:
        agent, files = (
            TekneAgent(PROGRAM, Path(folder), model),
            sorted((options.data / "docx").resolve().glob("*.docx")),
        )
        model.script(*(call("read_file", path=str(path)) for path in files), "Done.")
        total = lost = 0
        for path, result in zip(files, agent.run("Read them.").requests[-1].results, strict=True):
            missing = (words := words_of(path)) - Counter(re.findall(r"\w+", result))
            total, lost = total + words.total(), lost + missing.total()
            if missing or result.startswith("Error"):
                print(f"{path.name} lacks {list(missing)}: {result}")
        print(f"{total - lost} of {total} words found, in {len(files)} files")

        with xlsxwriter.Workbook(
            large := str(Path(folder, "large.xlsx")), {"default_date_format": "yyyy-mm-dd"}
        ) as book:
            sheet = book.add_worksheet("Orders")
            for row in range(options.rows):
                sheet.write_row(
                    row, 0, [f"주문-{row}", date(2026, 1, 1 + row % 28), *(row * 1.5 + n for n in range(8))]
                )
        for label, area, wanted in (
            ("its shape and top", "", f"A1:J{options.rows}"),
            ("its last row", f"Orders!{options.rows}", f"주문-{options.rows - 1}"),
        ):
            model.script(call("read_file", path=large, range=area), "Done.")
            run = agent.run("Read it.")
            assert wanted in run.requests[-1].results[0]
            print(f"{options.rows:,} rows, {label}: {run.seconds:.1f} s, {run.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
