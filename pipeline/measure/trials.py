"""Sending a sample through the code of a real run, with nothing stored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from pipeline.concurrency import task_group
from pipeline.contract.schema.walk import Json
from pipeline.errors import ExtractionError, Stopped
from pipeline.extraction.attempts import REPAIRABLE, Attempt, Extent, History, Spend
from pipeline.extraction.job.job import CompiledJob, Job, compiled_job
from pipeline.extraction.job.loading import load_job
from pipeline.extraction.masking.mask import Mask
from pipeline.extraction.messages import Strategy
from pipeline.extraction.model import Model
from pipeline.extraction.steps import Fail, Succeed
from pipeline.extraction.subject import Subject
from pipeline.intake.documents import fields_to_store
from pipeline.intake.rows import Row
from pipeline.options.methods import ExperimentOptions, WorkOptions
from pipeline.store.database import Database
from pipeline.worker.addresses import addressed, announce_hosts
from pipeline.worker.journal import DryJournal
from pipeline.worker.packs import Member, form_calls
from pipeline.worker.route import Route
from pipeline.worker.session import Session, announce_local, check_models

_ANSWERS = REPAIRABLE | {"ok", "refused", "aborted"}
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
    def was_answered(self) -> bool:
        """False where the provider, and not the model, decided how the document ended."""
        if any(reply.outcome != "ok" for reply in self.first_replies):
            return True
        last = self.ending.attempt
        return last is not None and last.outcome not in PROVIDER_FAULTS

    @property
    def conformed(self) -> bool:
        return self.succeeded and all(reply.outcome == "ok" for reply in self.first_replies)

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


@dataclass(frozen=True)
class Variant:
    """One job on one model, sent in one way."""

    label: str
    job: CompiledJob
    model: Model
    settings: WorkOptions
    is_control: bool = False
    """A second single run, which only shows how much two runs differ."""


@dataclass(frozen=True, kw_only=True)
class Series(Variant):
    """A variant with its trials."""

    route: Route
    sendings: list[list[Trial]]
    """For each document that was finished, a trial for each time that it was sent."""
    attempts: list[Attempt]
    """All that was paid for, also in trials that were cut short or made again."""
    stopped: Stopped | None
    seconds: float

    @property
    def strategy(self) -> Strategy:
        """Under `auto`, the one that it settled on."""
        return self.route.selector(self.job).strategy

    @property
    def trials(self) -> list[Trial]:
        """One trial for each document, since sending it again is no independent trial."""
        return [sendings[0] for sendings in self.sendings]

    @property
    def answered(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.was_answered]

    @property
    def spent(self) -> Spend:
        return Spend.of(self.attempts)

    def as_json(self) -> dict[str, Json]:
        return {
            "variant": self.label,
            "job": self.job.name,
            "job_version": self.job.version,
            "model": self.route.name,
            "strategy": self.strategy,
            "pack": self.settings.pack,
            "stopped": self.stopped and self.stopped.code,
            "spent": self.spent.as_json(),
        }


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
            single = Variant(f"{label} on {model.name}{suffix}", compiled, model, working)
            variants += _packed_and_single(single, options) if options.pack > 1 else [single]
    announce_hosts([variant.model for variant in variants])
    return variants


def _packed_and_single(single: Variant, options: ExperimentOptions) -> list[Variant]:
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


class Sender:
    """Sends one variant on a branch of the session, so that a rejected strategy ends no other."""

    def __init__(
        self, variant: Variant, branch: Session, mask: Mask, on_trial: Callable[[Trial], None]
    ) -> None:
        self._variant = variant
        self._session = branch
        self._mask = mask
        self._on_trial = on_trial
        self._route = branch.caller.routes[0]
        self._histories: list[History] = []

    async def send(self, rows: Sequence[Row], times: int) -> Series:
        began = self._session.clock.monotonic()
        sendings = [[trial] for trial in await self._under_one_strategy(rows)]
        for _ in range(times - 1):
            again = await self._send_each([trials[0].row for trials in sendings])
            for number, trial in again.items():
                sendings[number].append(trial)
        return Series(
            **vars(self._variant),
            route=self._route,
            sendings=sendings,
            attempts=[attempt for history in self._histories for attempt in history.attempts],
            stopped=self._session.stop.reason,
            seconds=self._session.clock.monotonic() - began,
        )

    async def _under_one_strategy(self, rows: Sequence[Row]) -> list[Trial]:
        """Send the rows, and send again those that were answered before `auto` had settled."""

        def is_settled(trial: Trial) -> bool:
            strategy = self._route.selector(self._variant.job).strategy
            return all(reply.strategy == strategy for reply in trial.first_replies)

        kept: list[Trial] = []
        while rows:
            trials = [*kept, *(await self._send_each(rows)).values()]
            kept = [trial for trial in trials if is_settled(trial)]
            rows = [trial.row for trial in trials if not is_settled(trial)]
        return kept

    async def _send_each(self, rows: Sequence[Row]) -> dict[int, Trial]:
        """Return the trials by their rows' numbers, in order. After a stop some are missing."""
        job, mask, session = self._variant.job, self._mask, self._session
        trials: dict[int, Trial] = {}
        numbers: dict[Member, int] = {}
        for number, row in enumerate(rows):
            subject = Subject(row.text, row.context, mask, [fields_to_store(row, mask)])
            pack_key = session.packer.pack_key_of(row.cells)
            numbers[Member(job, subject, History(), DryJournal(), pack_key)] = number
        self._histories += [member.history for member in numbers]

        async def finish(member: Member) -> None:
            try:
                ending = await session.extract(job, member.subject, member.history, member.journal)
            except Stopped as reason:
                ending = Fail(ExtractionError("stopped", str(reason)), None)
            trial = Trial(rows[numbers[member]], ending, member.history.attempts)
            # To drop those that were stopped while waiting for a repair would flatter the model.
            if trial.was_answered or not (trial.error and trial.error.code == "stopped"):
                trials[numbers[member]] = trial
                self._on_trial(trial)

        async def work(calls: Iterator[list[Member]]) -> None:
            for call in calls:
                if session.stop.reason:
                    return
                await session.send_pack(job, call)
                async with task_group() as group:
                    for member in call:
                        group.start_soon(finish, member)

        calls = form_calls(session.packer, numbers)
        async with task_group() as group:
            for _ in range(min(self._route.concurrency, len(rows))):
                group.start_soon(work, calls)
        return dict(sorted(trials.items()))
