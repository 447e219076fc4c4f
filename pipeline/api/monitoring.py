"""`status`, and its files for a monitor."""

from anyio import to_thread

from pipeline.api.runtime import Runtime
from pipeline.exports.destination import open_destination
from pipeline.options import StatusOptions
from pipeline.store import jobs
from pipeline.store.queries.status import Status, status


async def statuses(runtime: Runtime, job: str | None, options: StatusOptions) -> list[Status]:
    output = None if str(options.output) == "-" else options.path
    runtime.check_output(output)
    database = await runtime.database()
    names = await database.read(jobs.names) if job is None else [job]
    found = [await database.read(status, name) for name in names]

    def write_metrics() -> None:
        from pipeline.exports.metrics import as_metrics

        with open_destination(output) as stream:
            stream.write(as_metrics(found))

    if options.format == "prometheus":
        await to_thread.run_sync(write_metrics)
    return found
