"""What ended batches teach. It is read from their rows, since a command may see only one end."""

import math
from collections.abc import Sequence

from pipeline.extraction.job.job import CompiledJob
from pipeline.store.queue.batches import Batch, BatchOutcome
from pipeline.worker.batch.carriers import strategy_of
from pipeline.worker.calling.route import Route

_GROWTH = 1.2
_LATELY = 3


def token_ceiling(history: Sequence[Batch]) -> float:
    """How many input tokens the model's queue seems to hold.

    It grows again as batches pass, for the queue may have been full of someone else's work.
    """
    ceiling = math.inf
    for batch in history:
        if batch.outcome != BatchOutcome.QUEUE_FULL:
            ceiling *= _GROWTH if batch.outcome == BatchOutcome.ANSWERED else 1
        elif is_least_possible(batch.requests, batch.tokens_ahead):
            ceiling = math.inf
        else:
            ceiling = min(ceiling, max(batch.tokens_ahead, batch.tokens / 2))
    return ceiling


def is_least_possible(requests: int, tokens_ahead: int) -> bool:
    """If the queue has no room for such a batch, our own batches are not the cause."""
    return requests == 1 and not tokens_ahead


def recall_strategies(job: CompiledJob, route: Route, history: Sequence[Batch]) -> None:
    selector = route.selector(job)
    for batch in _of_job(job, history):
        if batch.outcome == BatchOutcome.STEPPED_DOWN and selector.is_in_doubt:
            selector.note_rejection(strategy_of(batch), "it failed in an earlier batch")


def has_answered_lately(job: CompiledJob, history: Sequence[Batch]) -> bool:
    return any(batch.outcome == BatchOutcome.ANSWERED for batch in _of_job(job, history)[-_LATELY:])


def _of_job(job: CompiledJob, history: Sequence[Batch]) -> list[Batch]:
    return [b for b in history if (b.job, b.job_version) == (job.name, job.version)]
