"""A web page's main text, without its menus, scripts and markup."""

import logging
import warnings

from pipeline.intake.documents import Content
from pipeline.intake.rows import Unreadable

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "SOCKS support")  # It is for downloads, and we make none.
    import trafilatura

# A page without text is reported as a bad row, and need not be logged as well.
logging.getLogger("trafilatura").setLevel(logging.CRITICAL)
# An extensive search would take any date in the text, or a copyright year, for the page's own.
_DATES = {"original_date": True, "extensive_search": False}


def read_page(html: str) -> Content:
    page = trafilatura.bare_extraction(
        html, with_metadata=True, include_comments=False, date_extraction_params=dict(_DATES)
    )
    if not isinstance(page, trafilatura.settings.Document) or not page.text:
        return Unreadable("no main text was found in it; to send it whole, use --input-format text")
    has_title = not page.title or page.text.startswith(page.title)
    text = page.text if has_title else f"{page.title}\n\n{page.text}"
    return {"text": text, "title": page.title, "date": page.date}
