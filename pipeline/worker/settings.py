"""How to work: the options that `work`, `run` and `extract` share."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypeAlias

from pipeline.errors import UsageError
from pipeline.extraction.messages import STRATEGIES, Strategy
from pipeline.extraction.model import Model

log = logging.getLogger("pipeline")

Models: TypeAlias = Model | str | Sequence[Model | str] | None
"""One model, or a model and its fallbacks."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    strategy: Strategy | Literal["auto"] = "auto"
    repairs: int = 1
    concurrency: int = 64
    rpm: float | None = None
    tpm: float | None = None
    timeout: float = 120
    """Seconds for one call."""
    lease_seconds: float = 30
    max_outage: float = 600
    """Seconds to wait for a provider that gives no reply; with `follow`, for ever."""
    max_cost: float | None = None
    budget: str | None = None
    deadline: float | None = None
    """Seconds."""
    limit: int | None = None
    keep_going: bool = False
    """Go on although most documents fail."""
    follow: bool = False
    batch: bool = False
    no_wait: bool = False
    cancel: bool = False
    adopt: str | None = None
    """The provider's id for a batch whose creation a crash left in doubt, or `none`."""
    batch_size: int | None = None
    batch_tokens: int | None = None

    def __post_init__(self) -> None:
        if self.strategy not in ("auto", *STRATEGIES):
            raise UsageError(f"--strategy must be one of auto, {', '.join(STRATEGIES)}.")
        for name in _POSITIVE + _NOT_NEGATIVE:
            value, least = getattr(self, name), "above 0" if name in _POSITIVE else "0 or more"
            if value is not None and not (
                0 <= value < math.inf and (value or name not in _POSITIVE)
            ):
                raise UsageError(f"--{name.replace('_', '-')} must be {least}, not {value}.")
        if self.budget and self.max_cost is None:
            raise UsageError("--budget needs --max-cost: the dollars that the budget holds.")
        if self.no_wait and not self.uses_batches:
            raise UsageError("--no-wait is for provider batches: add --batch.")
        if self.follow and self.uses_batches:
            raise UsageError(
                "--follow cannot go with --batch: run --batch --no-wait on a schedule."
            )

    @property
    def uses_batches(self) -> bool:
        return self.batch or self.cancel or self.adopt is not None


_POSITIVE = ["concurrency", "rpm", "tpm", "timeout", "lease_seconds", "batch_size", "batch_tokens"]
_NOT_NEGATIVE = ["repairs", "max_cost", "deadline", "limit", "max_outage"]
_MODEL_OPTIONS = {field.name for field in fields(Model)} - {"name"}


def choose_models(named: Models, own: Sequence[Model], options: dict[str, Any]) -> list[Model]:
    """The caller's models, else the job's own, else `local`.

    Takes the settings of a `Model` out of `options`, and applies them to the first.
    """
    listed = [named] if isinstance(named, Model | str) else list(named or own or ["local"])
    in_job = {model.name: model for model in own}
    models = [in_job.get(m) or Model(m) if isinstance(m, str) else m for m in listed]
    overrides = {name: options.pop(name) for name in _MODEL_OPTIONS & options.keys()}
    models[0] = replace(models[0], **{k: v for k, v in overrides.items() if v is not None})
    return models


def settings_from(options: dict[str, Any]) -> Settings:
    known = {field.name for field in fields(Settings)}
    if unknown := options.keys() - known:
        raise UsageError(
            f"There is no option {min(unknown)}: use {', '.join(sorted(known | _MODEL_OPTIONS))}."
        )
    return Settings(**{name: value for name, value in options.items() if value is not None})


def announce_local() -> None:
    log.info(
        "Using the embedded model, a small starter model that makes many mistakes: "
        "name a better one with --model."
    )
