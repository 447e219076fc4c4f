"""How long `pipeline --help` takes, and whether it loads the database or HTTP library."""

from ..harness.figures import Figure
from ..harness.processes import RunError
from ..harness.product import pipeline

HEAVY = {"sqlalchemy", "aiohttp"}


def measure(bench):
    traced = pipeline("--help", variables={"PYTHONPROFILEIMPORTTIME": "1"})
    modules = {line.rpartition("|")[2].strip() for line in traced.stderr.splitlines()}
    packages = {module.partition(".")[0] for module in modules}
    if "pipeline" not in packages:
        raise RunError("Python listed no imports.")
    loaded = " and ".join(sorted(HEAVY & packages)) or "neither SQLAlchemy nor aiohttp"
    yield Figure(
        "pipeline --help",
        f"{pipeline('--help').wall_seconds:.2f} s; loads {loaded}",
    )
