"""The text of a PDF file."""

import ctypes
import logging
import re
import threading
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import date
from itertools import pairwise
from typing import IO, Any

import pypdfium2
from pypdfium2 import raw as pdfium

from pipeline.intake.documents import Content
from pipeline.intake.rows import Unreadable
from pipeline.options.sections import ReadOptions

log = logging.getLogger("pipeline")

# PDFium serves one thread at a time, and each command reads in a thread of its own.
_LOCK = threading.Lock()
# It joins a word that was split over two lines, and leaves one of these for the hyphen.
_HYPHEN_MARKS = str.maketrans("\x02\ufffe", "--", "\0")
# Fonts give one glyph to a character and its look-alike, and a PDF may name either: radicals,
# compatibility ideographs, ligatures and Arabic's joined forms.
_LOOK_ALIKES = re.compile("[\u2e80-\u2fdf\uf900-\ufdff\ufe70-\ufefc]+")
# Unicode's normal forms leave these radicals as they are.
_RADICALS = str.maketrans(
    "⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲",
    "民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀",
)
_NO_CHARACTER = re.compile("[\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_SMALL = 0.8
"""Of the height of the digit before."""
_NOT_SHOWN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_TICKED_KINDS = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)


def read_pdf(stream: IO[bytes], name: str, options: ReadOptions) -> Content:
    pages, size = [], 0
    try:
        with _LOCK, closing(pypdfium2.PdfDocument(stream)) as document:
            document.init_forms()
            created = _day(document.get_metadata_value("CreationDate"))
            for page in document:
                with closing(page):
                    printed = _printed(page.get_textpage()).strip()
                    pages.append("\n".join(filter(None, [printed, *_entries(page)])))
                if (size := size + len(pages[-1])) > options.max_document_bytes:
                    return Unreadable(options.too_large)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            return Unreadable("it is a locked PDF; save a copy without the password")
        return Unreadable("it is a damaged PDF; download or save it again")
    if not any(pages):
        return Unreadable("it is a PDF without text, probably a scan; run OCR on it first")
    text = "\n\n".join(filter(None, pages)).translate(_HYPHEN_MARKS | _RADICALS)
    if len(_NO_CHARACTER.findall(text)) * 5 > len(text):
        return Unreadable("it is a PDF whose fonts do not name their letters; run OCR on it first")
    if blank := pages.count(""):
        note = "%s has no text on %d of its %d pages; if those are scans, run OCR on it."
        log.warning(note, name, blank, len(pages))
    text = _LOOK_ALIKES.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return {"text": text, "date": created}


def _printed(page: pypdfium2.PdfTextPage) -> str:
    """A page's own text, in which a number's small digits stay apart: `$19^99`."""
    text: str = page.get_text_bounded()
    places = [match.start() for match in re.finditer("[0-9]", text)]
    codes = (pdfium.FPDFText_GetUnicode(page, at) for at in range(page.count_chars()))
    digits = [at for at, code in enumerate(codes) if ord("0") <= code <= ord("9")]
    if len(digits) != len(places):  # Some lie outside the page, so the two cannot be paired.
        return text
    boxes = (page.get_charbox(at, loose=True) for at in digits)
    heights = {
        place: top - bottom for place, (_, bottom, _, top) in zip(places, boxes, strict=True)
    }
    cuts = [at for at in places if heights[at] < _SMALL * heights.get(at - 1, 0)]
    return "^".join(text[start:end] for start, end in pairwise([0, *cuts, len(text)]))


def _day(written: str) -> str | None:
    """The day of a PDF's time, such as `D:20260314093000+08'00'`."""
    with suppress(ValueError):
        return date.fromisoformat(written.removeprefix("D:").replace("-", "")[:8]).isoformat()
    return None


def _entries(page: pypdfium2.PdfPage) -> Iterator[str]:
    """What was typed onto a page, which is no part of its own text: form values and text boxes."""
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        try:
            if pdfium.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN:
                continue
            kind = pdfium.FPDFAnnot_GetSubtype(annotation)
            if kind == pdfium.FPDF_ANNOT_FREETEXT:
                yield _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents")
            elif kind == pdfium.FPDF_ANNOT_WIDGET:
                yield _form_entry(page.formenv, annotation)
        finally:
            pdfium.FPDFPage_CloseAnnot(annotation)


def _form_entry(form: Any, widget: Any) -> str:
    """A field as `label: value`, or nothing if it is not filled in."""
    if form is None:  # Merging files may drop the form, and keep what its fields show.
        name, value = (_string(pdfium.FPDFAnnot_GetStringValue, widget, k) for k in (b"T", b"V"))
        return f"{name}: {value}" if value not in ("", "Off") else ""
    if pdfium.FPDFAnnot_GetFormFieldType(form, widget) in _TICKED_KINDS:
        if not pdfium.FPDFAnnot_IsChecked(form, widget):
            return ""
        value = _string(pdfium.FPDFAnnot_GetFormFieldExportValue, form, widget)
    elif pdfium.FPDFAnnot_GetFormFieldFlags(form, widget) & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    else:
        chosen = [
            _string(pdfium.FPDFAnnot_GetOptionLabel, form, widget, index)
            for index in range(pdfium.FPDFAnnot_GetOptionCount(form, widget))
            if pdfium.FPDFAnnot_IsOptionSelected(form, widget, index)
        ]
        value = ", ".join(chosen) or _string(pdfium.FPDFAnnot_GetFormFieldValue, form, widget)
    label = _string(pdfium.FPDFAnnot_GetFormFieldAlternateName, form, widget)
    return value and f"{label or _string(pdfium.FPDFAnnot_GetFormFieldName, form, widget)}: {value}"


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Call one of PDFium's getters, which tell their size first and then fill a buffer."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0").strip()
