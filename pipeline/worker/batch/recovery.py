"""Settling a batch that was never seen to be created."""

from pipeline.errors import Stopped
from pipeline.store import batches, runs
from pipeline.store.batches import Batch
from pipeline.worker.batch.desk import Desk
from pipeline.worker.route import Route


async def recover(desk: Desk, batch: Batch, route: Route) -> None:
    """Make it pending if the provider has it, and otherwise free its tasks."""
    is_ours = batch.run_id == desk.session.run_id
    if not is_ours and await desk.database.read(runs.is_alive, batch.run_id):
        return
    if batch.state == "creating":
        found = await route.endpoint.batches().find(batch.key, batch.created_at, batch.requests)
        known = await desk.database.read(batches.known_among, found.candidates)
        # The operator cannot have meant a doubt that arose after the command began.
        adopt = None if is_ours else desk.settings.adopt
        if provider_id := found.id or _chosen(batch, set(found.candidates) - known, adopt):
            await desk.database.write(batches.note_created, batch.id, provider_id)
            return
    await desk.database.write(batches.end, batch, batch.state)


def _chosen(batch: Batch, candidates: set[str], adopt: str | None) -> str | None:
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
