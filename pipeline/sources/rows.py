"""What every source yields."""

from typing import NamedTuple

from pipeline.contract.schema.walk import Json

PASSED_OVER = "it has no text"
"""The `problem` of a row that `--skip-empty` leaves out, and that does not count as bad."""


class Origin(NamedTuple):
    """What the rows of one input share."""

    name: str
    unit: str = ""
    """What a row's number counts: `line` or `row`. Empty if the input is one document."""
    id_column: str | None = None
    text_columns: tuple[str, ...] = ()
    likely_id: str | None = None
    """Where there is no id column, one that could serve."""

    def place(self, number: int) -> str:
        return f"{self.name} {self.unit} {number}" if self.unit else self.name


class Row(NamedTuple):
    id: str
    """Empty for a bad row whose id is unknown or unusable."""
    text: str
    text_hash: str
    cells: dict[str, Json]
    """All the row's own columns in order, id and text included."""
    origin: Origin
    number: int
    problem: str | None = None
    """Why this is a bad row, and the remedy."""
    context: dict[str, str] | None = None
    """What the model sees beside the text. `text_hash` covers it."""
    columns: dict[str, str | None] | None = None
    """What the views show: the context, the columns and the date."""
    former_hash: str | None = None
    """The `text_hash` that release 0.1.0 gave this row, if it read the row's text otherwise."""

    @property
    def fields(self) -> dict[str, Json]:
        """The cells that are neither id nor text."""
        fields = self.cells.copy()
        fields.pop(self.origin.id_column, None)  # type: ignore[arg-type]
        for column in self.origin.text_columns:
            fields.pop(column, None)
        return fields

    @property
    def where(self) -> str:
        return self.origin.place(self.number)


class Unreadable(NamedTuple):
    """Stands in for a row that could not be split into cells."""

    problem: str
