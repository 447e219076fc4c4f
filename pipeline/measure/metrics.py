"""How jobs stand, in Prometheus's text format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from anyio import to_thread
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from pipeline.measure.status import Status, status
from pipeline.options.methods import StatusOptions
from pipeline.paths import keep_outputs_as_private_as, open_destination
from pipeline.store import jobs
from pipeline.worker.runtime import Runtime

_GAUGES = {
    "documents": ("documents", "Documents in any state."),
    "queued": ("queued_documents", "Documents that wait for a worker."),
    "running": ("running_documents", "Documents that a worker or a batch holds."),
    "succeeded": ("succeeded_documents", "Documents that ended in a record."),
    "failed": ("failed_documents", "Documents that ended in a failure."),
    "parked": ("parked_documents", "Queued documents that wait under another version."),
    "resolved_unfit": ("resolved_unfit_documents", "People's records that no longer fit."),
    "pending_batches": ("pending_batches", "Provider batches that are not collected yet."),
    "oldest_waiting_seconds": ("oldest_waiting_seconds", "The wait of the oldest in the queue."),
    "last_success_at": ("last_success_timestamp_seconds", "When a run last succeeded, or 0."),
    "last_record_at": ("last_record_timestamp_seconds", "When the newest record was made, or 0."),
}
_COUNTERS = {
    "calls": ("calls", "Calls to models."),
    "unpriced_calls": ("unpriced_calls", "Calls whose cost is unknown."),
    "input_tokens": ("input_tokens", "Tokens sent."),
    "output_tokens": ("output_tokens", "Tokens received."),
    "cost": ("cost_dollars", "The spend on calls whose cost is known."),
}


def as_metrics(jobs: Sequence[Status]) -> bytes:
    return generate_latest(_Collector(jobs))


@dataclass
class _Collector:
    jobs: Sequence[Status]

    def collect(self) -> Iterator[Metric]:
        for family, declared in ((GaugeMetricFamily, _GAUGES), (CounterMetricFamily, _COUNTERS)):
            for attribute, (name, help) in declared.items():
                metric = family(f"pipeline_{name}", help, labels=["job"])
                for job in self.jobs:
                    metric.add_metric([job.job], _number(getattr(job, attribute)))
                yield metric
        workers = _gauge("workers", "Live workers.")
        ended = _gauge("last_run_timestamp_seconds", "When the last run ended, or 0.")
        stopped = _gauge("last_run_stopped", "1 if the last run stopped early, with why.", "code")
        drifted = _gauge(
            "served_model_changed_timestamp_seconds",
            "When another model last began to answer to the same name, or 0.",
            *("from", "to"),
        )
        for job in self.jobs:
            change = job.served_model_changed
            names = [change["from"], change["to"]] if change else ["none", "none"]
            drifted.add_metric([job.job, *names], _number(change["at"] if change else None))
            code = job.last_run and job.last_run.stopped
            workers.add_metric([job.job], len(job.workers))
            ended.add_metric([job.job], _number(job.last_run.finished_at if job.last_run else None))
            stopped.add_metric([job.job, code or "none"], bool(code))
        yield from (workers, ended, stopped, drifted)


def _gauge(name: str, help: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"pipeline_{name}", help, labels=["job", *labels])


def _number(value: float | datetime | None) -> float:
    """Convert a figure to a metric's value.

    An alert never fires on a series that is absent, so what has not happened is 0.
    """
    return value.timestamp() if isinstance(value, datetime) else value or 0


async def statuses(runtime: Runtime, job: str | None, options: StatusOptions) -> list[Status]:
    """Read how one job stands, or every job, and write that as metrics if asked."""
    output = None if str(options.output) == "-" else options.path
    runtime.check_output(output)
    keep_outputs_as_private_as([])  # A monitor must read them, and they hold only counts.
    database = await runtime.database()
    names = await database.read(jobs.names) if job is None else [job]
    found = [await database.read(status, name) for name in names]

    def write_metrics() -> None:
        with open_destination(output) as stream:
            stream.write(as_metrics(found))

    if options.format == "prometheus":
        await to_thread.run_sync(write_metrics)
    return found
