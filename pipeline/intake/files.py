"""Opening one input, and handing it to the reader of its format."""

import gzip
import logging
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, cast

from pipeline.encoding import find_encoding
from pipeline.errors import UsageError, missing_extra
from pipeline.intake.documents import document_row
from pipeline.intake.formats.delimited import read_delimited, sniff
from pipeline.intake.formats.json_files import read_json
from pipeline.intake.formats.text import numbered_lines, open_text, whole_text
from pipeline.intake.objects import keyed_rows
from pipeline.intake.rows import Origin, Row, Unreadable
from pipeline.options.sections import INPUT_FORMATS, ReadOptions, SheetOptions

log = logging.getLogger("pipeline")

FORMAT_OF_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "xlsx"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".txt", ".text", ".md", ".markdown", ".rst"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".eml": "eml",
    ".mbox": "mbox",
    ".pdf": "pdf",
}
_FORMAT_OF_SIGNATURE = {
    b"PK\x03\x04": "xlsx",
    b"\xd0\xcf\x11\xe0": "xlsx",
    b"PAR1": "parquet",
    b"%PDF": "pdf",
    b"\x89PNG": "image",
    b"\xff\xd8\xff": "image",
    b"SQLite format 3\0": "database",
}
_READ_ERRORS = (OSError, EOFError, zlib.error)
_HEAD_CHARS = 1 << 18


def read_file(path: Path | None, options: ReadOptions) -> Iterator[Row]:
    """The rows of a file or, for None, of standard input."""
    name = str(path or "standard input")
    options = _for_file(options, path)
    try:
        with _open(path) as stream:
            if not _first_bytes(stream):
                return report_empty(name, options)
            kind = _format(stream, path, options)
            yield from _read(stream, kind, path, _unzipped(path).name if path else None, options)
    except _READ_ERRORS as error:
        raise UsageError(f"{name} cannot be read: {_cause(error)}.") from None


def read_documents(path: Path, id: str, options: ReadOptions) -> Iterator[Row]:
    """Read one of a folder's files. What is wrong with it makes a bad row, and the rest go on."""
    own = _for_file(options, path)
    try:
        with _open(path) as stream:
            kind = _format(stream, path, own)
            is_document = kind in ("html", "eml", "mbox", "pdf")
            yield from _read(stream, kind if is_document else "text", path, id, own)
    except _READ_ERRORS as error:
        yield unreadable_file(path, id, _cause(error), options)


def unreadable_file(path: Path, id: str | None, problem: str, options: ReadOptions) -> Row:
    return document_row(Unreadable(problem), id, Origin(str(path)), 1, _for_file(options, path))


def report_empty(name: str, options: ReadOptions) -> None:
    """Warn of an empty input, or refuse it if it would empty something else.

    An export that failed leaves such a file.
    """
    if getattr(options, "output", None):
        raise UsageError(f"{name} is empty, so -o is left as it is: check what wrote the input.")
    if getattr(options, "sync", None) and not getattr(options, "yes", None):
        raise UsageError(
            f"{name} is empty: check what wrote it, or add --yes to have --sync withdraw its rows."
        )
    log.warning("%s is empty.", name)


def suffix_of(path: Path) -> str:
    return _unzipped(path).suffix.lower()


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _for_file(options: ReadOptions, path: Path | None) -> ReadOptions:
    if "{" not in options.id_prefix:
        return options
    path = _unzipped(path or Path("stdin"))
    prefix = options.id_prefix.replace("{path}", path.with_suffix("").as_posix())
    return options.model_copy(update={"id_prefix": prefix.replace("{file}", path.stem)})


def _cause(error: BaseException) -> str:
    return getattr(error, "strerror", None) or str(error)


@contextmanager
def _open(path: Path | None) -> Iterator[IO[bytes]]:
    """The input's bytes, unzipped and seekable: finding the encoding takes a pass of its own."""
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
        if path is None or not stream.seekable():
            pipe, stream = stream, stack.enter_context(TemporaryFile())
            shutil.copyfileobj(pipe, stream)
        if _first_bytes(stream).startswith(b"\x1f\x8b"):
            stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb")))
        yield stream


def _first_bytes(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    first = stream.read(16)
    stream.seek(0)
    return first


def _format(stream: IO[bytes], path: Path | None, options: ReadOptions) -> str | None:
    """Name the file's format, or return None where only the decoded text can tell."""
    first, asked = _first_bytes(stream), options.input_format
    if marked := [kind for mark, kind in _FORMAT_OF_SIGNATURE.items() if first.startswith(mark)]:
        return marked[0]
    by_suffix = FORMAT_OF_SUFFIX.get(suffix_of(path)) if path else None
    if by_suffix in ("html", "eml", "mbox", "pdf") and asked in (None, "html"):
        return by_suffix
    if by_suffix in ("csv", "json") and asked == "html":
        raise UsageError(f"{path} is a table, and --input-format html is for pages: remove it.")
    return asked


def _read(
    stream: IO[bytes], kind: str | None, path: Path | None, id: str | None, options: ReadOptions
) -> Iterator[Row]:
    """Hand a stream to its format's reader. `id` is for an input that is one document."""
    name = str(path or "standard input")
    match kind:
        case "xlsx":
            from pipeline.intake.formats.workbooks import read_workbook

            yield from read_workbook(stream, name, options)
        case "parquet":
            _require("pyarrow", "Reading Parquet", "parquet")
            from pipeline.intake.formats.parquet import read_parquet

            yield from read_parquet(stream, name, options)
        case "pdf":
            _require("pypdfium2", "Reading PDF", "pdf")
            from pipeline.intake.formats.pdf import read_pdf

            yield document_row(read_pdf(stream, name, options), id, Origin(name), 1, options)
        case "html":
            _require("trafilatura", "Reading a page", "html")
            from pipeline.intake.formats.pages import read_page

            yield document_row(read_page(stream, options), id, Origin(name), 1, options)
        case "eml":
            from pipeline.intake.formats.mail import read_mail

            yield document_row(read_mail(stream, options), id, Origin(name), 1, options)
        case "mbox":
            from pipeline.intake.formats.mailboxes import read_mailbox

            for number, mail in enumerate(read_mailbox(stream, options), 1):
                yield document_row(mail, None, Origin(name, "mail"), number, options)
        case "database":
            raise UsageError(f"{name} is a database: read it with --source and --query.")
        case "image":
            raise UsageError(f"{name} is an image: convert it to text first.")
        case _:
            encoding = find_encoding(stream, options.encoding)
            if not options.encoding and not encoding.startswith("utf"):
                log.info("%s is read as %s; if that is wrong, give --encoding.", name, encoding)
            with open_text(stream, encoding) as text:
                yield from _read_text(text, kind, path, id, options)


def _require(module: str, purpose: str, extra: str) -> None:
    if not find_spec(module):
        raise missing_extra(purpose, extra)


def _read_text(
    text: IO[str], kind: str | None, path: Path | None, id: str | None, options: ReadOptions
) -> Iterator[Row]:
    name, start = str(path or "standard input"), text.tell()
    head = text.read(_HEAD_CHARS)
    text.seek(start)
    if not head.strip() and len(head) < _HEAD_CHARS and kind != "text":
        return report_empty(name, options)
    match kind or _text_format(head, path, name, options):
        case "csv":
            yield from read_delimited(text, head, name, options)
        case "json":
            yield from read_json(text, head, name, options)
        case "lines":
            yield from keyed_rows(numbered_lines(text, options), Origin(name, "line"), options)
        case _:
            if not kind:
                log.info("%s is one document; for one a line, use --input-format lines.", name)
            whole = whole_text(text, options.max_document_bytes, options)
            content = whole if isinstance(whole, Unreadable) else {"text": whole}
            yield document_row(content, id, Origin(name), 1, options)


def _text_format(head: str, path: Path | None, name: str, options: ReadOptions) -> str:
    suffix = suffix_of(path) if path else ""
    by_suffix = FORMAT_OF_SUFFIX.get(suffix)
    # Excel saves tables as .txt, and other programs save them as .xls: those suffixes prove little.
    if by_suffix in ("csv", "json", "text") and suffix != ".txt":
        return by_suffix
    if "".join(head[:1000].split()).startswith(('{"', "[{", '["', "[]")):
        return "json"
    if options.text_field or options.separator or _is_table(head, by_suffix == "text", options):
        return "csv"
    if by_suffix == "text" or (path is None and len(head.strip().splitlines()) == 1):
        return "text"
    raise UsageError(
        f"The format of {name} is not certain: give --input-format lines for a document a line, "
        f"or another of {', '.join(INPUT_FORMATS)} (text is one document)."
    )


def _is_table(head: str, expect_prose: bool, options: ReadOptions) -> bool:
    header, delimiter, _ = sniff(head, options)
    if header is None or not header.familiarity or len(head.strip().splitlines()) < 2:
        return False
    if header.familiarity > 1 and header.agreement > 0.5:
        return True
    return header.number == 1 and (delimiter == "\t" or not expect_prose)


def read_sheet(
    path: Path, key: str, options: SheetOptions | ReadOptions, limit: int | None = None
) -> list[Row]:
    """The rows under the header that has the column `key`. Their `cells` hold all the columns."""
    given = {name: getattr(options, name) for name in ("encoding", "delimiter", "sheet")}
    try:
        reading = ReadOptions(id_field=key, text_field=[key], quoting="csv", **given)
        return list(islice(read_file(path, reading), limit))
    except UsageError as error:
        if "--text-field" not in str(error):
            raise
        raise UsageError(f"{path} needs one column named {key!r}: restore its header.") from None
