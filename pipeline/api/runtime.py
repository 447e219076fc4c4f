"""What the commands of one `Pipeline` share."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.api.results import Progress
from pipeline.errors import NoDatabase, UsageError
from pipeline.exports.destination import check_writable
from pipeline.store.engine.address import check_schema, sqlite_path
from pipeline.store.engine.database import Database
from pipeline.worker.calling.budget import Budget
from pipeline.worker.stopping import Stop


@dataclass
class Runtime:
    """A database that is opened on first use, and the command line's hooks into a run."""

    location: str | Path
    schema: str | None = None
    resources: AsyncExitStack = field(default_factory=AsyncExitStack)
    stop: Stop | None = None
    on_progress: Callable[[Progress], None] | None = None
    budget: Budget | None = None
    """A running worker's, which the calls made beside it must share."""
    _database: Database | None = None

    async def database(self, *, create: bool = False) -> Database:
        if self._database is None:
            opening = Database(self.location, schema=self.schema, create=create)
            self._database = await self.resources.enter_async_context(opening)
        return self._database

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

    def check_output(self, output: Path | None, *inputs: str | Path) -> None:
        """Refuse, before any work, a file that cannot be written or that this command reads."""
        if output is None:
            return
        if str(output) == "-":
            raise UsageError("-o needs a file's name here, not -.")
        check_writable(output)
        read = (r if isinstance(r, Path) else sqlite_path(r) for r in (self.location, *inputs))
        if output.resolve() in (path.resolve() for path in read if path):
            raise UsageError(
                f"-o would overwrite {output}, which this command reads: name another file."
            )
