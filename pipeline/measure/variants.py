"""The combinations of job, model and strategy to measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.extraction.job.compiled import CompiledJob
from pipeline.extraction.model import Model
from pipeline.worker.session import check_models
from pipeline.worker.settings import Settings, announce_local, choose_models, settings_from


@dataclass(frozen=True)
class Variant:
    label: str
    job: CompiledJob
    model: Model
    settings: Settings


def variants_of(
    jobs: dict[str, CompiledJob],
    models: Sequence[str],
    strategies: Sequence[str],
    options: dict[str, Any],
) -> list[Variant]:
    """`jobs` are keyed by what the user called them. Every variant is checked."""
    strategies = list(dict.fromkeys(strategies)) or ["auto"]
    if not models and not all(job.models for job in jobs.values()):
        announce_local()
    variants = []
    for name, job in jobs.items():
        remaining = dict(options)
        chosen = choose_models(list(dict.fromkeys(models)), job.models, remaining)
        # A job's further models are its fallbacks, and not what a run mostly uses.
        for model in chosen if models else chosen[:1]:
            for strategy in strategies:
                suffix = f", {strategy}" if len(strategies) > 1 else ""
                settings = settings_from(remaining | {"strategy": strategy})
                variants.append(Variant(f"{name} on {model.name}{suffix}", job, model, settings))
    for variant in variants:
        check_models([variant.model], variant.settings, [variant.job])
    return variants
