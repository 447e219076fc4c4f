"""A job's status, in words."""

from typing import TYPE_CHECKING

from pipeline.display import counted, dollars, duration

if TYPE_CHECKING:
    from pipeline.api.pipeline import Status


def describe(job: "Status") -> str:
    unpriced = f" and {job.unpriced_calls} unpriced" if job.unpriced_calls and job.cost else ""
    lines = [
        f"{job.job} (version {job.version}): {counted(job.documents, 'document')}",
        ", ".join(f"{getattr(job, s)} {s}" for s in ("succeeded", "failed", "running", "queued")),
        f"{counted(job.calls, 'call')}, {job.input_tokens} tokens in, {job.output_tokens} out, "
        f"{dollars(job.cost)}{unpriced}",
    ]
    if job.parked:
        lines.append(f"{job.parked} of the queued wait under an earlier version, for `backfill`")
    if job.pending_batches:
        lines.append(f"batches pending: {job.pending_batches}")
    if job.oldest_waiting_seconds is not None:
        lines.append(f"the oldest has waited {duration(job.oldest_waiting_seconds)}")
    if job.seconds_left:
        lines.append(f"{job.per_second:.1f} documents/s, {duration(job.seconds_left)} left")
    lines += [
        f"worker {worker.pid} on {worker.host}: {worker.model}, {worker.per_second:.1f}/s"
        for worker in job.workers
    ]
    return "\n  ".join(lines)
