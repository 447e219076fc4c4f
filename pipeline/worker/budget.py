"""`--max-cost`: the most that a call could cost is set aside before it is made."""

import logging
import math
from collections.abc import Callable

import anyio

from pipeline.concurrency import Gate
from pipeline.errors import Stopped
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.queue import runs

log = logging.getLogger("pipeline")

_CALLS_A_DRAW = 32
_FEW_CALLS = 4


class Budget:
    """A named budget lives in the database, and is drawn from it for several calls at a time.

    What a killed worker had drawn stays spent, since its calls in flight were paid for.
    """

    def __init__(
        self,
        limit: float,
        name: str | None = None,
        database: Database | None = None,
        run_id: Callable[[], int] = int,
    ) -> None:
        self.name = name
        self._limit = limit
        self._database = database if name else None
        self._run_id = run_id
        self._received = 0.0
        self._available = 0.0 if self._database else limit
        self._in_flight = 0.0
        self._calls_in_flight = 0
        self._undrawn = 0.0
        """What a named budget had left at the last draw."""
        self.largest_overrun = 0.0
        """The most by which a call has cost more than its worst case."""
        self.delay: str | None = None
        self._turn = anyio.Lock(fast_acquire=True)
        self._released = Gate()

    async def reserve(self, worst_case: float, uncapped: float = 0) -> float:
        """Set aside the most that a call could cost.

        Before giving up, waits for calls in flight: most cost less than was set aside. `uncapped`
        is what the call could cost if the provider bills beyond the output cap.
        """
        async with self._turn:
            while True:
                dollars = worst_case + self.largest_overrun
                # No worker may hold much of a shared budget: others need it, and a crash loses it.
                holds_enough = self._database and self._in_flight > self._limit / 4
                self._released.clear()
                if not (holds_enough or self._risks_too_much(uncapped)) and await self.take(
                    dollars
                ):
                    self._in_flight += dollars
                    self._calls_in_flight += 1
                    return dollars
                # A call that ended during the draw may have given enough back.
                if not (self._calls_in_flight or self._released.is_set()):
                    raise self.exhausted(dollars)
                await self._released.wait()

    def _risks_too_much(self, uncapped: float) -> bool:
        """Whether another call at once could overrun the budget.

        An overrun shows only afterwards, so what is left must cover one in each call.
        """
        calls, left = self._calls_in_flight, self._undrawn + self._available + self._in_flight
        # A budget too small for even one overrun would otherwise never have two calls at once.
        at_least = _FEW_CALLS if uncapped > self._limit and not self.largest_overrun else 1
        is_risky = calls >= at_least and (calls + 1) * uncapped > left
        if is_risky and not self.delay:
            self.delay = (
                "--max-cost allows few calls at once, since a provider may bill reasoning beyond "
                "the output cap: a larger budget runs faster."
            )
            log.info("%s", self.delay, extra={"data": {"event": "slow", "code": "max_cost"}})
        return is_risky

    def release(self, reserved: float, spent: float, worst_case: float = math.inf) -> None:
        self._calls_in_flight -= 1
        self._in_flight = self._in_flight - reserved if self._calls_in_flight else 0
        self.largest_overrun = max(self.largest_overrun, spent - worst_case)
        self.give_back(reserved - spent)
        self._released.set()

    async def take(self, dollars: float) -> bool:
        if (short := dollars - self._available) > 0:
            if not (self._database and self.name):
                return False
            most = _CALLS_A_DRAW * dollars
            drawn, self._undrawn = await self._database.write(
                runs.draw_budget, self._run_id(), self.name, self._limit, short, most
            )
            if not drawn:
                return False
            self._received += drawn
            self._available += drawn
        self._available -= dollars
        return True

    def give_back(self, dollars: float) -> None:
        self._available += dollars

    def exhausted(self, needed: float) -> Stopped:
        which = f"The budget {self.name}" if self.name else "The budget"
        return Stopped(
            "max_cost",
            f"{which} of ${self._limit:g} cannot cover another call, which could cost "
            f"${needed:.4g}: raise --max-cost, or lower --max-output-tokens.",
        )

    def return_unspent(self, tx: Tx) -> None:
        if self.name:
            runs.return_draws(tx, self._run_id(), self.name, self._received - self._available)
