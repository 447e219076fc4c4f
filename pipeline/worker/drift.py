"""Noticing that a provider has put another model behind the name that a job asks for."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from itertools import groupby

import sqlalchemy as sa

from pipeline.extraction.attempts import Attempt
from pipeline.store import job_settings
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx, storable
from pipeline.store.job_settings import JobSettings, ServedModelChange
from pipeline.store.jobs import LockedJob
from pipeline.store.queue.transitions import Claim
from pipeline.store.tables import attempts, records, results

log = logging.getLogger("pipeline")

_DAYS_REMEMBERED = 7
_MOST_NAMES = 50
_RECORDS_TO_LOOK_BACK = 1000


@dataclass
class ServedNames:
    """The names under which one model has lately answered one job."""

    day: str = ""
    """When it last answered."""
    days_unused: dict[str, int] = field(default_factory=dict)
    """Each name, with the days since on which only others answered. The latest comes last."""
    alternating: list[str] = field(default_factory=list)
    """Those that have taken turns, so that a switch between them is no news."""

    def begin(self, day: str) -> None:
        """Age the names by a day of use. Idle days do not count, since a job may run monthly."""
        if day > self.day:
            self.day = day
            self.days_unused = {
                name: n + 1 for name, n in self.days_unused.items() if n < _DAYS_REMEMBERED
            }
            self.alternating = [name for name in self.alternating if name in self.days_unused]

    def note(self, name: str, met_in_this_run: Collection[str]) -> str | None:
        """Note that a name has answered. If that is news, return the one that it replaces.

        A name that returns within a run is none: while a provider switches, replies are mixed.
        """
        before = next(reversed(self.days_unused), name)
        is_news = name != before and name not in (*self.alternating, *met_in_this_run)
        if self.days_unused.pop(name, None) is not None and name != before:
            self.alternating = sorted({*self.alternating, name, before})
        self.days_unused = dict([*self.days_unused.items(), (name, 0)][-_MOST_NAMES:])
        return before if is_news else None


class DriftWatch:
    """Holds a session's replies against what is stored. It writes only at a switch, and daily."""

    def __init__(self, database: Database) -> None:
        self.change: ServedModelChange | None = None
        """The latest that this session has noticed."""
        self._database = database
        self._day = date.min
        self._met: dict[tuple[str, str], list[str]] = {}
        """Today's served names, by job and model. The latest comes last."""

    async def note(self, made: Iterable[tuple[Claim, Attempt]]) -> None:
        if (today := self._database.clock.now().date()) != self._day:
            self._day, self._met = today, {}
        replies = defaultdict[tuple[str, str], list[str]](list)
        for claim, attempt in made:
            if attempt.reply and attempt.served_model:
                replies[claim.job.name, attempt.model].append(attempt.served_model)
        for (job, model), served in replies.items():
            names, met = [name for name, _ in groupby(served)], self._met.get((job, model), [])
            if names == met[-1:]:
                continue
            change = await self._database.write(_store, job, model, names, met)
            self._met[job, model] = [*{*met, *names} - {names[-1]}, names[-1]][-_MOST_NAMES:]
            if change:
                self.change = change
                data = {"event": "served_model_changed", "job": job, "model": model, **change}
                log.warning(
                    "%s is now served by %s, and no longer by %s, so the records of %s may "
                    "differ: check them with `pipeline eval`.",
                    *(model, change["to"], change["from"], job),
                    extra={"data": data},
                )


def _store(
    tx: Tx, job: str, model: str, names: Sequence[str], met: Collection[str]
) -> ServedModelChange | None:
    """Store the names that have answered, in order, and return the last change among them."""
    LockedJob(tx, job)
    stored = job_settings.load(tx, job, "served_names").served_names
    known = ServedNames(**stored[model]) if model in stored else _from_records(tx, job, model)
    known.begin(tx.now.date().isoformat())
    change: ServedModelChange | None = None
    met = set(met)
    for name in map(storable, names):
        if before := known.note(name, met):
            change = {"from": before, "to": name, "at": tx.now}
        met.add(name)
    served_names = stored | {model: asdict(known)}
    job_settings.remember(
        tx, job, JobSettings(served_names=served_names, served_model_changed=change)
    )
    return change


def _from_records(tx: Tx, job: str, model: str) -> ServedNames:
    """Go by the newest records, which a release that did not watch for changes may have made."""
    newest = sa.select(records.c.result_id).filter_by(job=job)
    shown = newest.order_by(records.c.seq.desc()).limit(_RECORDS_TO_LOOK_BACK).subquery()
    query = (
        sa.select(attempts.c.served_model)
        .join_from(shown, results, results.c.id == shown.c.result_id)
        .join(attempts, attempts.c.id == results.c.attempt_id)
        .where(attempts.c.model == model, attempts.c.served_model.is_not(None))
    )
    name = tx.run(query.order_by(attempts.c.id.desc()).limit(1)).scalar()
    return ServedNames(days_unused={name: 0} if name else {})
