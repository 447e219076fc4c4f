"""Setting up an estimate from a command's options and from what the database knows of the job."""

from dataclasses import replace

from anyio import to_thread

from pipeline.clock import SYSTEM_CLOCK
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.model import Model
from pipeline.measure.estimating.estimator import Estimator
from pipeline.measure.estimating.texts import Past, Text
from pipeline.options import ModelOptions, PromptOptions, WorkOptions
from pipeline.providers.factory import open_endpoint
from pipeline.store import jobs
from pipeline.store.engine.database import Database
from pipeline.store.queries import past_calls
from pipeline.store.queue import refills
from pipeline.worker.calling.route import Route

_NO_ADDRESS = "http://unused.invalid"


async def model_for(database: Database | None, job: CompiledJob, options: ModelOptions) -> Model:
    """The one that is named, or the job's, or the one that it last ran on."""
    stored = await database.read(jobs.find, job.name) if database else None
    return options.models(job.models or [Model((stored and stored.model) or "local")])[0]


def idle_route(model: Model, options: WorkOptions | PromptOptions) -> Route:
    """A route that words and prices requests, and sends none."""
    settings = WorkOptions(strategy=options.strategy)
    return Route(model.name, open_endpoint(model, for_calls=False), settings, 1, SYSTEM_CLOCK)


async def estimator_for(
    database: Database | None, job: CompiledJob, options: WorkOptions | PromptOptions
) -> Estimator:
    model, past = await model_for(database, job, options), Past()
    if model.name.partition(":")[0] != "local":  # A price needs no address.
        model = replace(model, base_url=model.base_url or _NO_ADDRESS)
    if database and (sent := await database.read(past_calls.latest, job.name)):
        versions = {job.version, *await database.read(refills.versions_like, job)}
        same = [s for s in sent if s.version in versions and s.calls[0].model == model.name]
        past = Past(
            [(Text(each.text, each.context), each.calls) for each in same or sent],
            is_same_request=bool(same),
            sets_price=not (options.model or job.models or options.price),
        )
    route = idle_route(model, options)
    repairs = options.repairs if isinstance(options, WorkOptions) else 1
    return await to_thread.run_sync(
        Estimator, job, route.endpoint, route.choice(job), past, repairs
    )
