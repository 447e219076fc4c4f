"""The embedded model: llama.cpp inside this process, with weights fetched on first use."""

from pipeline.providers.local.embedded import LocalEndpoint

__all__ = ["LocalEndpoint"]
