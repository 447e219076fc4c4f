"""A job's status and a command's summary in words, and the exit status that follows."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from pipeline.cli.output.terminal import Exit, log, print_result
from pipeline.display import counted, dollars, duration, percent
from pipeline.options.sections import CommonFlags, FailureFlags

if TYPE_CHECKING:
    from pipeline.api.results import Estimate, ServedModelChange, Status, Summary


def describe_status(job: "Status") -> str:
    unpriced = f" and {job.unpriced_calls} unpriced" if job.unpriced_calls and job.cost else ""
    lines = [
        f"{job.job} (version {job.version}): {counted(job.documents, 'document')}",
        ", ".join(f"{getattr(job, s)} {s}" for s in ("succeeded", "failed", "running", "queued")),
        f"{counted(job.calls, 'call')}, {job.input_tokens:,} tokens in, {job.output_tokens:,} out, "
        f"{dollars(job.cost)}{unpriced}",
    ]
    if job.grouping_cost:
        lines.append(f"Its groups have cost another {dollars(job.grouping_cost)}.")
    if len(job.versions) > 1:
        lines += [
            f"version {each.version} of {each.created_at:%Y-%m-%d}"
            f"{' (current)' * each.is_current}: {counted(each.records, 'record')}, "
            f"{each.queued:,} {'queued' if each.is_current else 'parked'}"
            for each in job.versions
            if each.is_current or each.records or each.queued
        ]
    if job.parked:
        lines.append(f"{job.parked} of the queued wait under another version, for `backfill`")
    if job.pending_batches:
        lines.append(f"batches pending: {job.pending_batches}")
    if job.oldest_waiting_seconds is not None:
        lines.append(f"the oldest has waited {duration(job.oldest_waiting_seconds)}")
    if job.seconds_left:
        lines.append(f"{job.per_second:.1f} documents/s, {duration(job.seconds_left)} left")
    if job.resolved_unfit:
        lines.append(_unfit(job.resolved_unfit))
    if job.served_model_changed:
        lines.append(f"the {_drift(job.served_model_changed)}")
    if run := job.last_run:
        how = f", stopped by {run.stopped}" if run.stopped else ""
        lines.append(f"the last run ended at {_moment(run.finished_at)}{how}")
        if job.last_success_at != run.finished_at:
            lines.append(f"the last success: {_moment(job.last_success_at)}")
    lines += [
        f"worker {worker.pid} on {worker.host}: {worker.model}, {worker.per_second:.1f}/s"
        + (f". {worker.hindrance}" if worker.hindrance else "")
        for worker in job.workers
    ]
    return "\n  ".join(lines)


def describe_range(estimate: "Estimate") -> str:
    low, high = estimate.low, estimate.high
    fewest, most = (bill.input_tokens + bill.output_tokens for bill in (low, high))
    cost = f", {dollars(low.cost)} to {dollars(high.cost)}" if high.cost else ""
    return f"{low.calls:,} to {counted(high.calls, 'call')}, {fewest:,} to {most:,} tokens{cost}"


def _estimate_lines(estimate: "Estimate | None") -> list[str]:
    if not (estimate and estimate.assumptions):
        return []
    assumed = [f"  {each}" for each in estimate.assumptions]
    return [f"Range: {describe_range(estimate)}. Assumed:", *assumed]


def _unfit(count: int) -> str:
    return (
        f"{counted(count, 'resolved record')} no longer fit{'s' * (count == 1)} the schema; "
        "`pipeline review --suspect N` lists each, to resolve again or to --undo"
    )


def _drift(change: "ServedModelChange") -> str:
    before, after = change["from"], change["to"]
    return f"served model changed from {before} to {after} at {_moment(change['at'])}"


def _moment(time: datetime | None) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if time else "never"


def print_summary(
    summary: "Summary",
    common: CommonFlags,
    tolerance: FailureFlags,
    *,
    worked: bool,
    points_to_work: bool = False,
    is_backfill: bool = False,
) -> Exit:
    if points_to_work and summary.enqueued > summary.refilled and not (worked or summary.dry_run):
        log.info("`pipeline work` extracts what is now queued.")
    lines = _lines(summary, worked, is_backfill)
    if common.as_json or common.log_format == "json":
        log.info("%s", " ".join(lines), extra={"data": {"event": "summary", "summary": summary}})
    print_result(common, "\n".join(lines), summary)
    if summary.stopped:
        return Exit.STOPPED
    failed = summary.failed + summary.failed_earlier + summary.bad_rows
    handled = max(summary.documents, summary.succeeded + summary.failed) + summary.bad_rows
    return Exit.FAILURES if failed > tolerance.allowed(handled) else Exit.DONE


def _lines(summary: "Summary", worked: bool, is_backfill: bool) -> list[str]:
    s = summary
    verb = "would be queued" if s.dry_run else "queued"
    tokens = s.input_tokens + s.output_tokens
    ended = f"{s.succeeded:,} succeeded and {s.failed:,} failed"
    spent = f"{counted(s.calls, 'call')}, {tokens:,} tokens, {dollars(s.cost)}"
    hint = "" if s.redo else "; --redo extracts them again"
    done = f"skipped as already done{hint}"
    if is_backfill and not s.redo:
        done = f"{'would be ' * s.dry_run}switched to this version's stored result, with no call"
    said = {
        f"{counted(s.documents, 'document')}: {s.enqueued - s.refilled:,} {verb}.": (
            s.documents or not worked
        ),
        f"{s.refilled:,} {'would be ' * s.dry_run}filled from what is stored, "
        "with no call.": s.refilled,
        **{
            f"{name} {'would be' if s.dry_run else 'is'} asked of {counted(count, 'document')}, "
            "whose other values are carried over.": True
            for name, count in s.asked_fields.items()
        },
        f"{s.not_kept:,} have no record that fits this version, and stay as they are.": s.not_kept,
        f"{s.held_back:,} finished before, and left as they are for want of --yes.": s.held_back,
        f"{s.skipped:,} {done}.": s.skipped,
        f"{counted(s.replaced, 'id')} had the text or context replaced.": s.replaced,
        f"{counted(s.missing, 'document')} missing from the input; "
        "--sync withdraws the records of rows that are gone.": s.missing,
        f"{counted(s.withdrawn, 'document')} {'would be ' * s.dry_run}withdrawn, "
        "as the input no longer has them.": s.withdrawn,
        f"{counted(s.bad_rows, 'bad row')} left out.": s.bad_rows,
        f"{counted(s.empty_rows, 'row')} without text passed over.": s.empty_rows,
        f"{counted(s.forgotten_rows, 'row')} left out as forgotten.": s.forgotten_rows,
        f"{counted(s.repeated_rows, 'row')} repeated an earlier id and text.": s.repeated_rows,
        f"Estimate: {spent}. Nothing was changed.": s.dry_run,
        **dict.fromkeys(_estimate_lines(s.estimate), True),
        f"{ended} in {duration(s.seconds)}: {spent}.": worked,
        f"{percent(s.cached_share)} of the input was read from the cache.": (
            s.cached_tokens and not s.dry_run
        ),
        f"The {s.served_model_changed and _drift(s.served_model_changed)}.": s.served_model_changed,
        f"Retired or unknown, and so passed over: {', '.join(s.retired_models)}.": s.retired_models,
        f"{s.cache_advice}": s.cache_advice,
        f"Packs kept failing and shrank to {s.packs_shrank_to}: "
        "try a lower --pack.": s.packs_shrank_to,
        f"{s.failed_earlier:,} of the given had failed before.": s.failed_earlier,
        "`pipeline failures` shows why, and `pipeline replay` tries them again.": (
            s.failed or s.failed_earlier
        ),
        f"{s.parked:,} more wait under another version of the job; "
        "`pipeline backfill` moves them to this one.": s.parked,
        f"{_unfit(s.resolved_unfit)}.": s.resolved_unfit,
    }
    return [line for line, applies in said.items() if applies]
