"""What the commands of one `Pipeline` share."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.clock import Clock
from pipeline.contract.schema.walk import Json
from pipeline.errors import NoDatabase, UsageError
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.masking.mask import Mask
from pipeline.extraction.subject import Subject
from pipeline.options.sections import LimitOptions, MaskOptions
from pipeline.paths import check_writable, keep_outputs_as_private_as, permitted_by, restrict
from pipeline.store import job_settings, jobs
from pipeline.store.cells import cell_text, listed
from pipeline.store.database import Database
from pipeline.store.engine.address import check_schema, sqlite_path
from pipeline.store.engine.dialect import Tx
from pipeline.store.masked import widen_mask
from pipeline.worker.session import Allowance
from pipeline.worker.stopping import Stop
from pipeline.worker.summary import Progress


@dataclass
class Runtime:
    """A database that is opened on first use, and the command line's hooks into a run."""

    location: str | Path
    schema: str | None = None
    resources: AsyncExitStack = field(default_factory=AsyncExitStack)
    stop: Stop | None = None
    on_progress: Callable[[Progress], None] | None = None
    allowance: Allowance | None = None
    """The budget and deadline of the command that is under way."""
    _database: Database | None = None

    def within(self, limits: LimitOptions, clock: Clock) -> "Runtime":
        """Start a command's budget and deadline, unless they are running already."""
        return self if self.allowance else replace(self, allowance=Allowance.of(limits, clock))

    async def database(self, *, create: bool = False) -> Database:
        """Open the database. Past the command's deadline, it no longer waits long for a lock."""
        if self._database is None:
            opening = Database(self.location, schema=self.schema, create=create)
            self._database = await self.resources.enter_async_context(opening)
        database, until = self._database, self.allowance.deadline_at if self.allowance else math.inf
        if until == math.inf:
            return database
        return database.for_session(False, lambda: database.clock.monotonic() > until)

    async def database_if_any(self) -> Database | None:
        try:
            return await self.database()
        except NoDatabase:
            return None

    async def database_to_queue_in(self, dry_run: bool) -> Database:
        """A dry run creates no file, so it may get an empty stand-in."""
        check_schema(self.location, self.schema)
        path = sqlite_path(self.location)
        if dry_run and path and not path.exists():
            folder = self.resources.enter_context(TemporaryDirectory())
            stand_in = Database(Path(folder, "empty.db"), announce=False)
            return await self.resources.enter_async_context(stand_in)
        return await self.database(create=True)

    async def keep_as_private_as(self, inputs: Iterable[str | Path]) -> None:
        """Make a SQLite database that has no job yet no more readable than its first input."""
        path = sqlite_path(self.location)
        if path and not await (await self.database()).read(jobs.names):
            permitted = permitted_by(_files(inputs))
            for file in filter(Path.exists, (Path(f"{path}{end}") for end in ("", "-wal", "-shm"))):
                with suppress(PermissionError):  # Whoever owns it has chosen its mode.
                    restrict(file, permitted)

    def check_output(self, output: Path | None, *inputs: str | Path) -> None:
        """Refuse, before any work, a file that cannot be written or that this command reads.

        The file will be no more readable than the database and the inputs.
        """
        if output is None:
            return
        if str(output) == "-":
            raise UsageError("-o needs a file's name here, not -.")
        check_writable(output)
        keep_outputs_as_private_as(read := _files((self.location, *inputs)))
        if output.resolve() in (path.resolve() for path in read):
            raise UsageError(
                f"-o would overwrite {output}, which this command reads: name another file."
            )


def _files(locations: Iterable[str | Path]) -> list[Path]:
    paths = (each if isinstance(each, Path) else sqlite_path(each) for each in locations)
    return [path for path in paths if path]


async def database_at_version(runtime: Runtime, job: CompiledJob) -> Database:
    database = await runtime.database()
    jobs.check_version(await database.read(jobs.require, job.name), job)
    return database


def subject_of(job: CompiledJob, text: str, row: Mapping[str, Json], mask: Mask) -> Subject:
    """Make a subject of a text and a row that are not stored.

    As for a stored row: the job's own order comes first, and a masked field is no context.
    """
    refuse_unmasked_examples(job, mask)
    given = {name: value for name in row if (value := cell_text(row, name))}
    own = job.definition.context_field
    shown = [*own, *(name for name in given if name not in (*own, *mask.fields))]
    return Subject(text, {name: given[name] for name in shown if name in given}, mask, [row])


@lru_cache(maxsize=64)
def refuse_unmasked_examples(job: CompiledJob, mask: Mask) -> None:
    """Refuse an `examples_file` that holds what the mask hides, since examples go as written."""
    for example in job.definition._filed_examples if mask else ():
        if Subject(example.text, None, mask).placeholders:
            raise UsageError(
                f"{job.definition.examples_file} line {example.line} holds a value that the mask "
                f"of {job.name} hides: write the file again with `pipeline export --examples`, or "
                "put a placeholder such as [EMAIL_1] in the value's place."
            )


async def mask_for(database: Database | None, job: CompiledJob, options: MaskOptions) -> Mask:
    """Combine the masks of the job, of this command and of earlier commands."""
    asked = job.mask | options.asked_mask
    if database and not options.lifts_mask:
        asked |= (await database.read(job_settings.load, job.name)).mask
    return asked


async def remember_mask(
    database: Database, job: CompiledJob, options: MaskOptions, *, has_input: bool = False
) -> None:
    """Make this command's mask the job's, so that later commands need not repeat it."""
    asked, known = job.mask | options.asked_mask, await database.read(job_settings.load, job.name)
    # A mistyped field would mask nothing. An input is checked for it as it is read.
    unknown = set(asked.fields).difference(known.mask.fields, known.row_names)
    if unknown and not has_input and await database.read(jobs.has_documents, job.name):
        raise UsageError(
            f"No document has a column {min(unknown)!r}: "
            f"check it against {listed(known.row_names)}."
        )

    def store(tx: Tx) -> None:
        if options.lifts_mask:
            if jobs.find(tx, job.name):  # The job's lock comes before that of its settings.
                jobs.LockedJob(tx, job.name)
            job_settings.reset(tx, job.name, "mask")
        widen_mask(tx, job.name, asked)

    if any(asked) or options.lifts_mask:
        await database.write(store)
    # The mask is stored first, so that the examples are exported under it next time.
    refuse_unmasked_examples(job, await mask_for(database, job, options))
