"""What ended batches teach. It is read from their rows, since a command may see only one end."""

import math
from collections.abc import Sequence

from pipeline.extraction.rules import Rules
from pipeline.store.batches import Batch, Outcome
from pipeline.worker.batch.carrier import strategy_of
from pipeline.worker.route import Route

_GROWTH = 1.2
_LATELY = 3


def token_ceiling(history: Sequence[Batch]) -> float:
    """How many input tokens the model's queue seems to hold.

    It grows again as batches pass, for the queue may have been full of someone else's work.
    """
    ceiling = math.inf
    for batch in history:
        if batch.outcome != Outcome.QUEUE_FULL:
            ceiling *= _GROWTH if batch.outcome == Outcome.ANSWERED else 1
        elif is_least_possible(batch.requests, batch.tokens_ahead):
            ceiling = math.inf
        else:
            ceiling = min(ceiling, max(batch.tokens_ahead, batch.tokens / 2))
    return ceiling


def is_least_possible(requests: int, tokens_ahead: int) -> bool:
    """If the queue has no room for such a batch, our own batches are not the cause."""
    return requests == 1 and not tokens_ahead


def recall_strategies(job: Rules, route: Route, history: Sequence[Batch]) -> None:
    ladder = route.ladder(job)
    for batch in _of_job(job, history):
        if batch.outcome == Outcome.STEPPED_DOWN and ladder.is_in_doubt:
            ladder.note_rejection(strategy_of(batch), "it failed in an earlier batch")


def has_answered_lately(job: Rules, history: Sequence[Batch]) -> bool:
    return any(batch.outcome == Outcome.ANSWERED for batch in _of_job(job, history)[-_LATELY:])


def _of_job(job: Rules, history: Sequence[Batch]) -> list[Batch]:
    return [b for b in history if (b.job, b.job_version) == (job.name, job.version)]
