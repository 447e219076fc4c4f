"""The contents as one HTML file that needs nothing else."""

from base64 import b64encode
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from anyio import to_thread

from pipeline.display import clipped, counted, dollars, duration, percent, printable
from pipeline.exports.overwriting import protect_output
from pipeline.measure.report.contents import Contents, gather
from pipeline.options.methods import ReportOptions
from pipeline.paths import open_destination
from pipeline.worker.runtime import Runtime

_PACKAGE = "pipeline.measure.report"


def render(contents: Contents) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # It is slow to import.
    from markupsafe import Markup

    environment = Environment(
        loader=PackageLoader(_PACKAGE, "assets"),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        {f.__name__: f for f in (clipped, counted, dollars, duration, percent)},
        number="{:,}".format,
    )
    script = Markup(_asset("search.js"))
    return environment.get_template("page.html").render(
        vars(contents),
        style=Markup(_asset("style.css")),
        script=script,
        # The page's policy lets this script run and no other, should escaping ever fail.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files(_PACKAGE).joinpath("assets", name).read_text(encoding="utf-8")


@dataclass(frozen=True)
class Report:
    job: str
    file: Path
    bytes: int


async def report(runtime: Runtime, job: str, options: ReportOptions) -> Report:
    output = options.path or Path(f"{job}-report.html")
    await protect_output(runtime, job, output)
    database = await runtime.database()
    contents = await database.read(gather, job, options, database.clock.now())

    def write() -> int:
        with open_destination(output) as stream:
            return stream.write(render(contents).encode())

    return Report(job, output, await to_thread.run_sync(write))
