"""Results, and the table that shows them."""

from dataclasses import dataclass

HEADINGS = ("Measure", "Result", "Ratio")


@dataclass(frozen=True)
class Figure:
    measure: str
    value: str
    ratio: float | None = None
    is_error: bool = False  # The value is then the error's message.

    @property
    def cells(self):
        ratio = "" if self.ratio is None else f"{self.ratio:.2f}×"
        return self.measure, self.value, ratio


def milliseconds(seconds):
    return f"{seconds * 1000:.2f} ms"


def as_table(figures):
    """Markdown, aligned so that it also reads well in a terminal."""
    rows = [HEADINGS, *(figure.cells for figure in figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
