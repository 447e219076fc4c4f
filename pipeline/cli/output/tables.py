"""Tables and lines for a terminal, in which nothing is taken for markup or a control sequence."""

from collections.abc import Iterable, Sequence

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from pipeline.display import printable

_WIDTH_IN_A_LOG = 120


def _console() -> Console:
    console = Console()
    if not console.is_terminal:
        console.width = max(console.width, _WIDTH_IN_A_LOG)
    return console


def print_view(view: RenderableType) -> None:
    _console().print(view)


def fits(view: RenderableType) -> bool:
    """Whether a view can be printed with no line folded."""
    console = _console()
    wider = console.options.update_width(console.width + 1)
    return console.measure(view, options=wider).maximum <= console.width


def table(rows: Iterable[Sequence[str]], heads: Sequence[str] = ()) -> Table:
    made = Table(box=None, show_header=bool(heads), pad_edge=False)
    for head in heads or ("", ""):
        made.add_column(plain(head), overflow="fold")
    for row in rows:
        made.add_row(*map(plain, row))
    return made


def plain(words: str, style: str = "") -> Text:
    return Text(printable(words).replace("\n", " "), style)
