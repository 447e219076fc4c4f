"""Taking a request through the slots, the budget, the limiter and the wire."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import anyio

from pipeline.clock import Clock
from pipeline.concurrency import Gate
from pipeline.extraction.attempts import MAY_BE_BILLED
from pipeline.extraction.messages import Reply, Request
from pipeline.extraction.prompts import input_tokens
from pipeline.options import LimitOptions
from pipeline.providers.limits.limiter import Ticket
from pipeline.providers.response import Fault, Remedy, Response
from pipeline.worker.calling.budget import Budget
from pipeline.worker.calling.calls import uncapped_cost, worst_cost
from pipeline.worker.calling.route import Route
from pipeline.worker.stopping import Stop

_FLEX_SECONDS = 900
_ABANDONED = Response(Fault(Remedy.WAIT, "abandoned", "The worker stopped before the reply came."))


@dataclass
class Sender:
    """Turns requests into responses. It knows no conversation, and judges nothing."""

    budget: Budget | None
    stop: Stop
    storage_is_ready: Gate
    clock: Clock
    settings: LimitOptions

    async def in_turn(
        self,
        route: Route,
        is_open: Callable[[], bool],
        is_outdated: Callable[[], bool],
        action: Callable[[], Awaitable[Fault | None]],
    ) -> Fault | None:
        """Run `action` in a slot, and alone unless the route is open. Skip it once outdated."""
        await route.slots.acquire(self.stop)
        try:
            if not is_open():
                with self.stop.scope():
                    await route.single_file.acquire()
                try:
                    if not (is_open() or is_outdated()):
                        if route.health.is_down:
                            await self.sleep(route.health.seconds_until_probe)
                            route.health.note_probe()
                        return await action()
                finally:
                    route.single_file.release()
            return None if is_outdated() else await action()
        finally:
            route.slots.release()

    async def send(
        self,
        route: Route,
        request: Request,
        before_paying: Callable[[], None],
        on_abandoned: Callable[[Response], None],
        gives_way: Callable[[], bool] = lambda: False,
    ) -> Response:
        """Make one call, within a turn. `before_paying` may raise to call it off.

        Raises GaveWay if `gives_way` says so while the call waits for the limiter.
        """
        endpoint, budget = route.endpoint, self.budget
        reserved, spent, worst = None, 0.0, 0.0
        try:
            if budget:
                worst = worst_cost(endpoint, request)
                with self.stop.scope():
                    reserved = await budget.reserve(worst, uncapped_cost(endpoint))
            ticket = await self._ticket(route, request, gives_way)
            before_paying()
            spent = reserved or 0  # The worst case stands until a response shows otherwise.
            number, answered = route.traffic.begin(), None
            try:
                response = await endpoint.call(request, self._timeout_seconds(route))
                answered = request.prompt if isinstance(response.result, Reply) else None
            except anyio.get_cancelled_exc_class():
                on_abandoned(_ABANDONED)
                raise
            finally:
                route.traffic.end(number, answered)
            response.latency_ms = round(1000 * (self.clock.monotonic() - ticket.sent_at))
            route.note_response(ticket, response)
            cost = endpoint.cost(response.usage) if budget and response.usage else None
            if cost is not None or not (answered or _may_be_billed(response.result)):
                spent = cost or 0
            return response
        finally:
            if budget and reserved is not None:
                budget.settle(reserved, spent, worst)

    def _timeout_seconds(self, route: Route) -> float:
        waits_long = route.endpoint.is_flex and "timeout" not in self.settings.model_fields_set
        return _FLEX_SECONDS if waits_long else self.settings.timeout

    async def _ticket(
        self, route: Route, request: Request, gives_way: Callable[[], bool]
    ) -> Ticket:
        """A ticket is good only at once: those kept through a wait would all be used together."""
        size, is_ready = (input_tokens(request), request.max_output_tokens), self.storage_is_ready
        self.stop.check()
        if is_ready.is_set() and (ticket := route.limiter.acquire_nowait(*size)):
            return ticket  # A scope costs CPU, so only a real wait gets one.
        with self.stop.scope():
            while True:
                await is_ready.wait()
                ticket = await route.limiter.acquire(*size, gives_way)
                if is_ready.is_set():
                    return ticket
                route.limiter.refund(ticket)

    async def sleep(self, seconds: float) -> None:
        with self.stop.scope():
            await self.clock.sleep(seconds)


def _may_be_billed(result: Reply | Fault) -> bool:
    return isinstance(result, Fault) and result.code in MAY_BE_BILLED
