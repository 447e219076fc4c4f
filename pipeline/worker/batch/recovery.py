"""Settling a batch that was never seen to be created."""

import logging

from pipeline.errors import Stopped
from pipeline.providers.batch.protocol import Found
from pipeline.store.queue import batches, runs
from pipeline.store.queue.batches import Batch
from pipeline.worker.batch.desk import Desk
from pipeline.worker.calling.route import Route

log = logging.getLogger("pipeline")

SECONDS_BEFORE_EACH_LOOK = (0, 2, 8, 20)


async def recover(desk: Desk, batch: Batch, route: Route) -> None:
    """Make it pending if the provider has it, and otherwise free its tasks."""
    is_ours = batch.run_id == desk.session.run_id
    if not is_ours and await desk.database.read(runs.is_alive, batch.run_id):
        return
    if batch.state == "creating":
        found = await _look_for(desk, batch, route)
        # The operator cannot have meant a doubt that arose after the command began.
        adopt = None if is_ours else desk.settings.adopt
        if provider_id := found.id or _chosen(batch, found.candidates, adopt):
            await desk.database.write(batches.note_created, batch.id, provider_id)
            return
    await desk.database.write(batches.end, batch, batch.state)


async def _look_for(desk: Desk, batch: Batch, route: Route) -> Found:
    """More than once, since the provider may still be at work on a request that we lost."""
    api = route.endpoint.batches()
    for seconds in SECONDS_BEFORE_EACH_LOOK:
        if seconds:
            log.info("The provider does not list %s yet: looking again shortly.", batch.key)
        with desk.session.stop.scope():
            await desk.session.clock.sleep(seconds)
            found = await api.find(batch.key, batch.created_at, batch.requests)
        known = await desk.database.read(batches.known_among, found.candidates)
        found = Found(found.id, [id for id in found.candidates if id not in known])
        if found.id or found.candidates:
            break
    return found


def _chosen(batch: Batch, candidates: list[str], adopt: str | None) -> str | None:
    if adopt in candidates:
        return adopt
    if not candidates or adopt == "none":
        return None
    raise Stopped(
        "batch_in_doubt",
        f"A batch of {batch.requests} requests, begun at {batch.created_at:%Y-%m-%d %H:%M} UTC, "
        "may or may not have been created, and the provider gives no way to tell. "
        f"It could be {' or '.join(sorted(candidates))}: look in the provider's console, and "
        "add --adopt ID, or --adopt none to send its documents again.",
    )
