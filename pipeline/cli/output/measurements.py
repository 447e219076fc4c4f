"""Probes and evaluations, as a terminal shows them."""

from collections.abc import Iterator
from typing import Any

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from pipeline.cli.output.summary import describe_range
from pipeline.cli.output.tables import fits, plain, print_view, table
from pipeline.contract.schema.walk import Json
from pipeline.display import clipped, counted, dollars, duration, percent
from pipeline.extraction.attempts import Spend
from pipeline.extraction.prompts import compact
from pipeline.intervals import Interval, Rate
from pipeline.measure.comparison import Comparison, Differences, Pace, Packing
from pipeline.measure.evaluation import Evaluation, Miss
from pipeline.measure.paired import Paired
from pipeline.measure.probe import Probe, Projection
from pipeline.measure.scoring import LabelScore, ListScore
from pipeline.measure.trials import Series

_MOST_REASONS = 12
_LONGEST_BAR = 20
_LONGEST_QUOTE = 160


def print_comparison(comparison: Comparison[Any]) -> None:
    is_probe = isinstance(comparison.best, Probe)
    details, figures = (_probe, _probe_figures) if is_probe else (_evaluation, _evaluation_figures)
    blocks = [block for variant in comparison.ranked for block in details(variant)]
    if len(comparison.variants) > 1:
        rows = [(each.label, *figures(each).values()) for each in comparison.ranked]
        heads = ("Ranked by lower bound", *figures(comparison.best))
        blocks += [block for each in comparison.differences for block in _differences(each)]
        blocks += [
            table(rows, heads),
            *map(_paired, comparison.paired),
            plain(comparison.conclusion, "bold"),
        ]
    blocks += [block for packing in comparison.packings for block in _packing(packing)]
    print_view(Group(*[part for block in blocks for part in ("", block)][1:]))


def _paired(paired: Paired) -> Group:
    rows = [
        (name, f"{test.fixed:,}", f"{test.broken:,}", f"{test.p_value:.2g}", test.verdict)
        for name, test in paired.fields.items()
    ]
    heading = plain(f"Paired test: {paired.baseline} → {paired.variant}", "bold")
    return Group(heading, table(rows, ("Field", "Fixed", "Broken", "p", "Verdict")))


def _packing(packing: Packing) -> Iterator[RenderableType]:
    single = _pace(packing.single, packing.single_differs)
    packed = _pace(packing.packed, packing.packed_differs)
    rows = [(name, single[name], packed[name]) for name in single]
    rows.append(("Asked again alone", "", _rate(packing.asked_again)))
    yield table(rows, (packing.variant, "Single", f"Packs of {packing.pack}"))
    if packing.why_asked_again:
        yield _histogram("Why they were asked again", packing.why_asked_again)
    yield plain(packing.conclusion, "bold")


def _pace(pace: Pace, differences: Differences) -> dict[str, str]:
    return {
        "Calls a document": f"{pace.calls_a_document:.2f}",
        "Tokens a document": f"{pace.tokens_a_document:,.0f}",
        "1,000 documents": dollars(pace.cost_a_document and 1000 * pace.cost_a_document),
        "Documents a minute": f"{pace.documents_a_minute:,.0f}",
        "Unlike the first single run": _rate(differences.records),
    }


def _differences(found: Differences) -> Iterator[RenderableType]:
    rows = [(name, _rate(field.differs)) for name, field in found.fields.items()]
    rows.append(("Any field", _rate(found.records)))
    alone = {found.baseline: found.only_baseline, found.variant: found.only_variant}
    rows += [(f"Only {name} has a record", counted(n, "text")) for name, n in alone.items() if n]
    heading = plain(f"Records that differ: {found.baseline} → {found.variant}", "bold")
    yield Group(heading, table(rows))
    for name, field in found.fields.items():
        for each in field.examples:
            change = f"{name}: {_values([each.before])} → {_values([each.after])}"
            yield _quoted(each.id, each.text, [plain(change, "yellow")])


def _probe_figures(probe: Probe) -> dict[str, str]:
    return {
        "Parses": _share(probe.parse),
        "Conforms": _estimate(probe.conformance),
        "After repair": _share(probe.after_repair),
        "Whole input": dollars(probe.projection.cost) if probe.projection else "–",
    }


def _evaluation_figures(evaluation: Evaluation) -> dict[str, str]:
    return {
        "Score": _estimate(evaluation.score),
        "Records": _share(evaluation.with_record),
        "Spent": dollars(evaluation.series.spent.cost),
    }


def _probe(probe: Probe) -> Iterator[RenderableType]:
    yield _heading(probe.series, counted(probe.conformance.total, "trial"))
    if probe.series.trials:
        yield table(_probe_facts(probe))
    for title, counts in (
        ("Why first replies failed", probe.failures),
        ("Habits that failed nothing", probe.habits),
        ("Calls with no reply (in no rate)", probe.transport_faults),
    ):
        if counts:
            yield _histogram(title, counts)
    if probe.distinct_documents < probe.conformance.total:
        yield plain(
            f"The trials repeat {counted(probe.distinct_documents, 'text')}, "
            "so the rates say less about other texts than their intervals suggest."
        )
    if probe.cache_advice:
        yield plain(probe.cache_advice)
    yield plain(probe.advice.text, "bold")


def _probe_facts(probe: Probe) -> Iterator[tuple[str, str]]:
    mended = f"; {probe.mended:,} owed it to mending" if probe.mended else ""
    yield "First reply parses", _rate(probe.parse)
    yield "First reply conforms", _rate(probe.conformance) + mended
    if probe.repair_spend.calls:
        yield "After repair", _rate(probe.after_repair)
        yield (
            "Repair added",
            f"{counted(probe.repaired, 'record')} for {_spend(probe.repair_spend)}",
        )
    if repeats := probe.repeatability:
        yield f"Same bytes {repeats.sendings} times", _rate(repeats.same_bytes)
        yield f"Same record {repeats.sendings} times", _rate(repeats.same_record)
    if probe.unanswered:
        yield "Left out", f"{counted(probe.unanswered, 'trial')} with no reply"
    yield "This probe took", _spend(probe.series.spent)
    yield "Read from the cache", f"{percent(probe.cached_share)} of the input"
    if probe.projection:
        yield "Whole input", _projection(probe.projection)
        yield "Its range", describe_range(probe.projection.estimate)
        yield "Assumed", " ".join(probe.projection.estimate.assumptions)


def _projection(projection: Projection) -> str:
    time, is_batch = duration(projection.seconds), projection.limited_by == "batch"
    pace = f"{time} at {projection.limited_by} {projection.limit:,.0f}"
    line = (
        f"{counted(projection.documents, 'document')}: {counted(projection.calls, 'call')}, "
        f"{dollars(projection.cost)}, {f'within {time} with --batch' if is_batch else pace}"
    )
    if projection.batch_cost and not is_batch:
        line += f"; {dollars(projection.batch_cost)} with --batch"
    return line


def _evaluation(evaluation: Evaluation) -> Iterator[RenderableType]:
    yield _heading(evaluation.series, counted(evaluation.with_record.total, "document"))
    yield table(_evaluation_facts(evaluation))
    for name, score in evaluation.fields.items():
        if isinstance(score, LabelScore):
            yield from _confusions(name, score)
    if evaluation.failures:
        yield _histogram("Failures, counted as misses", evaluation.failures)
    if misses := evaluation.worst_misses:
        yield Group(plain("Worst misses", "bold"), *map(_miss, misses))


def _evaluation_facts(evaluation: Evaluation) -> Iterator[tuple[str, str]]:
    yield "Ended in a record", _rate(evaluation.with_record)
    for name, score in evaluation.fields.items():
        if isinstance(score, ListScore):
            yield f"{name} precision", f"{_estimate(score.precision)}  {score.spurious:,} spurious"
            yield f"{name} recall", f"{_estimate(score.recall)}  {score.missing:,} missing"
            yield f"{name} F1", f"{_estimate(score.f1)}  {score.matched:,} matched"
        else:
            yield f"{name} accuracy", _rate(score.accuracy)
    for name, count in evaluation.new_choices.items():
        yield f"{name} not scored", f"{counted(count, 'answer')} with a choice newer than the label"
    if len(evaluation.fields) > 1:
        yield "Mean of the fields", _estimate(evaluation.score)
    yield "This evaluation took", _spend(evaluation.series.spent)


def _confusions(field: str, score: LabelScore) -> Iterator[Table]:
    """Show a field's confusion matrix if it fits, and otherwise its commonest confusions."""
    if score.confusion and fits(matrix := _matrix(field, score.confusion)):
        yield matrix
    # In free text, no mistake is made twice.
    elif any(score.confusion or each.count > 1 for each in score.commonest_confusions):
        rows = [
            (clipped(each.expected, 50), clipped(each.predicted, 50), f"{each.count:,}")
            for each in score.commonest_confusions
        ]
        yield table(rows, (f"{field}: expected", "got", "Commonest confusions"))


def _matrix(field: str, confusion: dict[str, dict[str, int]]) -> Table:
    labels = list(dict.fromkeys([*confusion, *(key for row in confusion.values() for key in row)]))
    rows = [
        (clipped(expected, 30), *(f"{row.get(label, 0):,}" for label in labels))
        for expected, row in confusion.items()
    ]
    matrix = table(rows, (f"{field}: expected ↓ got →", *(clipped(label, 30) for label in labels)))
    for column in matrix.columns[1:]:
        column.justify = "right"
    return matrix


def _miss(miss: Miss) -> RenderableType:
    lines = [plain(f"failed: {miss.failure}", "red")] if miss.failure else []
    for name in miss.missing | miss.spurious:
        if name in miss.missing:
            lines.append(plain(f"{name}: expected {_values(miss.missing[name])}", "green"))
        if name in miss.spurious:
            lines.append(plain(f"{name}: got {_values(miss.spurious[name])}", "red"))
    return _quoted(miss.id, miss.text, lines)


def _quoted(id: str, text: str, lines: list[Text]) -> Group:
    quote = plain(f"{id}: {clipped(text, _LONGEST_QUOTE)}")
    return Group(Padding.indent(quote, 2), *(Padding.indent(line, 4) for line in lines))


def _values(values: list[Json]) -> str:
    return clipped(", ".join(map(compact, values)), 2 * _LONGEST_QUOTE)


def _histogram(title: str, counts: dict[str, int]) -> Table:
    most = max(counts.values())
    rows = [
        (clipped(reason, 80), f"{count:,}", "█" * max(1, count * min(most, _LONGEST_BAR) // most))
        for reason, count in list(counts.items())[:_MOST_REASONS]
    ]
    if len(counts) > _MOST_REASONS:
        rows.append((f"and {len(counts) - _MOST_REASONS:,} more, in --json", "", ""))
    return table(rows, (title, "", ""))


def _heading(series: Series, size: str) -> Text:
    stopped = f", then stopped ({series.stopped.code})" if series.stopped else ""
    note = f"  strategy {series.strategy}; 95% intervals in brackets"
    return Text.assemble(plain(f"{series.label}: {size}{stopped}", "bold"), plain(note, "dim"))


def _share(estimate: Interval) -> str:
    return "–" if estimate.value is None else f"{estimate.value:.3f}"


def _estimate(estimate: Interval) -> str:
    if estimate.value is None:
        return "–"
    return f"{estimate.value:.3f} [{estimate.lower:.3f}–{estimate.upper:.3f}]"


def _rate(rate: Rate) -> str:
    return f"{_estimate(rate)}  {rate.hits:,} of {rate.total:,}"


def _spend(spend: Spend) -> str:
    return (
        f"{counted(spend.calls, 'call')}, {dollars(spend.cost)}, {duration(spend.seconds)} in calls"
    )
