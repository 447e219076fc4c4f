"""The inputs named on a command line: files, folders and standard input."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.intake.files import (
    DOCUMENT_FORMATS,
    FORMAT_OF_SUFFIX,
    InputFile,
    lacking_extra,
    read_file,
    report_empty,
    suffix_of,
)
from pipeline.intake.rows import Row, Unreadable
from pipeline.options.sections import ReadOptions
from pipeline.paths import user_path

log = logging.getLogger("pipeline")

_ADDRESS = re.compile(r"^[\w+:]{2,}:/|\b(password|dbname)\s*=|:[^/]*@")
"""As a path spells it, with one slash for two."""
_HOLDS_NO_TEXT = re.compile(
    r"\.(png|jpe?g|gif|webp|avif|heic|bmp|tiff?|ico|svg|psd|mp[34]|m4[av]|wav|flac|ogg|mov|avi|mkv|webm"
    r"|woff2?|[ot]tf|eot|css|m?js|map|pyc?|ipynb|sh|toml|ya?ml|ini|cfg|lock|exe|dll|so|bin|crc|md5"
    r"|sha256|tmp|(db|sqlite3?)(-\w+)?)"
)
"""Pictures, sound, fonts, programs and their settings."""
_ABOUT_THE_DATA = re.compile(
    r"(read.?me|licen[cs]e|copying|notice|change(log|s)|citation|sources?|说明|_success)(?![a-z])",
    re.I,
)
_UNKNOWN_FORMAT = "its format cannot be read; save it as text, PDF or a table, or move it away"


def read_inputs(inputs: Sequence[str | Path], options: ReadOptions) -> Iterator[Row]:
    """Every row of every input, in order. All paths are checked before any is read."""
    paths = [None if str(given) == "-" else _checked(user_path(given)) for given in inputs]
    if paths.count(None) > 1:
        raise UsageError("Standard input can be read only once: give - once.")
    return chain.from_iterable(
        _read_folder(path, options) if path and path.is_dir() else read_file(path, options, path)
        for path in dict.fromkeys(paths)
    )


def files_read_in(folder: Path, options: ReadOptions) -> list[Path]:
    chosen = _choose(_input_names(folder, options), options.input_format)
    return [folder / name for name in (*chosen.documents, *chosen.tables)]


def _checked(path: Path) -> Path:
    if _ADDRESS.search(str(path)) and not os.path.lexists(path):  # It may hold a password.
        raise UsageError(
            "An input is an address, not a file: to read a database, give --source URL and "
            "--query SQL, or a SqlSource in Python."
        )
    try:
        path.stat()
    except FileNotFoundError:
        raise UsageError(f"{path} does not exist: check the path.") from None
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    if not os.access(path, os.R_OK):
        raise UsageError(f"{path} cannot be read: check its permissions.")
    return path


class _Contents(NamedTuple):
    """A folder's files, by what becomes of them. Those in no list are only counted."""

    documents: Sequence[str] = ()
    tables: Sequence[str] = ()
    unreadable: Sequence[str] = ()


def _read_folder(folder: Path, options: ReadOptions) -> Iterator[Row]:
    """Read a folder's documents and tables. Any other file that may hold text is a bad row."""
    names = _input_names(folder, options)
    documents, tables, unreadable = _choose(names, options.input_format)
    if not names:
        report_empty(str(folder), options)
    elif not (documents or tables):
        raise UsageError(
            f"{folder} has no documents or tables: to read every file in it as one document, "
            "use --input-format text."
        )
    elif skipped := set(names).difference(documents, tables, unreadable):
        note = "%s: skipping %s such as %s."
        log.warning(note, folder, counted(len(skipped), "other file"), min(skipped))
    # The columns that a command names are the tables', which a note beside them cannot have.
    of_tables = [name for flag, name in options.named_columns if tables and flag != "--mask-field"]
    lenient = options.not_requiring(of_tables)
    # --input-format html is for the pages alone.
    detected = {"input_format": None} if options.input_format == "html" else {}
    for name in documents:
        own = lenient.model_copy(update=detected) if _kind(name) == "text" else lenient
        yield from InputFile(folder / name, own, folder, name).documents()
    options = options.model_copy(update=detected)
    for name in tables:
        try:
            yield from read_file(folder / name, options, folder)
        except UsageError as error:
            if not documents:
                raise
            problem = Unreadable(str(error).rstrip("."))
            yield InputFile(folder / name, options, folder, None).document(problem)
    for name in unreadable:
        problem = Unreadable(str(lacking_extra(_kind(name)) or _UNKNOWN_FORMAT).rstrip("."))
        yield InputFile(folder / name, options, folder, name).document(problem)


def _input_names(folder: Path, options: ReadOptions) -> list[str]:
    """A folder's files, without the table that an earlier run of this command wrote beside them."""
    names, output = list(_file_names(folder)), getattr(options, "path", None)
    if not (output and any(_kind(name) in DOCUMENT_FORMATS for name in names)):
        return names
    namesakes = (name for name in names if Path(name).name == output.name)
    same = [name for name in namesakes if (folder / name).resolve() == output.resolve()]
    return [name for name in names if not (name in same and _has_error_column(output))]


def _has_error_column(table: Path) -> bool:
    with suppress(UsageError):
        return any("error" in row.cells for row in islice(read_file(table, ReadOptions()), 1))
    return False


def _choose(names: list[str], asked: str | None) -> _Contents:
    documents = [name for name in names if _kind(name) in DOCUMENT_FORMATS]
    if asked == "text" or (asked == "html" and not documents):
        return _Contents(names)
    if asked in DOCUMENT_FORMATS and asked != "html":
        return _Contents([name for name in names if _kind(name) == asked] or names)
    content = [name for name in names if not _is_about_the_data(name)]
    if asked and asked != "html":
        return _Contents(tables=content or names)
    tables = [name for name in names if _kind(name) not in (None, *DOCUMENT_FORMATS)]
    if tables:
        documents = [name for name in documents if not _is_about_the_data(name)]
    unreadable = [n for n in content if not (_kind(n) or _HOLDS_NO_TEXT.fullmatch(_suffix(n)))]
    # A file that needs an extra does not stop the rest.
    lacking = set(filter(lacking_extra, DOCUMENT_FORMATS))
    if (readable := [name for name in documents if _kind(name) not in lacking]) or tables:
        unreadable += [name for name in documents if _kind(name) in lacking]
        documents = readable
    return _Contents(documents, tables, unreadable)


def _kind(name: str) -> str | None:
    return FORMAT_OF_SUFFIX.get(_suffix(name))


def _suffix(name: str) -> str:
    return suffix_of(Path(name))


def _is_about_the_data(name: str) -> bool:
    is_text = _kind(name) in ("text", "html") or not _suffix(name)
    return is_text and bool(_ABOUT_THE_DATA.match(Path(name).name))


def _file_names(folder: Path) -> Iterator[str]:
    """Relative paths in a fixed order, without hidden files and Office's lock files."""

    def refuse(error: OSError) -> None:
        raise UsageError(f"{error.filename} cannot be read: {error.strerror}.")

    roots = [folder.resolve()]

    def is_to_read(path: Path) -> bool:
        """A link is followed, unless it leads to what is read anyway, or to a folder above that."""
        if path.name.startswith((".", "__MACOSX")):
            return False
        if path.is_symlink():
            target = path.resolve()
            if any(target.is_relative_to(root) or root.is_relative_to(target) for root in roots):
                return False
            roots.append(target)
        return True

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in sorted(folders) if is_to_read(Path(parent, name))]
        relative = Path(parent).relative_to(folder)
        for name in sorted(files):
            if not name.startswith((".", "~$")):
                yield (relative / name).as_posix()
