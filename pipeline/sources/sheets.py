"""A sheet that the pipeline wrote, as it comes back from a person's spreadsheet."""

from pathlib import Path

from pipeline.errors import UsageError
from pipeline.options import ReadOptions, SheetOptions
from pipeline.sources.files import read_file
from pipeline.sources.rows import Row


def read_sheet(path: Path, key: str, options: SheetOptions) -> list[Row]:
    """The rows under the header that has the column `key`. Their `cells` hold all the columns."""
    given = {name: getattr(options, name) for name in ("encoding", "delimiter", "sheet")}
    try:
        return list(read_file(path, ReadOptions(id_field=key, text_field=[key], **given)))
    except UsageError as error:
        if "--text-field" not in str(error):
            raise
        raise UsageError(f"{path} needs one column named {key!r}: restore its header.") from None
