"""The text of a PDF file."""

import logging
import threading
from contextlib import closing
from typing import IO

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from pipeline.intake.documents import Content
from pipeline.intake.rows import Unreadable
from pipeline.options.sections import ReadOptions

log = logging.getLogger("pipeline")

# PDFium serves one thread at a time, and each command reads in a thread of its own.
_LOCK = threading.Lock()
# It joins a word that was split over two lines, and leaves one of these for the hyphen.
_HYPHEN_MARKS = str.maketrans("\x02\ufffe", "--", "\0")


def read_pdf(stream: IO[bytes], name: str, options: ReadOptions) -> Content:
    pages, size = [], 0
    try:
        with _LOCK, closing(pypdfium2.PdfDocument(stream)) as document:
            for page in document:
                with closing(page):
                    pages.append(page.get_textpage().get_text_bounded().strip())
                if (size := size + len(pages[-1])) > options.max_document_bytes:
                    return Unreadable(options.too_large)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            return Unreadable("it is a locked PDF; save a copy without the password")
        return Unreadable("it is a damaged PDF; download or save it again")
    if not any(pages):
        return Unreadable("it is a PDF without text, probably a scan; run OCR on it first")
    if blank := pages.count(""):
        note = "%s has no text on %d of its %d pages; if those are scans, run OCR on it."
        log.warning(note, name, blank, len(pages))
    return {"text": "\n\n".join(filter(None, pages)).translate(_HYPHEN_MARKS)}
