"""From the planned calls to a bill: the likely one, and the lowest and highest to expect."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import sqlalchemy as sa
from anyio import to_thread

from pipeline.clock import SYSTEM_CLOCK
from pipeline.display import counted
from pipeline.extraction.attempts import WITHOUT_CALL, Attempt, Verdict
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.outline import asked_fields
from pipeline.extraction.messages import Prompt
from pipeline.extraction.model import Model
from pipeline.extraction.prompts import prompt_tokens
from pipeline.measure.planning import Past, Planner, Text, Texts, Work
from pipeline.options.methods import WorkOptions
from pipeline.options.sections import ModelOptions
from pipeline.providers.factory import open_endpoint
from pipeline.providers.prices import OwnPrice
from pipeline.providers.response import Usage
from pipeline.store import job_settings, jobs
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx, within_bytes
from pipeline.store.queue import lineage
from pipeline.store.tables import FINISHED, attempts, documents, tasks
from pipeline.worker.route import Route
from pipeline.worker.summary import Bill, Estimate

_FEWER_TOKENS, _MORE_TOKENS = 0.7, 1.5
"""How far tokenizers stray from `estimate_tokens`."""
_LESS_OUTPUT, _MORE_OUTPUT, _LONGEST_REWRITE = 0.1, 4, 1.2
_TOKENS = ("input_tokens", "output_tokens", "cached_tokens")
_MEASURED_MARGIN = 1.1
_MOST_REPAIRED = 0.1
_ALIKE_LENGTHS = 3
_USUAL_PRICE_RATIO = OwnPrice(1, 4)

_NO_ADDRESS = "http://unused.invalid"

_MOST_TASKS = 200
_FIGURES = (*_TOKENS, "cost", "batch_id", "pack_size")
_WAS_ANSWERED = (
    attempts.c.output_tokens.is_not(None)
    & (attempts.c.input_tokens > 0)
    & attempts.c.reason.not_in([*WITHOUT_CALL, "health_check"])
)


class _Scale(NamedTuple):
    """How a bill differs from the plan. Past calls give these, where there are any."""

    calls: float = 1
    input: float = 1
    output: float = 1
    cache_hits: float = 1
    """The share of a prompt's later calls that find it in the cache."""
    shortest_cached: float = math.inf
    """In planned tokens. A shorter prompt is neither read from the cache nor written to it."""


@dataclass
class _Total:
    """The planned calls that share one prompt, with their tokens beyond it and their output."""

    calls: float = 0
    own: float = 0
    output: float = 0


class Estimator:
    """Estimates a bill. The plan gives calls and tokens, and the job's past corrects them."""

    def __init__(self, job: CompiledJob, route: Route, past: Past) -> None:
        self._job = job
        self._endpoint = route.endpoint
        self._planner = Planner(job, route.choice(job))
        self._past = past
        self._shortest_cached = (route.endpoint.min_cached_tokens or 0) / _MORE_TOKENS
        self._answered = [call for _, calls in past.documents for call in calls]
        self._past_work = [
            (call, 1.0)
            for text, calls in past.documents
            for call in self._planner.calls(text, calls[0].pack_size or 1)
        ]
        self._past_price = self._price_by_the_past()

    def estimate(
        self, texts: Texts, *, times: float = 1, batch: bool = False, pack: int = 1
    ) -> Estimate:
        """Price the calls that these texts would take, with a range around the likely bill."""
        work, scale = self._planner.work(texts, times, pack), self._scale()
        likely = self._bill(self._totals(work), scale, batch)
        fewest, most = self._range(work, scale, batch)
        # Chunks that agree need no merge, and an earlier run may have left the prompt cached.
        unmerged = self._totals([each for each in work if each[0].kind != "merge"])
        low = self._bill(unmerged, fewest, batch, is_warm=True)
        high = self._bill(self._totals(work), most, batch)
        by_the_past = self._past_price is not None
        notes = _assumptions(work, likely, self._endpoint.model, self._past, batch, by_the_past)
        return Estimate(_extreme(min, low, likely), likely, _extreme(max, high, likely), notes)

    def _scale(self) -> _Scale:
        """Compare what the past texts took with what would have been planned for them."""
        shortest = self._endpoint.min_cached_tokens or math.inf
        if not (answered := self._answered):
            return _Scale(calls=2 if self._job.tools else 1, shortest_cached=shortest)
        planned = self._totals(self._past_work)
        made = sum(1 / (call.pack_size or 1) for call in answered)
        calls = made / sum(total.calls for total in planned.values())
        input, output, cached = (sum(getattr(c, name) or 0 for c in answered) for name in _TOKENS)
        output_scale = output / calls / sum(total.output for total in planned.values())
        if not self._past.is_same_request:
            return _Scale(calls if self._job.tools else max(1, calls), 1, output_scale, 1, shortest)
        inputs = (total.own + total.calls * prompt_tokens(p) for p, total in planned.items())
        input_scale = input / calls / sum(inputs)
        # The first call with each prompt cannot have found it in the cache.
        cacheable = input_scale * sum(
            max(0, calls * total.calls - 1) * prompt_tokens(prompt)
            for prompt, total in planned.items()
            if prompt_tokens(prompt) >= self._shortest_cached
        )
        if not cacheable:
            return _Scale(calls, input_scale, output_scale, 1, shortest)
        shortest = self._shortest_cached if cached else math.inf
        return _Scale(calls, input_scale, output_scale, min(1, cached / cacheable), shortest)

    def _range(self, work: Work, likely: _Scale, batch: bool) -> tuple[_Scale, _Scale]:
        """Widen the likely scale both ways. Only past calls about like texts keep that narrow."""
        tools, hits = self._job.tools, 0 if batch else likely.cache_hits
        if self._answered and self._past.is_same_request and _are_alike(work, self._past_work):
            doubt = 1 / math.sqrt(len(self._past.documents))
            margin, spread = _MEASURED_MARGIN, _MEASURED_MARGIN + doubt
            calls, input, output, _, shortest = likely
            fewest = calls / spread if tools else min(1, calls)
            most = max(1, calls) * (spread if tools else 1 + doubt / 2)
            return (
                _Scale(fewest, input / margin, output / spread, likely.cache_hits, shortest),
                _Scale(most, input * margin, output * spread, 0.8 * hits, shortest),
            )
        # A reply may also say its whole text again, as a translation or a long list does.
        written = sum(total.output for total in self._totals(work).values()) or 1
        again = sum(call.text_tokens * weight for call, weight in work) / written
        rounds = self._job.definition.max_tool_steps + 1 if tools else 1
        most = max(likely.calls, rounds * (1 + _MOST_REPAIRED))
        longest = _MORE_OUTPUT * max(1, likely.output) + _LONGEST_REWRITE * again
        return (
            _Scale(1, _FEWER_TOKENS, _LESS_OUTPUT * likely.output, 1, self._shortest_cached),
            _Scale(most, _MORE_TOKENS, longest, hits / 2, likely.shortest_cached / _FEWER_TOKENS),
        )

    def _totals(self, work: Work) -> dict[Prompt, _Total]:
        totals = defaultdict[Prompt, _Total](_Total)
        for call, weight in work:
            if weight * call.calls:
                total = totals[call.prompt]
                total.calls += weight * call.calls
                total.own += weight * call.own_tokens
                total.output += weight * self._planner.reply_tokens(call) if call.text_tokens else 0
        return totals

    def _bill(
        self, totals: dict[Prompt, _Total], scale: _Scale, batch: bool, is_warm: bool = False
    ) -> Bill:
        usages: list[tuple[Usage, float]] = []
        for prompt, total in totals.items():
            calls, prefix = total.calls * scale.calls, round(prompt_tokens(prompt) * scale.input)
            own, output = total.own * scale.input, total.output * scale.output
            mean = Usage(round(prefix + own / total.calls), round(output / total.calls))
            if prompt_tokens(prompt) < scale.shortest_cached:
                usages.append((mean, calls))
                continue
            hits = (calls if is_warm else max(0, calls - 1)) * scale.cache_hits
            usages.append((mean._replace(cached_tokens=prefix), hits))
            usages.append((mean._replace(cache_write_tokens=prefix), calls - hits))
        costs = [(self._cost(usage, batch), count) for usage, count in usages]
        is_priced = all(cost is not None for cost, _ in costs)
        input, output, cached = (
            round(sum(count * getattr(usage, name) for usage, count in usages)) for name in _TOKENS
        )
        dollars = sum(count * (cost or 0) for cost, count in costs) if is_priced else None
        return Bill(round(sum(count for _, count in usages)), input, output, cached, dollars)

    def _cost(self, usage: Usage, batch: bool) -> float | None:
        if self._past_price is None:
            return self._endpoint.cost(usage, batch=batch)
        return self._past_price * self._list_price(usage, batch)

    def _list_price(self, usage: Usage, batch: bool) -> float:
        """Price a call by the list or, for an unlisted model, by the usual ratio of prices."""
        listed = self._endpoint.cost(usage, batch=batch)
        return listed or _USUAL_PRICE_RATIO.cost(usage, batch) or 0

    def _price_by_the_past(self) -> float | None:
        """What past calls cost, as a multiple of the list price or of a stand-in for one."""
        is_unlisted = self._endpoint.cost(Usage(1, 1)) is None and self._past.is_same_request
        priced = [call for call in self._answered if call.cost is not None]
        if not (priced and (self._past.sets_price or is_unlisted)):
            return None
        listed = sum(self._list_price(_usage_of(call), bool(call.batch_id)) for call in priced)
        return sum(call.cost or 0 for call in priced) / listed if listed else None


def _usage_of(call: Attempt) -> Usage:
    return Usage(call.input_tokens or 0, call.output_tokens or 0, call.cached_tokens or 0)


def _are_alike(*works: Work) -> bool:
    """Whether what was measured on the texts of one holds for those of the other."""
    lengths = [
        sum(call.text_tokens * weight for call, weight in work)
        / (sum(weight for _, weight in work) or 1)
        for work in works
    ]
    return max(lengths) <= _ALIKE_LENGTHS * min(lengths)


def _extreme(pick: Callable[[Any, Any], Any], bill: Bill, likely: Bill) -> Bill:
    """Move each figure of a bound to its own side of the likely one."""
    figures = {name: value for name, value in vars(bill).items() if value is not None}
    del figures["cached_tokens"]
    return replace(bill, **{n: pick(value, getattr(likely, n)) for n, value in figures.items()})


def _assumptions(
    work: Work, likely: Bill, model: Model, past: Past, batch: bool, is_priced_by_past: bool
) -> list[str]:
    if not work:
        return []

    def count(kind: str) -> int:
        return round(sum(call.calls * weight for call, weight in work if call.kind == kind))

    source = "--price" if model.price else "its price list"
    source = "what its earlier calls cost" if is_priced_by_past else source
    price = f"Calls go to {model.name} at the {'batch' if batch else 'live'} price, by {source}."
    prefix = max(prompt_tokens(call.prompt) for call, _ in work)
    cached = "read from the cache after its first call" if likely.cached_tokens else "paid in full"
    unsure = ", which a batch does not promise" if batch and likely.cached_tokens else ""
    merges = f", and merged in up to {counted(count('merge'), 'call')}" if count("merge") else ""
    said = {
        price: likely.cost is not None,
        f"The price of {model.name} is not known: give --price IN,OUT.": likely.cost is None,
        f"The prompt of about {prefix:,} tokens is {cached}{unsure}.": True,
        "A token is four ASCII characters, or one character of another script.": not (
            past.documents and past.is_same_request
        ),
        _replies(likely, past): True,
        f"Long texts are read in {counted(count('chunk'), 'chunk')}{merges}.": count("chunk"),
        f"Short texts go in {counted(count('pack'), 'pack')}, and few are asked again singly.": (
            count("pack")
        ),
        "Each document takes one round of tools.": work[0][0].job.tools and not past.documents,
    }
    return [words for words, applies in said.items() if applies]


def _replies(likely: Bill, past: Past) -> str:
    each = f"Replies average {likely.output_tokens // max(1, likely.calls):,} tokens"
    earlier = counted(len(past.documents), "document")
    if not past.documents:
        return (
            f"{each}, going by the schema, the examples and each text's length, with no reasoning "
            "and no repairs. A small run with --limit would narrow the range."
        )
    if past.is_same_request:
        return f"{each}. That, the input's tokens and the repairs go by {earlier} sent so far."
    return f"{each}. That and the repairs go by {earlier} sent with another prompt or model."


async def model_for(database: Database | None, job: CompiledJob, options: ModelOptions) -> Model:
    """Choose the model that is named, or the job's, or the one that it last ran on."""
    last = (await database.read(job_settings.load, job.name)).model if database else None
    return options.models(job.models or [Model(last or "local")])[0]


def idle_route(model: Model, options: ModelOptions) -> Route:
    """Make a route that builds and prices requests, and sends none."""
    settings = WorkOptions(strategy=getattr(options, "strategy", "auto"))
    return Route(model.name, open_endpoint(model, for_calls=False), settings, 1, SYSTEM_CLOCK)


async def estimator_for(
    database: Database | None, job: CompiledJob, options: ModelOptions
) -> Estimator:
    model = await model_for(database, job, options)
    past = await database.read(_past, job, model.name) if database else Past()
    if not (options.model or job.models or options.price):
        past = past._replace(sets_price=True)
    if model.provider != "local":  # A price needs no address.
        model = replace(model, base_url=model.base_url or _NO_ADDRESS)
    return await to_thread.run_sync(Estimator, job, idle_route(model, options), past)


def _past(tx: Tx, job: CompiledJob, model: str) -> Past:
    """Read the texts that the job sent last. If any went with this prompt and model, only those."""
    newest = sa.select(attempts.c.task_id).where(attempts.c.job == job.name, _WAS_ANSWERED)
    if not (ids := set(tx.run(newest.order_by(attempts.c.id.desc()).limit(_MOST_TASKS)).scalars())):
        return Past()
    finished = sa.select(*tasks.c["id", "job_version", "text_hash", "carried", "text_bytes"]).where(
        tx.among(tasks.c.id, ids), tasks.c.state.in_(FINISHED)
    )
    chosen = within_bytes(tx.run(finished.order_by(tasks.c.id.desc())))
    texts = _texts(tx, job.name, {task.text_hash for task in chosen})
    calls = _last_calls(tx, [task.id for task in chosen])
    versions = {job.version, *jobs.versions_like(tx, job)}
    sent: dict[bool, list[tuple[Text, list[Attempt]]]] = {True: [], False: []}
    for task in chosen:
        carried = lineage.carried(task.carried)
        asked = carried and carried.asked
        if task.text_hash in texts and set(asked or ()) <= set(asked_fields(job)):
            is_same = task.job_version in versions and calls[task.id][0].model == model
            sent[is_same].append((texts[task.text_hash]._replace(asked=asked), calls[task.id]))
    return Past(sent[True] or sent[False], is_same_request=bool(sent[True]))


def _texts(tx: Tx, job: str, hashes: set[str]) -> dict[str, Text]:
    # A text's documents may have moved on to another version's task.
    holders = (
        sa.select(sa.func.min(documents.c.id))
        .join_from(tasks, documents, documents.c.task_id == tasks.c.id)
        .where(tasks.c.job == job, tx.among(tasks.c.text_hash, hashes))
        .group_by(tasks.c.text_hash)
    )
    query = sa.select(*documents.c["text_hash", "text", "context"]).where(
        documents.c.job == job, tx.among(documents.c.id, list(tx.run(holders).scalars()))
    )
    return {row.text_hash: Text(row.text, row.context) for row in tx.run(query)}


def _last_calls(tx: Tx, task_ids: list[int]) -> dict[int, list[Attempt]]:
    """Read the figures of each task's answered calls, in the last round that had any."""
    query = sa.select(*attempts.c["task_id", "round", "reason", "outcome", "model", *_FIGURES])
    query = query.where(tx.among(attempts.c.task_id, task_ids), _WAS_ANSWERED)
    rounds = defaultdict[tuple[int, int], list[Attempt]](list)
    for row in tx.run(query.order_by(attempts.c.id)):
        figures = {name: getattr(row, name) for name in _FIGURES}
        call = Attempt(row.reason, Verdict(row.outcome), row.model, **figures)
        rounds[row.task_id, row.round].append(call)
    return {task_id: calls for (task_id, _), calls in rounds.items()}
