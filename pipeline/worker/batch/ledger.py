"""Counting a job's batches against a command's own `--max-cost`."""

from pipeline.store.engine.database import Database
from pipeline.store.queue import batches
from pipeline.worker.calling.budget import Budget


class Ledger:
    """A batch counts at its worst case while it is pending, and then at what it cost.

    A named budget needs none of this: the store settles it as each batch ends.
    """

    def __init__(self, job: str, budget: Budget | None, database: Database) -> None:
        self._job = job
        self._budget = budget if budget and not budget.name else None
        self._database = database
        self._counted: dict[int, float] = {}

    def note_taken(self, batch_id: int, dollars: float) -> None:
        """For what was taken from the budget request by request."""
        self._counted[batch_id] = dollars

    async def update(self) -> None:
        """Catch up with the rows, whichever command changed them."""
        if self._budget:
            charges = await self._database.read(batches.charges, self._job, list(self._counted))
            self._budget.give_back(sum(self._counted.values()) - sum(charges.values()))
            self._counted = charges
