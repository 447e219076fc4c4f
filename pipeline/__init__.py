"""Batch extraction: every document ends as a valid record or an explained failure.

The names in `__all__` are the public API. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.api.outcome import Outcome, extract
    from pipeline.api.pipeline import Pipeline, run
    from pipeline.contract.markers import Code, Computed, Grounded, Mentions
    from pipeline.contract.parsing.strict import parse_json
    from pipeline.errors import (
        ContractError,
        ExtractionError,
        MultipleOutputsError,
        ParseError,
        PipelineError,
        Stopped,
        UsageError,
    )
    from pipeline.extraction.job.job import Job
    from pipeline.extraction.job.loading import load_job
    from pipeline.extraction.job.tool_specs import SideEffect
    from pipeline.extraction.model import Model
    from pipeline.sources.sql.query import SqlSource

__all__ = [
    "Code",
    "Computed",
    "ContractError",
    "ExtractionError",
    "Grounded",
    "Job",
    "Mentions",
    "Model",
    "MultipleOutputsError",
    "Outcome",
    "ParseError",
    "Pipeline",
    "PipelineError",
    "SideEffect",
    "SqlSource",
    "Stopped",
    "UsageError",
    "extract",
    "load_job",
    "parse_json",
    "run",
]

# Imported on first use, so that `pipeline --help` loads no database or HTTP library.
_HOMES = {
    "api.outcome": ("Outcome", "extract"),
    "api.pipeline": ("Pipeline", "run"),
    "contract.markers": ("Code", "Computed", "Grounded", "Mentions"),
    "contract.parsing.strict": ("parse_json",),
    "extraction.job.job": ("Job",),
    "extraction.job.loading": ("load_job",),
    "extraction.model": ("Model",),
    "extraction.job.tool_specs": ("SideEffect",),
    "sources.sql.query": ("SqlSource",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
        home = next((module for module, names in _HOMES.items() if name in names), "errors")
        return getattr(import_module(f"pipeline.{home}"), name)

    def __dir__() -> list[str]:
        return __all__
