"""Opening one input, and handing it to the reader of its format."""

import gzip
import logging
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, cast

from pipeline.errors import UsageError, missing_extra
from pipeline.options import INPUT_FORMATS, ReadOptions
from pipeline.sources.documents import RowMaker
from pipeline.sources.formats.delimited import read_delimited, sniff
from pipeline.sources.formats.encoding import DAMAGE, DAMAGED, find_encoding, open_text
from pipeline.sources.formats.json_files import read_json
from pipeline.sources.formats.lines import numbered_lines
from pipeline.sources.objects import keyed_rows
from pipeline.sources.rows import Origin, Row

log = logging.getLogger("pipeline")

FORMAT_OF_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "xlsx"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".txt", ".text", ".md", ".markdown", ".rst", ".html", ".htm", ".eml"), "text"),
}
_FORMAT_OF_SIGNATURE = {
    b"PK\x03\x04": "xlsx",
    b"\xd0\xcf\x11\xe0": "xlsx",
    b"PAR1": "parquet",
    b"%PDF": "binary",
    b"\x89PNG": "binary",
    b"\xff\xd8\xff": "binary",
    b"SQLite format 3\0": "database",
}
_SYNONYMS = {"jsonl": "json", "tsv": "csv"}
_READ_ERRORS = (OSError, EOFError, zlib.error)
_HEAD_CHARS = 1 << 18


def read_file(path: Path | None, options: ReadOptions) -> Iterator[Row]:
    """The rows of a file or, for None, of standard input."""
    name = str(path or "standard input")
    options = _for_file(options, path)
    try:
        with _open(path) as stream:
            yield from _read_stream(stream, path, name, options)
    except _READ_ERRORS as error:
        raise UsageError(f"{name} cannot be read: {_cause(error)}.") from None


def read_document(path: Path, id: str, options: ReadOptions) -> Row:
    """One text file of a folder. Whatever is wrong with it makes a bad row, and the rest go on."""
    name, options = str(path), _for_file(options, path)
    try:
        with _open(path) as stream:
            encoding = find_encoding(stream, name, options.encoding)
            with open_text(stream, encoding) as text:
                return _whole_text(text, id, name, options)
    except (UsageError, *_READ_ERRORS) as error:
        problem = _cause(error).replace(name, "it").removesuffix(".")
        return RowMaker(Origin(name), options).bad_row(1, problem)


def suffix_of(path: Path) -> str:
    return _unzipped(path).suffix.lower()


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _for_file(options: ReadOptions, path: Path | None) -> ReadOptions:
    if "{file}" not in options.id_prefix:
        return options
    stem = _unzipped(path).stem if path else "stdin"
    return options.model_copy(update={"id_prefix": options.id_prefix.replace("{file}", stem)})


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


def _read_stream(
    stream: IO[bytes], path: Path | None, name: str, options: ReadOptions
) -> Iterator[Row]:
    first = _first_bytes(stream)
    match next((kind for mark, kind in _FORMAT_OF_SIGNATURE.items() if first.startswith(mark)), ""):
        case "xlsx":
            from pipeline.sources.formats.workbooks import read_workbook

            return read_workbook(stream, name, options)
        case "parquet":
            if not find_spec("pyarrow"):
                raise missing_extra("Reading Parquet", "parquet")
            from pipeline.sources.formats.parquet import read_parquet

            return read_parquet(stream, name, options)
        case "database":
            raise UsageError(f"{name} is a database: read it with --source and --query.")
        case "binary":
            raise UsageError(f"{name} is a PDF or an image: convert it to text first.")
    return _read_text(stream, path, name, options)


def _read_text(
    stream: IO[bytes], path: Path | None, name: str, options: ReadOptions
) -> Iterator[Row]:
    encoding = find_encoding(stream, name, options.encoding)
    if not options.encoding and not encoding.startswith("utf"):
        log.info("%s is read as %s; if that is wrong, give --encoding.", name, encoding)
    with open_text(stream, encoding) as text:
        start = text.tell()
        head = text.read(_HEAD_CHARS)
        text.seek(start)
        if not head.strip() and len(head) < _HEAD_CHARS:
            log.warning("%s is empty.", name)
            return
        asked = options.input_format or ""
        match _SYNONYMS.get(asked, asked) or _text_format(head, path, name, options):
            case "csv":
                yield from read_delimited(text, head, name, options)
            case "json":
                yield from read_json(text, head, name, options)
            case "lines":
                yield from keyed_rows(numbered_lines(text, options), Origin(name, "line"), options)
            case "text":
                if not asked:
                    log.info("%s is one document; for one a line, use --input-format lines.", name)
                yield _whole_text(text, _unzipped(path).name if path else None, name, options)
            case other:
                raise UsageError(f"{name} is not {other}: correct or remove --input-format.")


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
        f"The format of {name} is not certain: give --input-format, one of "
        f"{', '.join(INPUT_FORMATS)} (text is one document; lines is one a line)."
    )


def _is_table(head: str, expect_prose: bool, options: ReadOptions) -> bool:
    header, delimiter, _ = sniff(head, options)
    if header is None or not header.familiarity or len(head.strip().splitlines()) < 2:
        return False
    if header.familiarity > 1 and header.agreement > 0.5:
        return True
    return header.number == 1 and (delimiter == "\t" or not expect_prose)


def _whole_text(text: IO[str], id: str | None, name: str, options: ReadOptions) -> Row:
    maker = RowMaker(Origin(name, "", id and "id", ("text",)), options)
    content = text.read(options.max_document_bytes + 1)
    if len(content) > options.max_document_bytes:
        return maker.bad_row(1, options.too_large)
    if DAMAGE in content:
        return maker.bad_row(1, DAMAGED.problem)
    # Saving a file again in another editor must not make it a new text, to be paid for again.
    content = content.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    return maker.row(1, {"id": id, "text": content} if id else {"text": content})
