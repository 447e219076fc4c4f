"""A sample's trials under one job, model and strategy."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.contract.schema.walk import Json
from pipeline.errors import Stopped
from pipeline.extraction.attempts import Attempt
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Strategy
from pipeline.extraction.steps import Choice
from pipeline.measure.trial import Spend, Trial
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.response import Limits


class Terms(NamedTuple):
    """What a real run would work under."""

    concurrency: int
    limits: Limits
    counts_cap: bool
    """The token quota is charged a call's output cap, if that is more than its input."""
    endpoint: Endpoint
    choice: Choice
    repairs: int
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
        """Each document once: sending it again is no independent trial."""
        return [sendings[0] for sendings in self.sendings]

    @property
    def spent(self) -> Spend:
        return Spend.of(self.attempts)

    def identity(self) -> dict[str, Json]:
        return {
            "variant": self.label,
            "job": self.job.name,
            "job_version": self.job.version,
            "model": self.model,
            "strategy": self.strategy,
            "pack": self.pack,
            "stopped": self.stopped and self.stopped.code,
        }
