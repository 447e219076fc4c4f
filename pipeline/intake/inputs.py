"""The inputs named on a command line: files, folders and standard input."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.intake.files import (
    FORMAT_OF_SUFFIX,
    read_documents,
    read_file,
    suffix_of,
)
from pipeline.intake.rows import Row
from pipeline.options.sections import ReadOptions
from pipeline.paths import user_path
from pipeline.store.cells import quoted

log = logging.getLogger("pipeline")

_DOCUMENT_FORMATS = ("text", "html", "eml", "mbox", "pdf")
_ABOUT_THE_DATA = re.compile(
    r"(read.?me|licen[cs]e|copying|notice|change(log|s)|citation|sources?|说明)(?![a-z])", re.I
)


def read_inputs(inputs: Sequence[str | Path], options: ReadOptions) -> Iterator[Row]:
    """Every row of every input, in order. All paths are checked before any is read."""
    paths = [None if str(given) == "-" else _checked(user_path(given)) for given in inputs]
    if paths.count(None) > 1:
        raise UsageError("Standard input can be read only once: give - once.")
    return chain.from_iterable(
        [
            _read_folder(path, options) if path and path.is_dir() else read_file(path, options)
            for path in paths
        ]
    )


def files_read_in(folder: Path, options: ReadOptions) -> list[Path]:
    documents, tables = _choose(folder, list(_file_names(folder)), options.input_format)
    return [folder / name for name in (*documents, *tables)]


def _checked(path: Path) -> Path:
    try:
        path.stat()
    except FileNotFoundError:
        raise UsageError(f"{path} does not exist: check the path.") from None
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    if not os.access(path, os.R_OK):
        raise UsageError(f"{path} cannot be read: check its permissions.")
    return path


def _read_folder(folder: Path, options: ReadOptions) -> Iterator[Row]:
    """Read a folder's documents or, if it has none, its tables."""
    names = list(_file_names(folder))
    documents, tables = _choose(folder, names, options.input_format)
    if names and not (documents or tables):
        raise UsageError(
            f"{folder} has no documents or tables: to read every file in it as one document, "
            "use --input-format text."
        )
    if not names:
        log.warning("%s is empty.", folder)
    elif skipped := set(names).difference(documents, tables):
        note = "%s: reading its %s, and skipping %d other files such as %s."
        log.warning(note, folder, "tables" if tables else "documents", len(skipped), min(skipped))
    for name in documents:
        is_plain = options.input_format == "html" and _is_plain_text(name)
        own = options.model_copy(update={"input_format": None}) if is_plain else options
        yield from read_documents(folder / name, name, own)
    for name in tables:
        yield from read_file(folder / name, options)


def _choose(folder: Path, names: list[str], asked: str | None) -> tuple[list[str], list[str]]:
    """The files to read as documents, and those to read as tables. One of the two is empty."""
    kinds = {name: FORMAT_OF_SUFFIX.get(_suffix(name)) for name in names}
    documents = [name for name in names if kinds[name] in _DOCUMENT_FORMATS]
    tables = [name for name in names if kinds[name] not in (None, *_DOCUMENT_FORMATS)]
    if asked == "html":  # A saved page brings its scripts and pictures with it.
        return documents or names, []
    if asked == "text":
        return names, []
    if asked in _DOCUMENT_FORMATS:
        return [name for name in names if kinds[name] == asked] or names, []
    if asked:
        return [], [name for name in names if not _is_about_the_data(name)] or names
    # Without the extra, a PDF among other files is skipped and does not stop the rest.
    others = [name for name in documents if kinds[name] != "pdf"]
    if (others or tables) and not find_spec("pypdfium2"):
        documents = others
    content = [name for name in documents if not _is_about_the_data(name)]
    if len(content) > len(tables) or not tables:
        return documents, []
    if texts := [name for name in content if kinds[name] != "pdf"]:
        raise UsageError(
            f"{folder} holds both tables and documents: name the files to read, such as "
            f"{quoted(str(folder / tables[0]))} or {quoted(str(folder / texts[0]))}."
        )
    return [], tables


def _suffix(name: str) -> str:
    return suffix_of(Path(name))


def _is_plain_text(name: str) -> bool:
    return FORMAT_OF_SUFFIX.get(_suffix(name)) == "text"


def _is_about_the_data(name: str) -> bool:
    is_text = FORMAT_OF_SUFFIX.get(_suffix(name), "text") in ("text", "html")
    return is_text and bool(_ABOUT_THE_DATA.match(Path(name).name))


def _file_names(folder: Path) -> Iterator[str]:
    """Relative paths in a fixed order, without hidden files and Office's lock files."""

    def refuse(error: OSError) -> None:
        raise UsageError(f"{error.filename} cannot be read: {error.strerror}.")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        relative = Path(parent).relative_to(folder)
        for name in sorted(files):
            if not name.startswith((".", "~$")):
                yield (relative / name).as_posix()
