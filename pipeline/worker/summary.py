"""What a command that queues or works reports, at its end and on the way."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pipeline.extraction.attempts import Spend
from pipeline.store.job_settings import ServedModelChange


@dataclass(frozen=True)
class Bill:
    calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost: float | None


@dataclass(frozen=True)
class Estimate:
    low: Bill
    likely: Bill
    high: Bill
    assumptions: list[str]


@dataclass
class Summary:
    """What a command did.

    Counts are of documents, and of this command alone unless they say otherwise.
    """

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
    asked_fields: dict[str, int] = field(default_factory=dict)
    """The fields that are asked apart from the rest of a record, each with its documents."""
    not_kept: int = 0
    """With `keep`: those that have no record that fits, and stay on their version."""
    held_back: int = 0
    """Finished documents that were left as they are, for want of `yes`."""
    missing: int = 0
    """Documents of this input's origin whose rows it no longer has, and whose records stay."""
    withdrawn: int = 0
    """Such documents that `sync` took out of the views."""
    served_model_changed: ServedModelChange | None = None
    """Set if this command found that another model now answers to a name that it asked for."""
    retired_models: list[str] = field(default_factory=list)
    """The models that their providers no longer have, and whose work went to the others."""

    def add(self, spent: "Spend | Summary") -> None:
        """Add the calls of one session. If its cost is unknown, so is the total."""
        self.calls += spent.calls
        self.input_tokens += spent.input_tokens
        self.output_tokens += spent.output_tokens
        self.cached_tokens += spent.cached_tokens
        self.cached_share = self.cached_tokens and self.cached_tokens / self.input_tokens
        self.cost = None if self.cost is None or spent.cost is None else self.cost + spent.cost


class Progress(NamedTuple):
    succeeded: int
    failed: int
    remaining: int
    per_second: float
