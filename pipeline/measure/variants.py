"""The combinations of job, model and strategy to measure."""

from dataclasses import dataclass, replace
from itertools import product

from pipeline.extraction.job.job import CompiledJob, Job, compiled_job
from pipeline.extraction.job.loading import load_job
from pipeline.extraction.masking.mask import Mask
from pipeline.extraction.model import Model
from pipeline.options import ExperimentOptions, WorkOptions
from pipeline.worker.session import announce_local, check_models


@dataclass(frozen=True)
class Variant:
    label: str
    job: CompiledJob
    model: Model
    settings: WorkOptions
    mask: Mask
    is_control: bool = False


def variants_of(job: Job | str, options: ExperimentOptions) -> list[Variant]:
    """Every variant is checked. A job is given as such, or by its name or file."""
    versus = options.versus if isinstance(options.versus, list | tuple) else [options.versus]
    jobs = dict(map(_labelled, (job, *versus)))
    strategies = list(dict.fromkeys(options.strategy)) or ["auto"]
    if not options.model and not all(job.models for job in jobs.values()):
        announce_local()
    variants = []
    for label, compiled in jobs.items():
        chosen = options.models(compiled.models)
        # A job's further models are its fallbacks, and not what a run mostly uses.
        for model, strategy in product(chosen if options.model else chosen[:1], strategies):
            suffix = f", {strategy}" if len(strategies) > 1 else ""
            working = WorkOptions.model_validate(options.given_limits | {"strategy": strategy})
            check_models([model], working, [compiled])
            variants.append(
                Variant(f"{label} on {model.name}{suffix}", compiled, model, working, compiled.mask)
            )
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
