"""Files on disk: paths as users write them, our own data, and outputs that are replaced whole."""

import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from pipeline.errors import UsageError

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

JOBS = _ROOT / "jobs"
MIGRATIONS = _ROOT / "migrations"

_ALL = 0o777
_permitted = ContextVar("permitted", default=_ALL)
"""The most that the present command's outputs may allow."""


def user_path(given: str | Path) -> Path:
    """Expand `~` in a path. Pathlib's own expansion would raise for a file named `~a.csv`."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


def permitted_by(sources: Iterable[Path]) -> int:
    """The permissions that leave out whoever cannot read all of these files and folders."""
    permitted = _ALL
    paths = (path for source in sources for path in (source, *source.glob("**/[!.]*")))
    for mode in (path.stat().st_mode for path in paths if os.path.exists(path)):  # noqa: PTH110
        if stat.S_ISREG(mode) or stat.S_ISDIR(mode):
            permitted &= _ALL if mode & stat.S_IRGRP else ~stat.S_IRWXG
            permitted &= _ALL if mode & stat.S_IROTH else ~stat.S_IRWXO
    return permitted


def keep_outputs_as_private_as(sources: Iterable[Path]) -> None:
    """Set the limit for what `open_destination` writes in this task, until it is set again."""
    _permitted.set(permitted_by(sources))


def restrict(path: Path, permitted: int) -> None:
    if (mode := path.stat().st_mode & _ALL) & ~permitted:
        path.chmod(mode & permitted)


def check_writable(path: Path) -> None:
    """Finds before the work what would otherwise fail after it."""
    try:
        if path.is_dir():
            raise UsageError(f"{path} is a folder: give -o the name of a file.")
        if _is_device(path):
            return
        if not path.resolve().parent.is_dir():
            raise UsageError(f"The folder {path.parent} does not exist: create it, or change -o.")
        TemporaryFile(dir=path.resolve().parent).close()
        if path.exists():
            path.open("r+b").close()  # Fails on Windows while Excel has it open.
    except OSError as error:
        raise _unwritable(path, error) from None


@contextmanager
def open_destination(path: Path | None) -> Iterator[IO[bytes]]:
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    check_writable(path)
    with path.open("ab") if _is_device(path) else _replacing(path) as stream:
        yield stream


def _is_device(path: Path) -> bool:
    """A device, such as /dev/null or a named pipe, must be written to and never replaced."""
    return path.exists() and (not path.is_file() or str(path).startswith(("/dev/std", "/dev/fd/")))


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    target = path.resolve()  # A link keeps pointing at the export.
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    permitted = _permitted.get()
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o666 & permitted)) as stream:
            if target.exists():
                draft.chmod(target.stat().st_mode & permitted)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        try:
            draft.replace(target)
        except OSError as error:
            raise _unwritable(path, error) from None
    finally:
        draft.unlink(missing_ok=True)


def _unwritable(path: Path, error: OSError) -> UsageError:
    return UsageError(
        f"{path} cannot be written ({error.strerror}): close it if it is open, or change -o."
    )
