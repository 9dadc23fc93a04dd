"""A PDF's text, form values and comments, and its pages as images."""

import contextlib
import ctypes
import io
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

import pypdfium2
from pypdfium2 import raw

from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Image
from tekne.contracts.text import counted
from tekne.tools.documents.formats import PageImage

LONG_SIDE = 1600
FEW_CHARACTERS = 100
"""A scan may have a stamp or a page number in real text."""

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe, even between documents.
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_MARKUP = {raw.FPDF_ANNOT_STRIKEOUT: "Struck out", raw.FPDF_ANNOT_INK: "Handwriting", raw.FPDF_ANNOT_STAMP: "Stamp"}


def lines(file: BinaryIO, pages: range | None = None) -> Iterator[str]:
    """The `pages` that are asked for are all to be looked at. Without any, only scans are."""
    with _opened(file) as document:
        if pages and pages.start > len(document):
            raise TekneError(f"The PDF has {counted(len(document), 'page')}.", "Give a range within those.")
        if document.get_formtype() in (raw.FORMTYPE_XFA_FULL, raw.FORMTYPE_XFA_FOREGROUND):
            yield "[This is an XFA form. Some of its content may show only in Adobe's own reader.]"
        for number in (each for each in range(1, len(document) + 1) if not pages or each in pages):
            with contextlib.closing(document[number - 1]) as page:
                yield f"## Page {number} of {len(document)}"
                text = page.get_textpage().get_text_bounded().replace("\r\n", "\n").replace("\2", "-\n").strip()
                drawn = [each.type for each in page.get_objects()]
                images = drawn.count(raw.FPDF_PAGEOBJ_IMAGE)
                yield from filter(None, [text, *_annotations(document, page)])
                if pages or (images and len(text) < FEW_CHARACTERS) or (drawn and not text):
                    yield PageImage(number)
                elif images:
                    yield f'[{counted(images, "image")} not shown. range="{number}" shows the page.]'


def images(file: BinaryIO, numbers: Iterable[int]) -> list[Image]:
    found = []
    with _opened(file) as document:
        for number in numbers:
            with contextlib.closing(document[number - 1]) as page, io.BytesIO() as saved:
                page.render(LONG_SIDE / max(page.get_size())).to_pil().convert("RGB").save(saved, "JPEG", quality=85)
                found.append(Image("image/jpeg", saved.getvalue()))
    return found


@contextlib.contextmanager
def _opened(file: BinaryIO) -> Iterator[Any]:
    with _ONE_AT_A_TIME, contextlib.closing(pypdfium2.PdfDocument(file)) as document:
        if document.get_formtype() == raw.FORMTYPE_ACRO_FORM:
            document.init_forms()
        yield document


def _annotations(document: Any, page: Any) -> Iterator[str]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            kind = raw.FPDFAnnot_GetSubtype(annotation)
            said = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
            if kind == raw.FPDF_ANNOT_WIDGET:
                yield _field(document.formenv, annotation)
            elif kind not in (raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_LINK) and (said or kind in _MARKUP):
                yield f"[{_MARKUP.get(kind, 'Comment')}: {said or 'see the page'}]"
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _field(form: Any, widget: Any) -> str:
    if not form:
        name, value = (_string(raw.FPDFAnnot_GetStringValue, widget, key) for key in (b"T", b"V"))
    else:
        name = _string(raw.FPDFAnnot_GetFormFieldName, form, widget)
        value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
        if raw.FPDFAnnot_GetFormFieldType(form, widget) in _TICKED:
            tick = "☒" if raw.FPDFAnnot_IsChecked(form, widget) else "☐"
            value = f"{tick} {_string(raw.FPDFAnnot_GetFormFieldExportValue, form, widget)}"
    return f"[Form field {name}: {value.strip() or '(empty)'}]"


def _string(get: Callable[..., int], *arguments: object) -> str:
    """PDFium is asked for the length, and then for the text."""
    buffer = ctypes.create_string_buffer(size := get(*arguments, None, 0))
    get(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")
