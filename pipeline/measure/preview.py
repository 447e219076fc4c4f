"""`prompt`: the requests that a document would draw, with no call."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pipeline.clock import SYSTEM_CLOCK
from pipeline.errors import UsageError
from pipeline.extraction.attempts import History
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Request
from pipeline.extraction.steps import CallModel, Fail, Policy
from pipeline.extraction.subject import Subject
from pipeline.measure.estimates import estimator_for, idle_route, model_for
from pipeline.measure.planning import Texts
from pipeline.options.methods import PromptOptions
from pipeline.store import reads
from pipeline.store.cells import cells_of
from pipeline.store.database import Database
from pipeline.worker.driver import extract_document
from pipeline.worker.journal import Conversation, DryJournal
from pipeline.worker.route import Route
from pipeline.worker.runtime import Runtime, mask_for, subject_of
from pipeline.worker.summary import Estimate

_STAND_IN = "(The document's text goes here.)"


@dataclass(frozen=True)
class Preview:
    """What a document's first calls would be. Tokens and cost are estimates, merges included."""

    model: str
    strategy: str
    requests: list[dict[str, Any]]
    """The body of each: one, or one for each chunk of a long text."""
    input_tokens: int
    output_tokens: int
    cost: float | None
    estimate: Estimate
    cost_of_1000: float | None
    """For so many such documents, of which the later ones may find the prompt cached."""


class _NotSent(Exception):
    pass


class _Collector:
    """A carrier that keeps the first request of each conversation, and sends none."""

    clock = SYSTEM_CLOCK

    def __init__(self, route: Route) -> None:
        self.requests: list[Request] = []
        self._route = route

    def policy(self, job: CompiledJob) -> Policy:
        return Policy((self._route.choice(job),))

    async def call(self, step: CallModel, conversation: Conversation) -> None:
        self.requests.append(step.request)
        raise _NotSent


async def prompt(
    runtime: Runtime, job: CompiledJob, text: str | None, options: PromptOptions
) -> Preview:
    database = await runtime.database_if_any()
    subject = await _subject(runtime, database, job, text, options)
    route = idle_route(await model_for(database, job, options), options)
    collector = _Collector(route)
    with suppress(_NotSent):
        ending = await extract_document(job, subject, History(), collector, DryJournal())
        if isinstance(ending, Fail):
            raise UsageError(f"This text would fail with no call: {ending.error}")
    estimator, texts = await estimator_for(database, job, options), Texts()
    texts.add(subject.text, subject.context)
    estimate = estimator.estimate(texts)
    return Preview(
        model=route.name,
        strategy=route.selector(job).strategy,
        requests=[json.loads(route.endpoint.payload(request)) for request in collector.requests],
        input_tokens=estimate.likely.input_tokens,
        output_tokens=estimate.likely.output_tokens,
        cost=estimate.likely.cost,
        estimate=estimate,
        cost_of_1000=estimator.estimate(texts, times=1000).likely.cost,
    )


async def _subject(
    runtime: Runtime,
    database: Database | None,
    job: CompiledJob,
    text: str | None,
    options: PromptOptions,
) -> Subject:
    mask = await mask_for(database, job, options)
    if options.id is not None:
        if text is not None or options.context:
            raise UsageError("--id names a stored document: give no text and no --context with it.")
        document = await (await runtime.database()).read(
            reads.require_document, job.name, options.id
        )
        return Subject(document.text, document.context, mask, [cells_of(document)])
    if text is not None and not text.strip():
        raise UsageError("The text is blank: give some words, or leave it out.")
    return subject_of(job, text or _STAND_IN, options.context, mask)
