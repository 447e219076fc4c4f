"""Files on disk: paths as users write them, our own data, and outputs that are replaced whole."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from pipeline.errors import UsageError

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

JOBS = _ROOT / "jobs"
MIGRATIONS = _ROOT / "migrations"


def user_path(given: str | Path) -> Path:
    """Expand `~` in a path. Pathlib's own expansion would raise for a file named `~a.csv`."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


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
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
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
