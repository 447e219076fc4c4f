"""Keeping a sheet that a person has edited from being written over before it is taken in."""

from hashlib import sha256
from pathlib import Path

from anyio import to_thread

from pipeline.errors import UsageError
from pipeline.intake.origins import path_hash
from pipeline.store import job_settings, jobs
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.job_settings import JobSettings


async def note_sheet(database: Database, job: str, path: Path) -> None:
    """Note that a file, as it is now, holds nothing that the job lacks."""
    if path.is_file():
        sheets = {path_hash(path): await to_thread.run_sync(_digest, path)}
        await database.write(job_settings.remember, job, JobSettings(sheets=sheets))


async def protect_sheet(database: Database, path: Path, command: str) -> None:
    """Refuse to replace a file, unless it is a sheet as it was written or taken in."""
    if not (path.is_file() and path.stat().st_size):
        return
    if await to_thread.run_sync(_digest, path) not in await database.read(_known):
        raise UsageError(
            f"-o would overwrite {path}, which may hold a person's edits: take them in with "
            f"`pipeline {command} --from`, name another file, or remove this one."
        )


def _known(tx: Tx) -> set[str]:
    noted = (job_settings.load(tx, job, "sheets").sheets for job in jobs.names(tx))
    return {digest for sheets in noted for digest in sheets.values()}


def _digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()[:32]
