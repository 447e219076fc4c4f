"""Opening one input, and handing it to the reader of its format."""

import gzip
import logging
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, cast

from pipeline.encoding import find_encoding
from pipeline.errors import UsageError, missing_extra
from pipeline.intake.documents import Content, document_row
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
DOCUMENT_FORMATS = ("text", "html", "eml", "mbox", "pdf")
_EXTRAS = {
    "parquet": ("Reading Parquet", "pyarrow"),
    "pdf": ("Reading PDF", "pypdfium2"),
    "html": ("Reading a page", "trafilatura"),
}
"""The formats that need the extra of their name, each with its purpose and its module."""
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


def read_file(path: Path | None, options: ReadOptions, named: Path | None = None) -> Iterator[Row]:
    """The rows of a file or, for None, of standard input. `named` is the input that it is in."""
    return InputFile(path, options, named, _unzipped(path).name if path else None).rows()


@dataclass
class InputFile:
    """A file or, with no path, standard input."""

    path: Path | None
    options: ReadOptions
    named: Path | None
    """The input that the command named: this file, or a folder above it."""
    id: str | None
    """Its id, if it turns out to be one document."""

    def __post_init__(self) -> None:
        self._name = str(self.path or "standard input")
        self._origin = Origin(self._name, input=str(self.named or ""))
        self._suffix = suffix_of(self.path) if self.path else ""
        stem = _unzipped(self.path or Path("stdin")).with_suffix("")
        prefix = self.options.id_prefix.replace("{path}", stem.as_posix())
        self.options = self.options.model_copy(
            update={"id_prefix": prefix.replace("{file}", stem.name)}
        )

    def rows(self) -> Iterator[Row]:
        try:
            with _open(self.path) as stream:
                if not _first_bytes(stream):
                    return report_empty(self._name, self.options)
                yield from self._read(stream, self._format(stream))
        except _READ_ERRORS as error:
            raise UsageError(f"{self._name} cannot be read: {_cause(error)}.") from None

    def documents(self) -> Iterator[Row]:
        """Read it as no table. What is wrong with it makes a bad row, so that a folder goes on."""
        try:
            with _open(self.path) as stream:
                kind = self._format(stream)
                yield from self._read(stream, kind if kind in DOCUMENT_FORMATS else "text")
        except _READ_ERRORS as error:
            yield self.document(Unreadable(_cause(error)))

    def document(self, content: Content) -> Row:
        return document_row(content, self.id, self._origin, 1, self.options)

    def _format(self, stream: IO[bytes]) -> str | None:
        """Name the file's format, or return None where only the decoded text can tell."""
        first, asked = _first_bytes(stream), self.options.input_format
        for signature, kind in _FORMAT_OF_SIGNATURE.items():
            if first.startswith(signature):
                return kind
        by_suffix = FORMAT_OF_SUFFIX.get(self._suffix)
        if by_suffix in ("html", "eml", "mbox", "pdf") and asked in (None, "html"):
            return by_suffix
        if by_suffix in ("csv", "json") and asked == "html":
            raise UsageError(
                f"{self._name} is a table, and --input-format html is for pages: remove it."
            )
        return asked

    def _read(self, stream: IO[bytes], kind: str | None) -> Iterator[Row]:
        name, origin, options = self._name, self._origin, self.options
        if error := lacking_extra(kind):
            raise error
        match kind:
            case "xlsx":
                from pipeline.intake.formats.workbooks import read_workbook

                yield from read_workbook(stream, origin._replace(unit="row"), options)
            case "parquet":
                from pipeline.intake.formats.parquet import read_parquet

                yield from read_parquet(stream, origin._replace(unit="row"), options)
            case "pdf":
                from pipeline.intake.formats.pdf import read_pdf

                yield self.document(read_pdf(stream, name, options))
            case "html":
                from pipeline.intake.formats.pages import read_page

                yield self.document(read_page(stream, options))
            case "eml":
                from pipeline.intake.formats.mail import read_mail

                yield self.document(read_mail(stream, options))
            case "mbox":
                from pipeline.intake.formats.mailboxes import read_mailbox

                for number, mail in enumerate(read_mailbox(stream, options), 1):
                    yield document_row(mail, None, origin._replace(unit="mail"), number, options)
            case "database":
                raise UsageError(f"{name} is a database: read it with --source and --query.")
            case "image":
                raise UsageError(f"{name} is an image: convert it to text first.")
            case _:
                encoding = find_encoding(stream, options.encoding)
                if not options.encoding and not encoding.startswith("utf"):
                    log.info("%s is read as %s; if that is wrong, give --encoding.", name, encoding)
                with open_text(stream, encoding) as text:
                    yield from self._read_text(text, kind)

    def _read_text(self, text: IO[str], kind: str | None) -> Iterator[Row]:
        name, origin, options = self._name, self._origin._replace(unit="line"), self.options
        start = text.tell()
        head = text.read(_HEAD_CHARS)
        text.seek(start)
        if not head.strip() and len(head) < _HEAD_CHARS and kind != "text":
            return report_empty(name, options)
        match kind or self._text_format(head):
            case "csv":
                yield from read_delimited(text, head, origin, options)
            case "json":
                yield from read_json(text, head, origin, options)
            case "lines":
                yield from keyed_rows(numbered_lines(text, options), origin, options)
            case _:
                if not kind:
                    log.info("%s is one document; for one a line, use --input-format lines.", name)
                whole = whole_text(text, options.max_document_bytes, options)
                yield self.document(whole if isinstance(whole, Unreadable) else {"text": whole})

    def _text_format(self, head: str) -> str:
        by_suffix, options = FORMAT_OF_SUFFIX.get(self._suffix), self.options
        # Excel saves tables as .txt, and other programs save them as .xls: those prove little.
        if by_suffix in ("csv", "json", "text") and self._suffix != ".txt":
            return by_suffix
        if "".join(head[:1000].split()).startswith(('{"', "[{", '["', "[]")):
            return "json"
        if options.text_field or options.separator or _is_table(head, by_suffix == "text", options):
            return "csv"
        if by_suffix == "text" or (self.path is None and len(head.strip().splitlines()) == 1):
            return "text"
        raise UsageError(
            f"The format of {self._name} is not certain: give --input-format lines for a document "
            f"a line, or another of {', '.join(INPUT_FORMATS)} (text is one document)."
        )


def lacking_extra(kind: str | None) -> UsageError | None:
    if kind in _EXTRAS and not find_spec(_EXTRAS[kind][1]):
        return missing_extra(_EXTRAS[kind][0], kind)
    return None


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
