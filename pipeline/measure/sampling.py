"""Choosing the documents to measure, in one pass over an input of any size."""

import heapq
import logging
from collections.abc import Container, Iterable, Iterator
from itertools import chain

from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.intake.forgotten import forgotten_among
from pipeline.intake.reader import Rows, read_into
from pipeline.intake.rows import PASSED_OVER, Row
from pipeline.measure.planning import Texts
from pipeline.options.sections import ReadOptions
from pipeline.store.cells import cell_text
from pipeline.store.database import Database, lot

log = logging.getLogger("pipeline")

_MOST_BAD_ROWS_NAMED = 5


class Sample:
    """Up to `size` rows, and the size of the input that they stand for.

    Each text draws a lot from its hash and the seed, and the lowest lots win. So the order of the
    input does not matter, and a larger sample includes a smaller one.
    """

    def __init__(
        self,
        size: int | None,
        seed: int,
        *,
        each_text_once: bool,
        pack_by: str | None = None,
        without: Container[str] = (),
    ) -> None:
        self.documents = self.unreadable = 0
        self.left_out = 0
        """The documents with one of the texts `without`, which are never drawn."""
        self._without = without
        self.texts = Texts()
        """All the distinct ones."""
        self._size = size
        self._pack_by = pack_by
        self._seed = seed
        self._each_text_once = each_text_once
        self._drawn: set[int] = set()
        self._winners: list[tuple[int, Row]] = []

    @property
    def rows(self) -> list[Row]:
        return [row for _, row in sorted(self._winners)]

    async def draw_from(self, rows: Rows, options: ReadOptions) -> None:
        await read_into(self.add, rows, options)
        if self.unreadable > _MOST_BAD_ROWS_NAMED:
            log.warning("Skipped %d unreadable rows in all.", self.unreadable)
        if not self.documents:
            raise UsageError("The input has no readable documents: there is nothing to measure.")

    async def drop_forgotten(self, database: Database | None, job: str) -> None:
        ids = {row.id for row in self.rows}
        if database and (gone := await database.read(forgotten_among, job, ids)):
            if gone == ids:
                raise UsageError(f"All these rows' ids were forgotten in {job}: give other rows.")
            log.warning("Left out %s whose id was forgotten.", counted(len(gone), "row"))
            self._winners = [each for each in self._winners if each[1].id not in gone]

    def add(self, rows: Iterable[Row]) -> None:
        if self._size:
            self._winners = heapq.nsmallest(self._size, chain(self._winners, self._lots(rows)))
        else:
            self._winners += self._lots(rows)

    def _lots(self, rows: Iterable[Row]) -> Iterator[tuple[int, Row]]:
        for row in rows:
            if row.problem == PASSED_OVER:
                continue
            if row.problem:
                self.unreadable += 1
                if self.unreadable <= _MOST_BAD_ROWS_NAMED:
                    log.warning("Skipping %s: %s.", row.where, row.problem)
                continue
            self.documents += 1
            if row.text in self._without:
                self.left_out += 1
                continue
            drawn = lot(self._seed, f"{row.text_hash} {'' if self._each_text_once else row.id}")
            if drawn not in self._drawn:
                self._drawn.add(drawn)
                self.texts.add(row.text, row.context)
                if self._pack_by:
                    self.texts.note_pack_key(cell_text(row.cells, self._pack_by))
                yield drawn, row
