"""Sending a sample through the code of a real run, with nothing stored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

from pipeline.concurrency import task_group
from pipeline.contract.schema.walk import Json
from pipeline.errors import ExtractionError, Stopped
from pipeline.extraction.attempts import REPAIRABLE, Attempt, Extent, History, Spend
from pipeline.extraction.job.job import CompiledJob, Job, compiled_job
from pipeline.extraction.job.loading import load_job
from pipeline.extraction.masking.mask import Mask
from pipeline.extraction.messages import Strategy
from pipeline.extraction.model import Model
from pipeline.extraction.steps import Choice, Fail, Succeed
from pipeline.extraction.subject import Subject
from pipeline.intake.documents import fields_to_store
from pipeline.intake.rows import Row
from pipeline.options.methods import ExperimentOptions, WorkOptions
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.response import Limits
from pipeline.store.database import Database
from pipeline.worker.addresses import addressed, announce_hosts
from pipeline.worker.journal import DryJournal
from pipeline.worker.packs import Member, form_calls
from pipeline.worker.route import Route, cache_advice
from pipeline.worker.session import Session, announce_local, check_models, open_session
from pipeline.worker.stopping import Stop

_ANSWERS = REPAIRABLE | {"ok", "refused", "aborted"}
_UNPARSED = ("parse_error", "truncated", "refused")
PROVIDER_FAULTS = ("transport_error", "strategy_rejected", "rejected", "too_long")


@dataclass(frozen=True)
class Trial:
    row: Row
    ending: Succeed | Fail
    attempts: list[Attempt]

    @property
    def succeeded(self) -> bool:
        return isinstance(self.ending, Succeed)

    @property
    def record(self) -> Json:
        return self.ending.verdict.record if isinstance(self.ending, Succeed) else None

    @property
    def error(self) -> ExtractionError | None:
        return self.ending.error if isinstance(self.ending, Fail) else None

    @cached_property
    def first_replies(self) -> list[Attempt]:
        """The first answer in each conversation: one, unless the document was cut into chunks."""
        firsts: dict[Extent | None, Attempt] = {}
        for attempt in self.attempts:
            if attempt.is_call and attempt.outcome in _ANSWERS:
                firsts.setdefault(attempt.extent, attempt)
        return list(firsts.values())

    @property
    def strategies(self) -> set[Strategy | None]:
        return {reply.strategy for reply in self.first_replies}

    @property
    def was_answered(self) -> bool:
        """False where the provider, and not the model, decided how the document ended."""
        if any(reply.outcome != "ok" for reply in self.first_replies):
            return True
        last = self.ending.attempt
        return last is not None and last.outcome not in PROVIDER_FAULTS

    @property
    def parsed(self) -> bool:
        replies = self.first_replies
        return bool(replies) and not any(reply.outcome in _UNPARSED for reply in replies)

    @property
    def conformed(self) -> bool:
        return self.succeeded and all(reply.outcome == "ok" for reply in self.first_replies)

    @property
    def was_mended(self) -> bool:
        return any(reply.verdict.mends for reply in self.first_replies)

    @property
    def repair_attempts(self) -> list[Attempt]:
        """The attempts that followed an invalid reply in its conversation."""
        failed: set[Extent | None] = set()
        repairs = []
        for attempt in self.attempts:
            if attempt.extent in failed:
                repairs.append(attempt)
            elif attempt.outcome in REPAIRABLE:
                failed.add(attempt.extent)
        return repairs


class Terms(NamedTuple):
    """What a real run would work under."""

    concurrency: int
    limits: Limits
    counts_cap: bool
    """The token quota is charged a call's output cap, if that is more than its input."""
    endpoint: Endpoint
    choice: Choice
    cache_advice: str | None


@dataclass
class Series:
    label: str
    job: CompiledJob
    model: str
    strategy: Strategy
    """Under `auto`, the one that it settled on."""
    terms: Terms
    sendings: list[list[Trial]] = field(default_factory=list)
    """For each document that was finished, a trial for each time that it was sent."""
    attempts: list[Attempt] = field(default_factory=list)
    """All that was paid for, also in trials that were cut short or made again."""
    stopped: Stopped | None = None
    seconds: float = 0
    pack: int = 1
    is_control: bool = False
    """A second single run, which only shows how much two runs differ."""

    @property
    def trials(self) -> list[Trial]:
        """One trial for each document, since sending it again is no independent trial."""
        return [sendings[0] for sendings in self.sendings]

    @property
    def spent(self) -> Spend:
        return Spend.of(self.attempts)

    def as_json(self) -> dict[str, Json]:
        return {
            "variant": self.label,
            "job": self.job.name,
            "job_version": self.job.version,
            "model": self.model,
            "strategy": self.strategy,
            "pack": self.pack,
            "stopped": self.stopped and self.stopped.code,
            "spent": self.spent.as_json(),
        }


@dataclass(frozen=True)
class Variant:
    label: str
    job: CompiledJob
    model: Model
    settings: WorkOptions
    mask: Mask
    is_control: bool = False


async def variants_of(
    database: Database | None, job: Job | str, options: ExperimentOptions
) -> list[Variant]:
    """List and check the variants to measure. A job is given as such, or by its name or file."""
    versus = options.versus if isinstance(options.versus, list | tuple) else [options.versus]
    jobs = dict(map(_labelled, (job, *versus)))
    strategies = list(dict.fromkeys(options.strategy)) or ["auto"]
    if not options.model and not all(job.models for job in jobs.values()):
        announce_local()
    variants, own = [], next(iter(jobs.values())).name
    for label, compiled in jobs.items():
        chosen = await addressed(database, [own], options.models(compiled.models))
        # A job's further models are its fallbacks, and not what a run mostly uses.
        for model, strategy in product(chosen if options.model else chosen[:1], strategies):
            suffix = f", {strategy}" if len(strategies) > 1 else ""
            working = WorkOptions.model_validate(options.given_limits | {"strategy": strategy})
            check_models([model], working, [compiled])
            variants.append(
                Variant(f"{label} on {model.name}{suffix}", compiled, model, working, compiled.mask)
            )
    announce_hosts([variant.model for variant in variants])
    return [each for variant in variants for each in _with_packing(variant, options)]


def _with_packing(single: Variant, options: ExperimentOptions) -> list[Variant]:
    if options.pack == 1:
        return [single]
    settings = single.settings.model_copy(update={"pack": options.pack, "pack_by": options.pack_by})
    return [
        single,
        replace(single, label=f"{single.label}, packs of {options.pack}", settings=settings),
        replace(single, label=f"{single.label}, again", is_control=True),
    ]


def _labelled(job: Job | str) -> tuple[str, CompiledJob]:
    if isinstance(job, str):
        return job, compiled_job(load_job(job))
    return f"{job.name} {compiled_job(job).version[:8]}", compiled_job(job)


async def send(
    variants: Sequence[Variant],
    rows: Sequence[Row],
    database: Database | None,
    *,
    command: str,
    times: int = 1,
    stop: Stop | None = None,
    on_trial: Callable[[Trial], object] = lambda trial: None,
) -> list[Series]:
    """Send each row `times` times under one variant after another, all within one budget."""
    named = [variant.model for variant in variants]
    models = [model for number, model in enumerate(named) if model not in named[:number]]
    settings = variants[0].settings
    async with open_session(models, settings, database, command=command, stop=stop) as session:
        routes = [session.caller.routes[models.index(model)] for model in named]
        return [
            await _Sender(variant, session, route, on_trial).send(rows, times)
            for variant, route in zip(variants, routes, strict=True)
        ]


class _Sender:
    """One variant on a branch of the session, so that a rejected strategy ends no other."""

    def __init__(
        self, variant: Variant, session: Session, shared: Route, on_trial: Callable[[Trial], object]
    ) -> None:
        self._variant = variant
        self._session = session
        self._on_trial = on_trial
        self._branch = session.branch(shared, variant.settings)
        self._stop, self._route = self._branch.stop, self._branch.caller.routes[0]
        self._histories: list[History] = []

    async def send(self, rows: Sequence[Row], times: int) -> Series:
        began = self._branch.clock.monotonic()
        sendings = [[trial] for trial in await self._under_one_strategy(rows)]
        for _ in range(times - 1):
            again = await self._send_each([trials[0].row for trials in sendings])
            for number, trial in again.items():
                sendings[number].append(trial)
        if self._stop.reason and self._stop.reason.code == "max_cost":
            self._session.stop.request(self._stop.reason)
        return Series(
            self._variant.label,
            self._variant.job,
            self._route.name,
            self._strategy,
            self._terms(),
            sendings,
            [attempt for history in self._histories for attempt in history.attempts],
            self._stop.reason,
            self._branch.clock.monotonic() - began,
            self._variant.settings.pack,
            self._variant.is_control,
        )

    @property
    def _strategy(self) -> Strategy:
        return self._route.selector(self._variant.job).strategy

    async def _under_one_strategy(self, rows: Sequence[Row]) -> list[Trial]:
        """Send the rows, all under one strategy.

        Trials made while `auto` was still stepping down are made again.
        """
        kept: list[Trial] = []
        while rows:
            trials = [*kept, *(await self._send_each(rows)).values()]
            kept = [trial for trial in trials if trial.strategies <= {self._strategy}]
            rows = [trial.row for trial in trials if not trial.strategies <= {self._strategy}]
        return kept

    async def _send_each(self, rows: Sequence[Row]) -> dict[int, Trial]:
        """The trials by their rows' numbers, in order. After a stop some are missing."""
        job, mask, packer = self._variant.job, self._variant.mask, self._branch.packer
        trials: dict[int, Trial] = {}
        members = {
            Member(
                job,
                Subject(row.text, row.context, mask, [fields_to_store(row, mask)]),
                History(),
                DryJournal(),
                packer.pack_key_of(row.cells),
            ): number
            for number, row in enumerate(rows)
        }
        self._histories += [member.history for member in members]

        async def finish(member: Member) -> None:
            if trial := await self._try(rows[members[member]], member):
                trials[members[member]] = trial
                self._on_trial(trial)

        async def work_off(calls: Iterator[list[Member]]) -> None:
            for call in calls:
                if self._stop.reason:
                    return
                await self._branch.send_pack(job, call)
                async with task_group() as group:
                    for member in call:
                        group.start_soon(finish, member)

        calls = form_calls(packer, members)
        async with task_group() as group:
            for _ in range(min(self._route.concurrency, len(rows))):
                group.start_soon(work_off, calls)
        return dict(sorted(trials.items()))

    async def _try(self, row: Row, member: Member) -> Trial | None:
        job, history = self._variant.job, member.history
        try:
            ending = await self._branch.extract(job, member.subject, history, member.journal)
        except Stopped as reason:
            cut_short = Fail(ExtractionError("stopped", str(reason)), None)
            trial = Trial(row, cut_short, history.attempts)
            # To drop those that were waiting for a repair would flatter the model.
            return trial if trial.was_answered else None
        return Trial(row, ending, history.attempts)

    def _terms(self) -> Terms:
        route, endpoint = self._route, self._route.endpoint
        choice = route.choice(self._variant.job)
        advice = cache_advice(route, self._variant.job)
        return Terms(
            route.concurrency,
            route.limiter.limits,
            endpoint.quota_counts_cap,
            endpoint,
            choice,
            advice,
        )
