"""Where the built-in jobs and the migrations are: inside a wheel, or beside a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

JOBS = _ROOT / "jobs"
MIGRATIONS = _ROOT / "migrations"
