"""Working through the queue with a provider's batch API."""

from pipeline.worker.batch.worker import BatchWorker, work_in_batches

__all__ = ["BatchWorker", "work_in_batches"]
