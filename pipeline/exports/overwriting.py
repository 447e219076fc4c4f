"""Keeping `-o` from replacing an input, or a sheet with edits that were not taken in."""

from hashlib import sha256
from pathlib import Path

import sqlalchemy as sa
from anyio import to_thread

from pipeline.errors import UsageError
from pipeline.intake.origins import path_hash
from pipeline.store import job_settings, jobs
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.job_settings import JobSettings
from pipeline.store.tables import input_files
from pipeline.worker.runtime import Runtime


async def note_sheet(database: Database, job: str, path: Path) -> None:
    """Note that a file, as it is now, holds nothing that the job lacks."""
    if path.is_file():
        sheets = {path_hash(path): await to_thread.run_sync(_digest, path)}
        await database.write(job_settings.remember, job, JobSettings(sheets=sheets))


async def protect_output(
    runtime: Runtime, job: str, path: Path | None, *inputs: str | Path, is_sheet: bool = False
) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy something.

    A sheet replaces only a sheet as it was written or taken in. Any other output replaces any
    file, except a sheet that has changed since.
    """
    runtime.check_output(path, *inputs)
    if not (path and (database := await runtime.database_if_any())):
        return
    is_input, sheets = await database.read(_known, job, key := path_hash(path))
    owners = [] if is_sheet else [name for name in sheets if sheets[name].get(key)]
    if path.is_file() and is_input:
        raise UsageError(
            f"-o would overwrite {path}, which is an input of the job {job}: "
            "name another file, or remove this one first."
        )
    if (is_sheet or owners) and path.is_file() and path.stat().st_size:
        digest = await to_thread.run_sync(_digest, path)
        if not any(digest in noted.values() for noted in sheets.values()):
            raise UsageError(
                f"-o would overwrite {path}, which may hold a person's edits: take them in with "
                "--from in `pipeline resolve` or `group`, name another file, or remove this one."
            )
    for name in owners:  # The path is about to hold something else.
        await database.write(job_settings.remember, name, JobSettings(sheets={key: ""}))


def _known(tx: Tx, job: str, key: str) -> tuple[bool, dict[str, dict[str, str]]]:
    """Tell whether a path is one of the job's inputs, and read every job's sheets."""
    is_input = bool(tx.run(sa.select(input_files).filter_by(job=job, path_hash=key)).first())
    return is_input, {name: job_settings.load(tx, name, "sheets").sheets for name in jobs.names(tx)}


def _digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()[:32]
