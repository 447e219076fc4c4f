"""Where a job's texts go. The job remembers it, and only an address that is given changes it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from pipeline.errors import UsageError
from pipeline.extraction.model import Model
from pipeline.providers.http.auth import destination_of, public_url
from pipeline.providers.scripted import SCRIPTED
from pipeline.store import job_settings
from pipeline.store.database import Database
from pipeline.store.job_settings import Addresses, JobSettings

log = logging.getLogger("pipeline")


async def addressed(
    database: Database | None, jobs: Sequence[str], models: Sequence[Model]
) -> list[Model]:
    """Give each model that has no address the one that its jobs have used."""
    known = [await remembered(database, job) for job in jobs]
    first, *others = [[at_known(m, each) for m in models] for each in known if each] or [[*models]]
    if any(each != first for each in others):
        raise UsageError("These jobs use different addresses: give --base-url, or a worker each.")
    return first


async def remembered(database: Database | None, job: str) -> Addresses:
    return (await database.read(job_settings.load, job, "addresses")).addresses if database else {}


def at_known(model: Model, known: Addresses) -> Model:
    """The model at its own last address, or else at that of its provider's last model."""
    alike = [address for name, address in known.items() if Model(name).provider == model.provider]
    if model.base_url or not alike:
        return model
    url, key_env = known.get(model.name, alike[-1])
    try:
        now = destination_of(model)
    except UsageError:  # The provider has no address of its own, and its variable is gone.
        now = None
    if now and (public_url(now.url) == url if now.variable else _host(now.url) == _host(url)):
        return model
    if now and now.variable:
        note = "%s names another address than the job has used: to move it, give --base-url."
        log.warning(note, now.variable)
    return replace(model, base_url=url, api_key_env=model.api_key_env or key_env)


async def remember_addresses(database: Database, job: str, models: Sequence[Model]) -> None:
    used: Addresses = {}
    for model in reversed(_hosted(models)):  # A model comes before its fallbacks.
        to = destination_of(model)
        used[model.name] = [public_url(to.url), "" if to.keeps_key_back else model.api_key_env]
    if used and not used.items() <= (await remembered(database, job)).items():
        await database.write(job_settings.remember, job, JobSettings(addresses=used))


def announce_hosts(models: Sequence[Model]) -> None:
    destinations = {model.name: destination_of(model) for model in _hosted(models)}
    if hosts := [f"{name} at {_host(to.url)}" for name, to in destinations.items()]:
        log.info("Texts go to %s.", ", ".join(hosts))
    for reason in {to.keeps_key_back for to in destinations.values()} - {None}:
        log.warning("%s", reason)


def _hosted(models: Sequence[Model]) -> list[Model]:
    return [model for model in models if model.provider not in ("local", SCRIPTED)]


def _host(url: object) -> str:
    return urlsplit(str(url)).netloc.rpartition("@")[2]
