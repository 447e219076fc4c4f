"""What measures share: sizes, input files, and fresh databases."""

import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from tests.support.postgres import find_binaries, temporary_postgres

from .documents import write_documents
from .processes import RunError
from .product import Product

DATABASES = ("SQLite", "PostgreSQL")


@dataclass(frozen=True)
class Sizes:
    """In documents, unless the name says otherwise."""

    cpu: tuple[int, int]
    scale: tuple[int, int]
    enqueue: int
    workers: int
    quota_seconds: int
    repeats: int
    large_documents: int
    kills: int
    fields: int
    growth: tuple[int, int]


FULL = Sizes(
    cpu=(1_000, 6_000),
    scale=(100_000, 1_000_000),
    enqueue=200_000,
    workers=40_000,
    quota_seconds=25,
    repeats=3,
    large_documents=64,
    kills=1_000,
    fields=5_000,
    growth=(10_000, 100_000),
)
QUICK = Sizes(
    cpu=(300, 1_300),
    scale=(2_000, 20_000),
    enqueue=20_000,
    workers=8_000,
    quota_seconds=8,
    repeats=1,
    large_documents=6,
    kills=30,
    fields=200,
    growth=(2_000, 20_000),
)


class Bench:
    def __init__(self, sizes, with_peers, scale_on, cleanup):
        self.sizes = sizes
        self.with_peers = with_peers
        self.scale_on = scale_on
        self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="benchmarks")))
        self._cleanup = cleanup
        self._numbers = count()

    @cached_property
    def postgres(self):
        if not find_binaries():
            raise RunError("PostgreSQL is not installed.")
        return self._cleanup.enter_context(temporary_postgres(durable=True))

    def documents(self, size, start=0):
        path = self.folder / f"documents-{start}-{size}.jsonl"
        if not path.exists():
            write_documents(path, range(start, start + size))
        return path

    def product(self, database="SQLite"):
        """The command line, with an empty database of its own."""
        if database == "PostgreSQL":
            return Product(self.postgres.create_database())
        return Product(self.folder / f"{next(self._numbers)}.db")


@contextmanager
def open_bench(sizes, with_peers, scale_on):
    with ExitStack() as cleanup:
        yield Bench(sizes, with_peers, scale_on, cleanup)
