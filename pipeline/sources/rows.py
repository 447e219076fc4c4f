"""What every source yields, and the options that steer reading."""

from dataclasses import dataclass
from typing import NamedTuple

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError

INPUT_FORMATS = ("csv", "json", "xlsx", "parquet", "text", "lines")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    id_field: str | None = None
    text_fields: tuple[str, ...] = ()
    id_prefix: str = ""
    """Put before every id; `{file}` stands for the file's stem."""
    encoding: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    """One character, or `tab`."""
    input_format: str | None = None
    max_document_bytes: int = 10_000_000

    def __post_init__(self) -> None:
        if self.max_document_bytes < 1:
            raise UsageError("--max-document-bytes must be at least 1.")
        if self.input_format not in (None, "jsonl", "tsv", *INPUT_FORMATS):
            raise UsageError(f"--input-format must be one of {', '.join(INPUT_FORMATS)}.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise UsageError("--delimiter must be one character, such as ';', or the word tab.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise UsageError(
                f"--encoding {self.encoding} is unknown: "
                "give a name such as utf-8, gb18030 or windows-1252."
            ) from None

    @property
    def separator(self) -> str | None:
        return "\t" if self.delimiter in ("tab", r"\t") else self.delimiter

    @property
    def max_row_chars(self) -> int:
        """Where reading a row is given up. It leaves room for escapes and the other fields."""
        return 3 * self.max_document_bytes + 1_000_000

    @property
    def too_large(self) -> str:
        return (
            f"it is over the limit of {self.max_document_bytes:,} bytes; "
            "split it, or raise --max-document-bytes"
        )


class Origin(NamedTuple):
    """What the rows of one input share."""

    name: str
    unit: str = ""
    """What a row's number counts: `line` or `row`. Empty if the input is one document."""
    id_column: str | None = None
    text_columns: tuple[str, ...] = ()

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
