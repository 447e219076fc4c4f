"""Packs in a provider's batch. Who is in each is stored, so that any process can collect it."""

from pipeline.extraction.packing.wording import random_ids
from pipeline.store.queue import packs
from pipeline.store.queue.transitions import Claim
from pipeline.worker.batch.carriers import RequestWriter, ResultReader
from pipeline.worker.batch.context import BatchContext
from pipeline.worker.calling.packs import size_in


async def write_packs(
    context: BatchContext, requests: RequestWriter, claims: list[Claim]
) -> set[Claim]:
    """Returns the claims that now have a request in the batch."""
    packer, job = context.session.packer, context.job
    capacity = packer.capacity(job, requests.policy(job))
    if capacity.documents == 1:
        return set()
    await context.database.read(packer.note_companies, claims)
    sizes = [size_in(capacity, claim.subject, claim.history) for claim in claims]
    made: dict[int, dict[str, Claim]] = {}
    for chosen in capacity.fill(sizes, [claim.company for claim in claims]):
        if len(chosen) > 1 and requests.room:
            members = dict(zip(random_ids(len(chosen)), (claims[n] for n in chosen), strict=True))
            number = requests.size.requests + 1
            await context.drive_pack(number, members, requests)
            if requests.size.requests == number:
                made[number] = members
    await context.database.write(packs.add, requests.batch.id, made)
    return {claim for members in made.values() for claim in members.values()}


async def collect_packs(context: BatchContext, results: ResultReader) -> None:
    """A pack is stored whole in one commit. Documents that it leaves open go back to the queue."""
    job, batch_id, after = context.job, results.batch.id, 0
    while page := await context.database.read(packs.in_batch, job, batch_id, after):
        context.session.stop.check()
        for number, members in page.items():
            await context.drive_pack(number, members, results)
            for claim in members.values():
                context.writer.end(claim, await context.drive(claim, results))
        await context.writer.commit()
        after = max(page)
