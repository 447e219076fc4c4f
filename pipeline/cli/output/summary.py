"""A command's summary, in words and as an exit status."""

from typing import TYPE_CHECKING

from pipeline.cli.command import Exit
from pipeline.cli.output.terminal import log, tell
from pipeline.display import counted, dollars, duration
from pipeline.options import CommonFlags, FailureFlags

if TYPE_CHECKING:
    from pipeline.api.results import Summary


def conclude(
    summary: "Summary",
    common: CommonFlags,
    tolerance: FailureFlags,
    *,
    worked: bool,
    points_to_work: bool = False,
) -> Exit:
    if points_to_work and summary.enqueued and not (worked or summary.dry_run):
        log.info("`pipeline work` extracts what is now queued.")
    lines = _lines(summary, worked)
    if common.as_json or common.log_format == "json":
        log.info("%s", " ".join(lines), extra={"data": {"event": "summary", "summary": summary}})
    tell(common, "\n".join(lines), summary)
    if summary.stopped:
        return Exit.STOPPED
    failed = summary.failed + summary.failed_earlier + summary.bad_rows
    handled = max(summary.documents, summary.succeeded + summary.failed) + summary.bad_rows
    return Exit.FAILURES if failed > tolerance.allowed(handled) else Exit.DONE


def _lines(summary: "Summary", worked: bool) -> list[str]:
    s = summary
    verb = "would be queued" if s.dry_run else "queued"
    tokens = s.input_tokens + s.output_tokens
    ended = f"{s.succeeded:,} succeeded and {s.failed:,} failed"
    spent = f"{counted(s.calls, 'call')}, {tokens:,} tokens, {dollars(s.cost)}"
    said = {
        f"{counted(s.documents, 'document')}: {s.enqueued:,} {verb}.": s.documents or not worked,
        f"{s.skipped:,} skipped as already done; --redo extracts them again.": s.skipped,
        f"{counted(s.replaced, 'id')} had the text replaced; "
        "if these are other documents, keep them apart with --id-prefix.": s.replaced,
        f"{counted(s.bad_rows, 'bad row')} left out.": s.bad_rows,
        f"{counted(s.repeated_rows, 'row')} repeated an earlier id and text.": s.repeated_rows,
        f"Estimate: {spent}. Nothing was changed.": s.dry_run,
        f"{ended} in {duration(s.seconds)}: {spent}.": worked,
        f"{s.failed_earlier:,} of the given had failed before.": s.failed_earlier,
        "`pipeline failures` shows why, and `pipeline replay` tries them again.": (
            s.failed or s.failed_earlier
        ),
        f"{s.parked:,} more wait under an earlier version of the job; "
        "`pipeline backfill` moves them to this one.": s.parked,
    }
    return [line for line, applies in said.items() if applies]
