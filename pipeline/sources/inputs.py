"""The inputs named on a command line: files, folders and standard input."""

import logging
import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.options import ReadOptions
from pipeline.sources.files import FORMAT_OF_SUFFIX, read_document, read_file, suffix_of
from pipeline.sources.rows import Row

log = logging.getLogger("pipeline")


def read_inputs(inputs: Sequence[str | Path], options: ReadOptions) -> Iterator[Row]:
    """Every row of every input, in order. All paths are checked before any is read."""
    paths = [None if str(given) == "-" else _checked(Path(given).expanduser()) for given in inputs]
    if paths.count(None) > 1:
        raise UsageError("Standard input can be read only once: give - once.")
    return chain.from_iterable(
        [
            _read_folder(path, options) if path and path.is_dir() else read_file(path, options)
            for path in paths
        ]
    )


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
    """Its text files, a document each; or, if it has none, its tables."""
    names = list(_file_names(folder))
    if options.input_format:
        texts, tables = (names, []) if options.input_format == "text" else ([], names)
    else:
        texts = [name for name in names if FORMAT_OF_SUFFIX.get(suffix_of(Path(name))) == "text"]
        tables = [name for name in names if suffix_of(Path(name)) in FORMAT_OF_SUFFIX]
    chosen = texts or tables
    if names and not chosen:
        raise UsageError(
            f"{folder} has no text files or tables: to read every file in it as one document, "
            "use --input-format text."
        )
    if not names:
        log.warning("%s is empty.", folder)
    elif skipped := set(names).difference(chosen):
        kind = "text files" if texts else "tables"
        note = "%s: reading its %s, and skipping %d other files such as %s."
        log.warning(note, folder, kind, len(skipped), min(skipped))
    if texts:
        return (read_document(folder / name, name, options) for name in texts)
    return chain.from_iterable(read_file(folder / name, options) for name in tables)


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
