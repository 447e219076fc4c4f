"""Batch extraction: every document ends as a valid record or an explained failure.

The names in `__all__` are the public API. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.api.extract import Outcome as Outcome
    from pipeline.api.extract import extract as extract
    from pipeline.api.pipeline import Pipeline as Pipeline
    from pipeline.api.pipeline import frame as frame
    from pipeline.api.pipeline import run as run
    from pipeline.contract.markers import Code as Code
    from pipeline.contract.markers import Computed as Computed
    from pipeline.contract.markers import Grounded as Grounded
    from pipeline.contract.markers import Mentions as Mentions
    from pipeline.contract.parsing.strict import parse_json as parse_json
    from pipeline.errors import ContractError as ContractError
    from pipeline.errors import ExtractionError as ExtractionError
    from pipeline.errors import MultipleOutputsError as MultipleOutputsError
    from pipeline.errors import ParseError as ParseError
    from pipeline.errors import PipelineError as PipelineError
    from pipeline.errors import Stopped as Stopped
    from pipeline.errors import UsageError as UsageError
    from pipeline.extraction.job.job import Job as Job
    from pipeline.extraction.job.loading import load_job as load_job
    from pipeline.extraction.job.tool_specs import SideEffect as SideEffect
    from pipeline.extraction.model import Model as Model
    from pipeline.intake.sql.query import SqlSource as SqlSource
    from pipeline.providers.scripted import ScriptedModel as ScriptedModel

# Imported on first use, so that `pipeline --help` loads no database or HTTP library.
_HOMES = {
    "api.extract": ("Outcome", "extract"),
    "api.pipeline": ("Pipeline", "frame", "run"),
    "contract.markers": ("Code", "Computed", "Grounded", "Mentions"),
    "contract.parsing.strict": ("parse_json",),
    "errors": (
        "ContractError",
        "ExtractionError",
        "MultipleOutputsError",
        "ParseError",
        "PipelineError",
        "Stopped",
        "UsageError",
    ),
    "extraction.job.job": ("Job",),
    "extraction.job.loading": ("load_job",),
    "extraction.model": ("Model",),
    "extraction.job.tool_specs": ("SideEffect",),
    "intake.sql.query": ("SqlSource",),
    "providers.scripted": ("ScriptedModel",),
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
        home = next(module for module, names in _HOMES.items() if name in names)
        return getattr(import_module(f"pipeline.{home}"), name)

    def __dir__() -> list[str]:
        return __all__
