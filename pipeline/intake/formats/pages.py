"""A web page's main text, without its menus, scripts and markup."""

import logging
import re
import warnings
from typing import IO

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pipeline.encoding import declared_encoding, find_encoding
from pipeline.intake.columns.dates import AmbiguousDate, read_date
from pipeline.intake.documents import Content
from pipeline.intake.formats.markup import parse
from pipeline.intake.formats.text import open_text, whole_text
from pipeline.intake.rows import Unreadable
from pipeline.options.sections import ReadOptions

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "SOCKS support")  # It is for downloads, and we make none.
    import trafilatura

# A page without text is reported as a bad row, and need not be logged as well.
logging.getLogger("trafilatura").setLevel(logging.CRITICAL)
# An extensive search would take any date in the text, or a copyright year, for the page's own.
_DATES = {"original_date": True, "extensive_search": False}
_CHARSET = re.compile(rb"""<meta[^<>]{1,200}?charset\s*=\s*["']?([\w-]+)""", re.I)
_HEAD_BYTES = 1 << 16
_OTHER_STORIES = ", ".join(
    [
        *("aside", "nav", "body > footer", "[role=complementary]", "li:has(h2, h3, h4)"),
        *(
            f"[{attribute}*={word} i]"
            for attribute in ("class", "id")
            for word in ("sidebar", "related", "recommend", "popular", "trending", "comment")
        ),
    ]
)
_HEADINGS = "h1, h2, h3, .entry-title, .post-title"
_DATE_IN_NUMBERS = re.compile(r"(?<![\d/.-])\d\d?([-/.])\d\d?\1\d\d(\d\d)?(?!\d)")


def read_page(stream: IO[bytes], options: ReadOptions) -> Content:
    with open_text(stream, _encoding(stream, options)) as file:
        html = whole_text(file, options.max_row_chars, options)
    if isinstance(html, Unreadable):
        return html
    tree = parse(html)
    untimed = tree.clone()
    untimed.unwrap_tags(["time"])  # trafilatura would drop these words from their sentences.
    page = trafilatura.bare_extraction(untimed.html, include_comments=False)
    if not isinstance(page, trafilatura.settings.Document) or not page.text:
        return Unreadable("no main text was found in it; to send it whole, use --input-format text")
    _remove_other_stories(tree, page.text)
    own = _DATE_IN_NUMBERS.sub(lambda date: _if_certain(date[0], options), tree.html or "")
    about = trafilatura.extract_metadata(own, date_config=dict(_DATES))
    has_title = not about.title or page.text.startswith(about.title)
    text = page.text if has_title else f"{about.title}\n\n{page.text}"
    return {"text": text, "title": about.title, "date": about.date}


def _encoding(stream: IO[bytes], options: ReadOptions) -> str:
    found = find_encoding(stream, options.encoding)
    # A page that was saved again as Unicode still declares the charset that it was served in.
    if options.encoding or found.startswith("utf"):
        return found
    stream.seek(0)
    meta = _CHARSET.search(stream.read(_HEAD_BYTES))
    return declared_encoding(meta and meta[1].decode()) or found


def _remove_other_stories(tree: LexborHTMLParser, main_text: str) -> None:
    """Leave only what may give the page's own title and date. trafilatura looks everywhere."""
    passage = "".join(max(main_text.splitlines(), key=len).split())[:40]
    for node in reversed(tree.css(f"body :is({_OTHER_STORIES})")):
        if passage not in _squeezed(node):
            node.decompose()
    article = next((each for each in tree.css("article") if passage in _squeezed(each)), None)
    while article and article.next:
        article.next.decompose()
    headline = _headline(tree, article)
    # Another story's date stands in the same box as its heading.
    for node in reversed(tree.css(f"body :is({_HEADINGS}, :has(> :is({_HEADINGS})))")):
        if passage not in (words := _squeezed(node)) and not (headline and headline in words):
            node.decompose()
    for node in reversed(tree.css("p:not(:has(time))")):
        if _squeezed(node).endswith((".", "。")):  # A sentence's date is that of some event.
            node.decompose()


def _headline(tree: LexborHTMLParser, article: LexborNode | None) -> str | None:
    """Find the heading that the page's title repeats, or else the only main one."""
    title = _squeezed(tree.css_first("title"))
    repeated = [words for words in map(_squeezed, tree.css(_HEADINGS)) if words and words in title]
    # A short end of the title is the site's name.
    own = [words for words in repeated if title.startswith(words) or 2 * len(words) > len(title)]
    main = [w for w in map(_squeezed, (article or tree).css("h1")) if w not in repeated]
    return max(own, key=len, default=main[0] if len(main) == 1 else None)


def _squeezed(node: LexborNode | None) -> str:
    return "".join(node.text().split()) if node else ""


def _if_certain(written: str, options: ReadOptions) -> str:
    """A date such as 18-03-08 in ISO form, or nothing. trafilatura would guess its order."""
    try:
        return read_date(written, options.date_order).isoformat()
    except AmbiguousDate:
        return ""
    except ValueError:
        return written
