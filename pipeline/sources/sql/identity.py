"""What makes two addresses the same source, and so share a cursor."""

import os
import re
from contextlib import suppress

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from pipeline.store.engine.address import postgres_parameters, sqlite_path

# These decide which rows a query finds. Each has a variable that stands in for it.
_DECIDING = {
    "host": "PGHOST",
    "hostaddr": "PGHOSTADDR",
    "port": "PGPORT",
    "dbname": "PGDATABASE",
    "user": "PGUSER",
    "options": "PGOPTIONS",
    "service": "PGSERVICE",
}


def identity(address: str) -> str | list[str | None]:
    if path := sqlite_path(address):
        return str(path)
    given = postgres_parameters(address)
    return [given.get(key, os.environ.get(variable)) for key, variable in _DECIDING.items()]


def was_ambiguous(address: str) -> bool:
    """Whether its former identity left out something that decides which rows it finds."""
    return bool(re.search(rf"[?&]({'|'.join(_DECIDING)}|search_path)=", address))


def former_identity(address: str) -> str | list[str | None]:
    """A URL without its password, and without all that follows the question mark."""
    with suppress(ArgumentError, ValueError):
        if not sqlite_path(address) and (url := make_url(address)):
            return str(
                URL.create("postgresql", url.username, None, url.host, url.port, url.database)
            )
    return identity(address)
