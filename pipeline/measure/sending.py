"""Sending a sample through the code of a real run, with nothing stored."""

from collections.abc import Callable, Iterator, Sequence

from pipeline.concurrency import task_group
from pipeline.errors import ExtractionError, Stopped
from pipeline.extraction.history import History
from pipeline.extraction.messages import Strategy
from pipeline.extraction.steps import Fail
from pipeline.extraction.subject import Subject
from pipeline.measure.series import Series, Terms
from pipeline.measure.trial import Trial
from pipeline.measure.variants import Variant
from pipeline.sources.columns.kept import fields_to_store
from pipeline.sources.rows import Row
from pipeline.store.engine.database import Database
from pipeline.worker.calling.cache_advice import cache_advice
from pipeline.worker.calling.packs import Member
from pipeline.worker.calling.route import Route
from pipeline.worker.journal import DryJournal
from pipeline.worker.session import Session, open_session
from pipeline.worker.stopping import Stop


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
        """Trials made while `auto` was still stepping down are made again."""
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
        members = [
            Member(
                Subject(row.text, row.context, mask, [fields_to_store(row, mask)]),
                History(),
                DryJournal(),
            )
            for row in rows
        ]
        self._histories += [member.history for member in members]

        async def finish(number: int) -> None:
            if trial := await self._try(rows[number], members[number]):
                trials[number] = trial
                self._on_trial(trial)

        async def work_off(pending: Iterator[list[int]]) -> None:
            for numbers in pending:
                if self._stop.reason:
                    return
                await self._branch.send_pack(job, [members[number] for number in numbers])
                async with task_group() as group:
                    for number in numbers:
                        group.start_soon(finish, number)

        capacity = packer.capacity(job)
        sizes = [capacity.tokens_of(row.text, row.context) for row in rows]
        pending = capacity.fill(sizes, (packer.company_of(row.cells) for row in rows))
        async with task_group() as group:
            for _ in range(min(self._route.concurrency, len(rows))):
                group.start_soon(work_off, pending)
        return dict(sorted(trials.items()))

    async def _try(self, row: Row, member: Member) -> Trial | None:
        job, history = self._variant.job, member.history
        try:
            ending = await self._branch.extract(job, *member)
        except Stopped as reason:
            cut_short = Fail(ExtractionError("stopped", str(reason)), None)
            trial = Trial(row, cut_short, history.attempts)
            # To drop those that were waiting for a repair would flatter the model.
            return trial if trial.was_answered else None
        return Trial(row, ending, history.attempts)

    def _terms(self) -> Terms:
        route, endpoint = self._route, self._route.endpoint
        choice, repairs = route.choice(self._variant.job), self._variant.settings.repairs
        advice = cache_advice(route, self._variant.job)
        return Terms(
            route.concurrency,
            route.limiter.limits,
            endpoint.quota_counts_cap,
            endpoint,
            choice,
            repairs,
            advice,
        )
