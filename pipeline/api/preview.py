"""`prompt`: the requests that a document would draw, with no call."""

import json
from contextlib import suppress

from pipeline.api.estimate import likely_output_tokens
from pipeline.api.masking import mask_for, subject_of
from pipeline.api.results import Preview
from pipeline.api.runtime import Runtime
from pipeline.clock import SYSTEM_CLOCK
from pipeline.errors import NoDatabase, UsageError
from pipeline.extraction.history import History
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Request
from pipeline.extraction.model import Model
from pipeline.extraction.prompts import input_tokens
from pipeline.extraction.steps import CallModel, Fail, Policy
from pipeline.extraction.subject import Subject
from pipeline.options import PromptOptions, WorkOptions
from pipeline.providers.factory import open_endpoint
from pipeline.providers.response import Usage
from pipeline.store.engine.database import Database
from pipeline.store.queries import reads
from pipeline.store.queue import jobs
from pipeline.worker.calling.route import Route
from pipeline.worker.driver import extract_document
from pipeline.worker.journal import Conversation, DryJournal

_STAND_IN = "(The document's text goes here.)"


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
    try:
        database = await runtime.database()
    except NoDatabase:
        database = None
    stored = await database.read(jobs.find, job.name) if database else None
    subject = await _subject(runtime, database, job, text, options)
    model = options.models(job.models or [Model((stored.model if stored else None) or "local")])[0]
    endpoint = open_endpoint(model, for_calls=False)
    route = Route(model.name, endpoint, WorkOptions(strategy=options.strategy), 1, SYSTEM_CLOCK)
    collector = _Collector(route)
    with suppress(_NotSent):
        ending = await extract_document(job, subject, History(), collector, DryJournal())
        if isinstance(ending, Fail):
            raise UsageError(f"This text would fail with no call: {ending.error}")
    reply = likely_output_tokens(stored)
    usages = [Usage(input_tokens(request), reply) for request in collector.requests]
    costs = [endpoint.cost(usage) for usage in usages]
    return Preview(
        model=model.name,
        strategy=route.selector(job).strategy,
        requests=[json.loads(endpoint.payload(request)) for request in collector.requests],
        input_tokens=sum(usage.input_tokens for usage in usages),
        output_tokens=reply * len(usages),
        cost=None if None in costs else sum(filter(None, costs)),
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
        return Subject(document.text, document.context, mask, [document.fields])
    if text is not None and not text.strip():
        raise UsageError("The text is blank: give some words, or leave it out.")
    return subject_of(job, text or _STAND_IN, options.context, mask)
