# /// script
# dependencies = ["pymupdf>=1.26"]
# ///
"""List or fill in a PDF's form fields, merge PDFs, or take pages out of one."""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pymupdf

PyMuPDF: Any = pymupdf


def widgets(document: Any) -> Iterator[tuple[Any, Any]]:
    return ((page, widget) for page in document for widget in page.widgets())


def fields(document: Any) -> None:
    for page, widget in widgets(document):
        box = widget.rect
        label = " ".join(page.get_textbox((box.x0 - 200, box.y0, box.x0, box.y1)).split()) or widget.field_label
        about = {
            "type": widget.field_type_string,
            "page": page.number + 1,
            "beside": label,
            "value": widget.field_value,
        }
        about["choices"] = widget.choice_values or (widget.field_type_string == "RadioButton" and [widget.on_state()])
        print(widget.field_name, json.dumps({key: each for key, each in about.items() if each}, ensure_ascii=False))
    print("" if document.is_form_pdf else "It has no form fields.", end="")


def fill(document: Any, values: dict[str, Any]) -> None:
    choices: dict[str, list[str]] = {}
    for _, widget in widgets(document):
        options = [widget.on_state()] if widget.field_type_string == "RadioButton" else widget.choice_values or ()
        choices.setdefault(widget.field_name, []).extend(each if isinstance(each, str) else each[0] for each in options)
    for name, value in values.items():
        if name not in choices or (choices[name] and str(value) not in choices[name]):
            sys.exit(f"Nothing was written: there is no field `{name}` that takes {value!r}. See `fields`.")
    for _, widget in (each for each in widgets(document) if each[1].field_name in values):
        value, kind = values[widget.field_name], widget.field_type_string
        if kind == "CheckBox" and not isinstance(value, bool):
            sys.exit(f"Nothing was written: `{widget.field_name}` is a tick box, and takes true or false.")
        if kind == "RadioButton" and widget.on_state() != str(value):
            document.xref_set_key(widget.xref, "AS", "/Off")
            continue
        if widget.text_maxlen and len(str(value)) > widget.text_maxlen:
            sys.exit(f"Nothing was written: `{widget.field_name}` holds {widget.text_maxlen} characters at most.")
        widget.field_value = (
            (widget.on_state() if value else "Off") if kind in ("CheckBox", "RadioButton") else str(value)
        )
        widget.update()


def joined(pieces: list[tuple[Any, int, int]]) -> Any:
    """From documents, each with its first and last page. Unlike `select`, this keeps a form a form."""
    result, contents = PyMuPDF.open(), [[0]]
    for document, first, last in pieces:
        for level, title, page in document.get_toc():
            if first <= page <= last:
                contents.append([min(level, contents[-1][0] + 1), title, page - first + 1 + len(result)])
        result.insert_pdf(document, from_page=first - 1, to_page=last - 1)
    result.set_toc(contents[1:])
    return result


def pages_of(document: Any, ranges: str) -> Any:
    spans = [(int(first), int(last or first)) for first, last in re.findall(r"(\d+)(?:-(\d+))?", ranges)]
    if not spans or not all(1 <= first <= last <= len(document) for first, last in spans):
        sys.exit(f"Give pages such as 1,3-4. It has {len(document)}.")
    return joined([(document, first, last) for first, last in spans])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=("fields", "fill", "merge", "pages"))
    parser.add_argument("words", nargs="+", help="the files to read, any values or pages, and the file to write")
    parser.add_argument("--void-signature", action="store_true")
    given = parser.parse_args()
    *words, output = given.words
    try:
        documents = [PyMuPDF.open(each) for each in (words if given.command == "merge" else given.words[:1])]
        if any(each.needs_pass for each in documents):
            sys.exit("A PDF is locked with a password. Ask for a copy that is not.")
        if given.command == "fields":
            return fields(documents[0])
        if not given.void_signature and any(widget.is_signed for each in documents for _, widget in widgets(each)):
            sys.exit("Nothing was written: this would void a digital signature.")
        if Path(output).exists():
            sys.exit(f"{output} exists. Give a new name last.")
        result = joined([(each, 1, len(each)) for each in documents]) if given.command == "merge" else documents[0]
        if given.command == "fill":
            fill(result, json.loads(Path(words[1]).read_bytes()))
        elif given.command == "pages":
            result = pages_of(result, words[1])
        result.save(output, garbage=3, deflate=True)
    except (OSError, ValueError, LookupError, RuntimeError) as error:
        sys.exit(f"Nothing was written: {error!r}. Check the paths and the order of the arguments.")
    written = PyMuPDF.open(output)
    print(f"Wrote {len(written)} pages to {output}.")
    return fields(written) if given.command == "fill" else None


if __name__ == "__main__":
    main()
