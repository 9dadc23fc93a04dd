# /// script
# dependencies = ["openpyxl>=3.1", "pandas>=2.2"]
# ///
"""Say what each column of a table holds, and what in it would spoil a sum."""

import argparse
import sys
from pathlib import Path

import pandas as pd


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--encoding", default="utf-8-sig")
    parser.add_argument("--sheet", default=0)
    parser.add_argument("--skip", type=int, default=0, help="rows above the header")
    given = parser.parse_args()
    options = {"dtype": str, "keep_default_na": False, "skiprows": given.skip}
    try:
        if given.table.suffix.lower() in (".xlsx", ".xlsm"):
            table = pd.read_excel(given.table, given.sheet, **options)
        else:
            with given.table.open(encoding=given.encoding) as file:
                header = [file.readline() for _ in range(given.skip + 1)][-1]
            table = pd.read_csv(given.table, sep=max(",;\t|", key=header.count), encoding=given.encoding, **options)
    except (OSError, ValueError, LookupError) as error:
        sys.exit(f"{given.table} cannot be read: {error}. See --help.")
    print(f"{len(table):,} rows, of which {table.duplicated().sum():,} repeat another.")
    for name, column in table.items():
        filled = column.str.strip()[lambda each: each != ""]
        numbers = pd.to_numeric(filled.str.replace(r"[$€£¥₩\s]|,(?=\d{3}\b)", "", regex=True), errors="coerce")
        print(f"{name}: {len(table) - len(filled):,} empty, {filled.nunique():,} distinct; ", end="")
        if numbers.notna().sum() > len(filled) / 2 and not filled.str.match(r"0\d").any():
            others = list(filled[numbers.isna()].unique()[:5])
            figures = ", ".join(f"{each} {numbers.agg(each):,}" for each in ("min", "median", "max", "sum"))
            print(figures + f"; not numbers: {others}" * bool(others))
        else:
            print("text, most often", filled.str[:40].value_counts().head(5).to_dict())


if __name__ == "__main__":
    main()
