"""The contents as one HTML file that needs nothing else."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pipeline.display import clipped, counted, dollars, duration, percent, printable
from pipeline.measure.report.contents import Contents

_PACKAGE = "pipeline.measure.report"


def render(contents: Contents) -> str:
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
    script = _asset("search.js")
    return environment.get_template("page.html").render(
        vars(contents),
        style=_asset("style.css"),
        script=script,
        # The page's policy lets this script run and no other, should escaping ever fail.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> Markup:
    return Markup(files(_PACKAGE).joinpath("assets", name).read_text(encoding="utf-8"))
