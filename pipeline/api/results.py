"""What commands return. A result's attributes are the keys that `--json` prints."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pipeline.measure.estimating.bills import Estimate
from pipeline.measure.intervals import Rate


@dataclass
class Summary:
    """Counts are of documents, and of this command alone unless they say otherwise."""

    documents: int = 0
    """Given to this command."""
    new: int = 0
    replaced: int = 0
    """Ids that were stored with another text."""
    skipped: int = 0
    """Finished before, so no call was made."""
    enqueued: int = 0
    bad_rows: int = 0
    repeated_rows: int = 0
    """Rows with an earlier row's id and text, which are no documents of their own."""
    succeeded: int = 0
    failed: int = 0
    failed_earlier: int = 0
    """Given to this command, and failed by another."""
    remaining: int = 0
    """Still queued or running for these jobs, whoever enqueued them."""
    parked: int = 0
    """Waiting under another version of the job."""
    resolved_unfit: int = 0
    """In a backfill, people's records that this version's schema does not allow."""
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """The input tokens that were read from the provider's cache."""
    cached_share: float = 0
    packs_shrank_to: int | None = None
    """The size that packs fell to, if they kept failing."""
    cache_advice: str | None = None
    """Set when a job's prompt is just too short to be cached."""
    cost: float | None = 0
    """In dollars; None if the price is unknown."""
    seconds: float = 0
    dry_run: bool = False
    """Then calls, tokens and cost are estimates."""
    stopped: str | None = None
    """A code for why work ended early, such as `max_cost` or `bad_key`."""
    message: str | None = None
    """The same for people, with the remedy."""
    empty_rows: int = 0
    """Rows without text, which `skip_empty` passed over."""
    redo: Literal["begun", "resumed"] | None = None
    """With `redo`: whether a new one began, or an unfinished one went on."""
    forgotten_rows: int = 0
    """Rows that were left out, because their ids were forgotten for good."""
    estimate: Estimate | None = None
    """In a dry run: the range around these figures, and what they assume."""
    refilled: int = 0
    """Those of `enqueued` that succeeded at once, by what the model told an earlier version."""


def add_calls(summary: Summary, more: Summary) -> None:
    summary.calls += more.calls
    summary.input_tokens += more.input_tokens
    summary.output_tokens += more.output_tokens
    summary.cost = None if summary.cost is None or more.cost is None else summary.cost + more.cost


class Progress(NamedTuple):
    succeeded: int
    failed: int
    remaining: int
    per_second: float


@dataclass(frozen=True)
class Exported:
    records: int
    seq: int
    """Pass it as `after` to go on from here."""


@dataclass
class Grouped:
    job: str
    field: str
    kind: str
    """`themes` or `names`."""
    values: int = 0
    """The distinct values of the current records."""
    new: int = 0
    waiting: int = 0
    """Values that fit no group yet."""
    groups: int = 0
    moved: int = 0
    """Values that the sheet placed."""
    renamed: int = 0
    calls: int = 0
    cost: float | None = 0
    stopped: str | None = None
    message: str | None = None


@dataclass(frozen=True)
class Revalidated:
    """Counts of texts."""

    recovered: int
    changed: int
    now_failed: int
    unchanged: int


@dataclass(frozen=True)
class Resolved:
    resolved: str


@dataclass(frozen=True)
class Started:
    job: str
    file: Path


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


@dataclass(frozen=True)
class Undone:
    undone: str


@dataclass(frozen=True)
class ReviewSheet:
    file: Path
    rows: int
    sampled: int
    suspects: int


@dataclass(frozen=True)
class RejectedRow:
    line: int
    """Of a CSV file, or the row of a workbook."""
    id: str
    code: str
    message: str


@dataclass(frozen=True)
class ResolvedSheet:
    resolved: int
    labelled: int
    marked_wrong: int
    """With no correction."""
    unchanged: int
    """Rows that say nothing, or whose correction was stored before."""
    rejected: list[RejectedRow]
    accuracy: Rate | None
    """The share of right records among the random sample's rows that have a verdict."""
    without_verdict: int
    """The sample's other rows."""


@dataclass(frozen=True)
class Settled:
    settled: int


@dataclass(frozen=True)
class Forgotten:
    forgotten: int
    ids: dict[str, list[str]]
    """By job."""
    missing: list[str]
    dry_run: bool = False


@dataclass(frozen=True)
class Dropped:
    job: str
    documents: int
    """All of the job's, or those whose waiting work was dropped."""
    records: int
    views: list[str]
    dry_run: bool


@dataclass(frozen=True)
class Pruned:
    pruned: int


@dataclass(frozen=True)
class Migrated:
    database: str
    format: str


@dataclass(frozen=True)
class Report:
    job: str
    file: Path
    bytes: int
