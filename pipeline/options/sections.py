"""The options that several commands share, in the sections that `--help` shows."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, InstanceOf, field_validator, model_validator

from pipeline.errors import UsageError
from pipeline.extraction.job.job import Job
from pipeline.extraction.masking.mask import KINDS, Mask, split_words
from pipeline.extraction.messages import Strategy
from pipeline.extraction.model import Model
from pipeline.options.keywords import Flag, Options, action, setting
from pipeline.paths import user_path

Names: TypeAlias = Annotated[
    Sequence[str], BeforeValidator(lambda given: (given,) if isinstance(given, str) else given)
]
"""One name or several."""
Models: TypeAlias = InstanceOf[Model] | str | Sequence[InstanceOf[Model] | str] | None
"""One model, or a model and its fallbacks."""

NONE = "none"
"""As a flag's value, it takes away what the job remembers."""
INPUT_FORMATS = ("csv", "json", "xlsx", "parquet", "text", "lines", "html", "eml", "mbox", "pdf")
Period: TypeAlias = Literal["day", "week", "month"]
MODELS_FLAG = Flag("PROVIDER:NAME", repeated="words")
REPEATED_FLAG = Flag("TEXT", has_variable=False, repeated="lines")
WHERE_FLAG = Flag("NAME=VALUE", has_variable=False, repeated="lines")
OUTPUT_FLAG = Flag("FILE", has_variable=False)


with warnings.catch_warnings(action="ignore"):  # The field hides a deprecated method of pydantic's.

    class SchemaOptions(Options):
        title = "General"
        schema: str | None = setting(  # type: ignore[assignment]
            None, "The PostgreSQL schema for the tables and views.", "NAME"
        )


def _moment(given: datetime | date | str | None, name: str) -> datetime | None:
    """Parse the value of --since or --until. A time is in UTC unless it names a zone."""
    if given is None:
        return None
    try:
        time = datetime.fromisoformat(str(given))
    except ValueError:
        raise UsageError(f"Write --{name} as 2026-03-01 or 2026-03-01T12:00+08:00.") from None
    return time.replace(tzinfo=time.tzinfo or UTC)


class CommonFlags(SchemaOptions):
    title = "General"
    db: str = setting("pipeline.db", "A SQLite file, or any address that psql takes.", "FILE|URL")
    as_json: bool = setting(False, "Print the result as one JSON object.", Flag(name="--json"))
    log_format: Literal["text", "json"] = setting(
        "text", "The format of the log lines on standard error.", "text|json"
    )


class FailureFlags(Options):
    title = "General"
    max_failed: str = setting("0", "Exit with 0 if no more than this many documents fail.", "N|N%")

    @field_validator("max_failed")
    @classmethod
    def _check(cls, written: str) -> str:
        if not re.fullmatch(r"\d+(\.\d+)?%?", written.strip()):
            raise UsageError("--max-failed takes a count or a share, such as 5 or 2%.")
        return written.strip()

    def allowed(self, documents: int) -> float:
        number = float(self.max_failed.removesuffix("%"))
        return number * documents / 100 if self.max_failed.endswith("%") else number


class QueryFlags(Options):
    """With `CursorFlags`, the command line's way to write a `SqlSource`."""

    title = "Reading from a database"
    source: str | None = setting(
        None, "Read the documents from this SQLite file or PostgreSQL address.", "URL", repr=False
    )
    query: str | None = setting(None, "The SELECT statement whose rows are the documents.", "SQL")


class CursorFlags(QueryFlags):
    cursor: str | None = setting(
        None, "Read only rows that are new or whose value in this column has changed.", "COLUMN"
    )
    since: str | None = setting(None, "Read only rows whose cursor is at least this value.")
    look_back: float | None = setting(
        None, "How far back to look for edits that left the cursor as it was."
    )


class MaskOptions(Options):
    title = "Masking"
    mask: Names = setting(
        (),
        f"Hide these from the provider: any of {','.join(KINDS)}. The job remembers it; "
        "none lifts it.",
        Flag("KINDS", repeated="words"),
    )
    mask_field: Names = setting(
        (), "Hide this column's value wherever the text has it.", Flag("NAME", repeated="lines")
    )
    phone_regions: Names = setting(
        (),
        "The countries whose local phone numbers are masked. Default: CN,GB,US.",
        Flag("CODES", repeated="words"),
    )

    @model_validator(mode="after")
    def _check_mask(self) -> Self:
        _ = self.asked_mask
        return self

    @property
    def lifts_mask(self) -> bool:
        return "none" in split_words(self.mask)

    @property
    def asked_mask(self) -> Mask:
        """The options' mask and the variables', which bind Python as they do a command."""
        kinds, fields, regions = (
            [*getattr(self, name), *filter(None, os.getenv(self.variable(name), "").splitlines())]
            if not self.lifts_mask
            else getattr(self, name)
            for name in ("mask", "mask_field", "phone_regions")
        )
        return Mask.of([kind for kind in split_words(kinds) if kind != "none"], fields, regions)


class ReadOptions(MaskOptions):
    title = "Reading"
    id_field: str | None = setting(
        None, "The column of ids, or none. By default, the one called id.", "NAME"
    )
    text_field: Names = setting(
        (),
        "The column of texts. By default it is found by name. Repeat it to send several.",
        Flag("NAME", repeated="lines"),
    )
    context_field: Names = setting(
        (),
        "Show this column to the model beside the text, and add it to the views.",
        Flag("NAME", repeated="lines"),
    )
    column: Names = setting(
        (),
        "Add this column to the views. The model does not see it.",
        Flag("NAME", repeated="lines"),
    )
    date_field: str | None = setting(None, "The column of the document's own date.", "NAME")
    date_order: Literal["dmy", "mdy", "ymd"] | None = setting(
        None, "How to read a date such as 03/04/2026.", "dmy|mdy|ymd"
    )
    decimal_mark: Literal["point", "comma"] | None = setting(
        None, "How to read a number such as 1.200 in a column.", "point|comma"
    )
    id_prefix: str = setting(
        "", "Put this before every id. {file} stands for the file's stem, and {path} its path."
    )
    encoding: str | None = setting(None, "The file's encoding. By default it is detected.", "NAME")
    delimiter: str | None = setting(None, "The character between a table's cells, or the word tab.")
    quoting: Literal["csv", "none"] | None = setting(
        None, "With none, a table's quotes are part of its text.", "csv|none"
    )
    sheet: str | None = setting(None, "The sheet to read from a workbook.", "NAME")
    header_rows: int | None = setting(
        None, "How many rows the header has. With 0, columns go by number.", "N", ge=0, le=20
    )
    rows: str | None = setting(None, "Where a JSON file's rows are, such as feed.entry.", "PATH")
    skip_empty: bool = setting(False, "Skip rows without text, and do not count them as bad rows.")
    input_format: str | None = setting(
        None, f"Read the input as one of {', '.join(INPUT_FORMATS)}.", "NAME"
    )
    max_document_bytes: int = setting(10_000_000, "Treat a larger document as a bad row.", ge=1)

    _optional: frozenset[str] = frozenset()
    """Named columns that an input may lack."""

    @model_validator(mode="after")
    def _check_reading(self) -> Self:
        if self.input_format not in (None, *INPUT_FORMATS):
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
        return self

    def with_columns_of(self, job: Job) -> Self:
        """Combine these options with the columns that a job names.

        The options add to the context and columns that a job names, and overrule its date.
        """
        return self.model_copy(
            update={
                "context_field": (*job.context_field, *self.context_field),
                "column": (*job.column, *self.column),
                "date_field": self.date_field or job.date_field,
                "date_order": self.date_order or job.date_order,
                "mask_field": (*job.mask_field, *self.asked_mask.fields),
            }
        )

    def with_remembered(
        self,
        context: Sequence[str],
        columns: Sequence[str],
        date_field: str | None,
        date_order: str | None,
    ) -> Self:
        """Add the context, columns and date of earlier commands, for inputs that have them."""
        own = [name for name in self.context_field if name != NONE]
        columns = [name for name in columns if name not in (*own, *context, *self.column)]
        merged = self.model_copy(
            update={
                "context_field": tuple(dict.fromkeys([*own, *context])),
                "column": (*self.column, *columns),
                "date_field": None
                if self.date_field == NONE
                else self.date_field or date_field or None,
                "date_order": self.date_order or date_order,
            }
        )
        names = {name for _, name in merged.named_columns}
        return merged.not_requiring(names.difference(name for _, name in self.named_columns))

    def not_requiring(self, names: Iterable[str]) -> Self:
        lenient = self.model_copy()
        lenient._optional = self._optional.union(names)
        return lenient

    @property
    def required_columns(self) -> list[tuple[str, str]]:
        return [(flag, name) for flag, name in self.named_columns if name not in self._optional]

    @property
    def named_columns(self) -> list[tuple[str, str]]:
        """The columns that are named beside the id and the text, each after its flag."""
        return [
            *(("--context-field", name) for name in self.context_field),
            *(("--column", name) for name in self.column),
            *(("--mask-field", name) for name in self.mask_field),
            *([("--date-field", self.date_field)] if self.date_field else []),
            *([("--pack-by", name)] if (name := getattr(self, "pack_by", None)) else []),
        ]

    @property
    def dotted_paths(self) -> list[str]:
        names = [self.id_field, *self.text_field, *(name for _, name in self.named_columns)]
        return [name for name in names if name and "." in name]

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


class SyncOptions(Options):
    title = "Queueing"
    sync: bool | None = action(
        None, "Withdraw the records of rows that this input no longer has. The job remembers it."
    )
    allow_forgotten: bool = action(
        False, "Let forgotten rows in again, except those forgotten with --for-good."
    )


class QueueOptions(Options):
    title = "Queueing"
    redo: bool = action(False, "Extract finished documents again.")
    yes: bool = action(False, "Go ahead with a large re-extraction, replacement or withdrawal.")
    dry_run: bool = action(False, "Count the documents and estimate the cost. Change nothing.")


class ModelOptions(Options):
    """The choice of models. All but `model` are settings of a `Model`, and apply to the first."""

    title = "Model"
    model: Models = setting(
        None, "The model to use. Repeat it to add fallbacks. Default: local.", MODELS_FLAG
    )
    base_url: str | None = setting(
        None, "The address of the first model's provider.", "URL", repr=False
    )
    api_key_env: str | None = setting(
        None, "The environment variable that holds the API key.", "NAME", repr=False
    )
    headers: Mapping[str, str] | None = setting(
        None, "Add a header to each request.", Flag("K:V", "--header", repeated="lines"), repr=False
    )
    params: Mapping[str, Any] | None = setting(
        None, "Add a parameter to each request's body.", Flag("K=V", "--param", repeated="lines")
    )
    temperature: float | None = setting(
        None, "The sampling temperature. By default, the provider's own."
    )
    strict: bool | None = setting(None, "Have the provider enforce the schema.")
    max_output_tokens: int | None = setting(None, "The most tokens in one reply.", ge=1)
    context_window: int | None = setting(
        None, "The size of the model's context window, in tokens.", ge=1
    )
    price: Sequence[float] | None = setting(
        None, "Dollars for a million input and output tokens.", "IN,OUT"
    )

    def models(self, own: Sequence[Model]) -> list[Model]:
        """The named models, else the job's `own`, else `local`.

        One without an address shares that of an earlier model of its provider, with its key.
        """
        named = [self.model] if isinstance(self.model, Model | str) else self.model
        in_job = {model.name: model for model in own}
        first, *others = [
            in_job.get(each) or Model(each) if isinstance(each, str) else each
            for each in named or own or ["local"]
        ]
        settings = {
            name: getattr(self, name) for name in ModelOptions.model_fields.keys() - {"model"}
        }
        models = [replace(first, **{k: v for k, v in settings.items() if v is not None})]
        for model in others:
            models.append(model.beside(models))
        return models


class CallOptions(Options):
    title = "Pace and cost"
    repairs: int = setting(1, "How often to ask the model to correct an invalid reply.", ge=0)
    concurrency: int = setting(
        64, "The most calls at once. Unless given, it grows to fill a quota.", gt=0
    )
    rpm: float | None = setting(None, "The most requests a minute, for all workers together.", gt=0)
    tpm: float | None = setting(None, "The most tokens a minute, for all workers together.", gt=0)
    timeout: float = setting(
        120, "The longest wait for one call. On the flex tier the default is 900.", "SECONDS", gt=0
    )
    max_outage: float = setting(
        600, "Stop when the provider has been down for this long.", "SECONDS", ge=0
    )
    max_cost: float | None = setting(None, "Stop before spending more than this.", "USD", ge=0)
    deadline: float | None = setting(None, "Stop after this long.", "SECONDS", ge=0)


class LimitOptions(CallOptions):
    budget: str | None = setting(
        None, "Share --max-cost among all commands that give this name.", "NAME"
    )

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if self.budget and self.max_cost is None:
            raise UsageError("--budget needs --max-cost: the dollars that the budget holds.")
        return self

    @property
    def given_limits(self) -> dict[str, Any]:
        """The limits that were given. A given number can mean more than the same default."""
        return self.model_dump(include=set(LimitOptions.model_fields), exclude_unset=True)


class PackOptions(Options):
    title = "Packing"
    pack: int = setting(1, "Send up to this many short documents in one call.", "N", ge=1)
    pack_by: str | None = setting(
        None, "Pack only documents with the same value in this column.", "COLUMN"
    )

    def warn_of_unused(self) -> None:
        if self.pack == 1:
            self.warn_if_given(["pack_by"], "without --pack")


class StrategyOptions(Options):
    title = "Working"

    strategy: Literal["auto", Strategy] = setting(
        "auto", "How to send the schema: auto, native, tool, json or prompt."
    )


class WorkerOptions(StrategyOptions):
    lease_seconds: float = setting(
        30, "Let others take a worker's documents once it has been silent this long.", gt=0
    )
    limit: int | None = setting(None, "Stop after this many documents.", ge=0)
    keep_going: bool = setting(False, "Go on even if most documents fail.")


class FollowOptions(Options):
    title = "Working"
    follow: bool = setting(False, "Keep running, and wait for new documents.")


class PriceOptions(Options):
    title = "Provider batches"
    batch: bool = setting(False, "Use the provider's batch API, at its lower price.")


class BatchOptions(PriceOptions):
    no_wait: bool = setting(False, "Collect and submit once, and do not wait for pending batches.")
    batch_size: int | None = setting(None, "The most requests in one batch.", gt=0)
    batch_tokens: int | None = setting(
        None, "The most estimated input tokens in all of a model's pending batches.", gt=0
    )
    cancel: bool = action(
        False, "Cancel pending batches. Keep their finished part, and queue the rest again."
    )
    adopt: str | None = action(
        None,
        "After a crash, name the provider's batch that is ours, or none to resubmit.",
        "ID|none",
    )

    @property
    def uses_batches(self) -> bool:
        return self.batch or self.cancel or self.adopt is not None


class OutputOptions(Options):
    title = "Output"
    output: str | Path | None = setting(None, "The file to write.", OUTPUT_FLAG)

    @property
    def path(self) -> Path | None:
        return None if self.output is None else user_path(self.output)


class TableOptions(OutputOptions):
    format: str | None = setting(
        None,
        "One of jsonl, csv, xlsx, parquet or table. By default, the file's suffix decides.",
        "NAME",
    )


class SelectionOptions(Options):
    title = "Choosing documents"
    since: datetime | date | str | None = action(
        None, "Only documents first enqueued at or after this time.", "DATE"
    )
    until: datetime | date | str | None = action(
        None, "Only documents first enqueued before this time.", "DATE"
    )
    made_by: str | None = action(
        None,
        "Only documents whose record this model made, by its name as asked for or as served.",
        "MODEL",
    )
    where: Mapping[str, Any] = setting(
        {},
        "Only documents with this value in a field or column. Repeat it for several.",
        WHERE_FLAG,
    )
    only: Names = setting(
        (),
        "Ask only this field, and carry the others over.",
        replace(REPEATED_FLAG, metavar="FIELD"),
    )
    keep: bool = action(False, "Move records that fit to this version as they are, with no call.")
    limit: int | None = action(None, "Queue at most this many documents.", ge=0)
    sample: int | None = action(
        None, "Queue this many documents at random, to try a change on them.", ge=0
    )
    seed: int = setting(0, "The random seed that picks the sample.")

    def moment(self, name: Literal["since", "until"]) -> datetime | None:
        return _moment(getattr(self, name), name)


class CauseOptions(Options):
    title = "Choosing failures"
    code: str | None = action(None, "Only failures with this code.")
    field: str | None = action(None, "Only failures of this field.")
    id: Names = setting((), "Only this document.", REPEATED_FLAG)


class SheetOptions(Options):
    title = "Reading a sheet"
    from_: str | Path | None = setting(
        None,
        "Read this sheet, which a person has edited.",
        Flag("FILE", "--from", has_variable=False),
    )
    encoding: str | None = action(None, "The file's encoding. By default it is detected.", "NAME")
    delimiter: str | None = action(None, "The character between a table's cells, or the word tab.")
    sheet: str | None = action(None, "The sheet to read from a workbook.", "NAME")

    @property
    def source(self) -> Path | None:
        return None if self.from_ is None else user_path(self.from_)

    def warn_of_unused(self) -> None:
        if self.from_ is None:
            self.warn_if_given(SheetOptions.model_fields, "without --from")


class PeriodOptions(Options):
    title = "Counting groups"
    period: Period | None = action(
        None, "Count the latest such period, and compare it with those before.", "day|week|month"
    )
    since: datetime | date | str | None = action(None, "Only documents from this day on.", "DATE")
    until: datetime | date | str | None = action(None, "Only documents before this day.", "DATE")
    by: str | None = action(None, "Split each group by a column or a field.", "COLUMN")

    def day(self, name: Literal["since", "until"]) -> date | None:
        time = _moment(getattr(self, name), name)
        return time and time.date()
