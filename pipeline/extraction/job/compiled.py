"""The compiled job."""

from pipeline.extraction.job.job import CompiledJob

__all__ = ["CompiledJob"]
