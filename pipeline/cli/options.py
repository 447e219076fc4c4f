"""Groups of options that several commands take."""

import json
import os
import re
import sys
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pipeline.errors import UsageError

if TYPE_CHECKING:
    from pipeline.extraction.job.compiled import CompiledJob
    from pipeline.sources.rows import ReadOptions


def setting(flag: str, help: str, metavar: str | None = None) -> Any:
    """An option that can also come from `PIPELINE_<OPTION>`."""
    variable = "PIPELINE_" + flag.removeprefix("--").upper().replace("-", "_")
    return typer.Option(flag, help=help, metavar=metavar, envvar=variable, show_envvar=False)


def flag_only(flag: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=help, metavar=metavar)


JobFile = Annotated[
    str,
    typer.Argument(metavar="JOB", help="feedback, news, ticket, or a .py, .toml or .json file."),
]
JobName = Annotated[str, typer.Argument(metavar="JOB", help="A stored job's name, or its file.")]
DocumentId = Annotated[str, typer.Argument(metavar="ID")]
OutputFile = Annotated[Path | None, typer.Option("-o", "--output", metavar="FILE")]
Format = Annotated[
    str | None, setting("--format", "jsonl, csv, xlsx or parquet; by default, the file's suffix.")
]


def load_rules(job: str) -> "CompiledJob":
    from pipeline.extraction.job.job import compiled_job
    from pipeline.extraction.job.loading import load_job

    with redirect_stdout(sys.stderr):
        return compiled_job(load_job(job))


def refuse_to_overwrite(output: Path | None, *read: str | Path | None) -> None:
    """`read` are the command's inputs and databases."""
    from pipeline.store.engine.connect import sqlite_path

    if str(output) == "-":
        raise UsageError("-o needs a file's name here, not -.")
    paths = (each if isinstance(each, Path) else sqlite_path(each) for each in read if each)
    if output and any(path and path.resolve() == output.resolve() for path in paths):
        raise UsageError(
            f"-o would overwrite {output}, which this command reads: name another file."
        )


def job_name(job: str) -> str:
    return load_rules(job).name if Path(job).suffix.lower() in (".py", ".toml", ".json") else job


@dataclass
class Common:
    db: Annotated[str, setting("--db", "A SQLite file or a postgresql:// URL.")] = "pipeline.db"
    json: Annotated[bool, setting("--json", "Print one JSON object.")] = False
    log_format: Annotated[Literal["text", "json"], setting("--log-format", "For logs.")] = "text"


@dataclass
class Columns:
    id_field: Annotated[str | None, setting("--id-field", "Found by name when omitted.")] = None
    text_field: Annotated[
        list[str] | None, flag_only("--text-field", "Repeat it to send several, labelled.")
    ] = None
    id_prefix: Annotated[str, setting("--id-prefix", "{file} stands for the file's stem.")] = ""
    encoding: Annotated[str | None, setting("--encoding", "Detected when omitted.")] = None
    delimiter: Annotated[str | None, setting("--delimiter", "One character, or tab.")] = None
    sheet: Annotated[str | None, setting("--sheet", "A workbook's sheet.")] = None
    input_format: Annotated[
        str | None, setting("--input-format", "csv, json, xlsx, parquet, text or lines.")
    ] = None
    max_document_bytes: Annotated[
        int, setting("--max-document-bytes", "A larger document is a bad row.")
    ] = 10_000_000

    def read_options(self) -> "ReadOptions":
        from pipeline.sources.rows import ReadOptions

        given = asdict(self)
        return ReadOptions(
            text_fields=tuple(_or_lines(given.pop("text_field"), "TEXT_FIELD")), **given
        )


@dataclass
class Source:
    source: Annotated[str | None, setting("--source", "A database to read.", "URL")] = None
    query: Annotated[str | None, setting("--query", "Its rows are the documents.", "SQL")] = None
    cursor: Annotated[
        str | None, setting("--cursor", "Take only rows where this column has grown.", "COLUMN")
    ] = None
    since: Annotated[str | None, setting("--since", "The cursor's value to start from.")] = None
    look_back: Annotated[
        float | None, setting("--look-back", "For late commits: seconds, or the cursor's units.")
    ] = None


@dataclass
class Redo:
    redo: Annotated[bool, flag_only("--redo", "Extract finished documents again.")] = False
    yes: Annotated[bool, flag_only("--yes", "Go ahead with a large re-extraction.")] = False
    dry_run: Annotated[bool, flag_only("--dry-run", "Only count and estimate.")] = False


@dataclass
class ModelOptions:
    model: Annotated[
        list[str] | None,
        setting("--model", "Repeat it to add fallbacks. Default: local.", "PROVIDER:NAME"),
    ] = None
    base_url: Annotated[str | None, setting("--base-url", "The first model's address.")] = None
    api_key_env: Annotated[
        str | None, setting("--api-key-env", "The variable that holds its key.", "NAME")
    ] = None
    header: Annotated[list[str] | None, flag_only("--header", "An extra header.", "K:V")] = None
    param: Annotated[list[str] | None, flag_only("--param", "An extra parameter.", "K=V")] = None
    temperature: Annotated[float | None, setting("--temperature", "None is sent unasked.")] = None
    strict: Annotated[
        bool | None,
        typer.Option(envvar="PIPELINE_STRICT", show_envvar=False, help="Have the schema enforced."),
    ] = None
    max_output_tokens: Annotated[int | None, setting("--max-output-tokens", "For a reply.")] = None
    context_window: Annotated[int | None, setting("--context-window", "In tokens.")] = None
    price: Annotated[str | None, setting("--price", "Dollars a million tokens.", "IN,OUT")] = None

    def options(self) -> dict[str, Any]:
        """The first model's settings, as the Python API takes them."""
        given = asdict(self)
        del given["model"]
        headers = dict(_pair(h, ":", "--header") for h in _or_lines(given.pop("header"), "HEADER"))
        params = dict(_pair(p, "=", "--param") for p in _or_lines(given.pop("param"), "PARAM"))
        return given | {
            "headers": headers or None,
            "params": {name: _json_or_text(value) for name, value in params.items()} or None,
            "price": _price(self.price) if self.price else None,
        }


@dataclass
class Pacing:
    repairs: Annotated[int, setting("--repairs", "Further calls after an invalid reply.")] = 1
    concurrency: Annotated[int, setting("--concurrency", "The most calls at once.")] = 64
    rpm: Annotated[float | None, setting("--rpm", "Requests a minute, for all workers.")] = None
    tpm: Annotated[float | None, setting("--tpm", "Tokens a minute, for all workers.")] = None
    timeout: Annotated[float, setting("--timeout", "Seconds for one call.")] = 120
    max_outage: Annotated[float, setting("--max-outage", "Seconds to wait for a provider.")] = 600
    max_cost: Annotated[float | None, setting("--max-cost", "Stop within this.", "USD")] = None
    budget: Annotated[
        str | None, setting("--budget", "Count --max-cost over all who name this.", "NAME")
    ] = None
    deadline: Annotated[float | None, setting("--deadline", "Stop after these seconds.")] = None


@dataclass
class Working:
    strategy: Annotated[str, setting("--strategy", "auto, native, tool, json or prompt.")] = "auto"
    lease_seconds: Annotated[
        float, setting("--lease-seconds", "How long a silent worker keeps its documents.")
    ] = 30
    limit: Annotated[int | None, setting("--limit", "Stop after this many documents.")] = None
    keep_going: Annotated[bool, setting("--keep-going", "Even if most documents fail.")] = False
    batch: Annotated[bool, setting("--batch", "Use the provider's batch API.")] = False
    no_wait: Annotated[bool, setting("--no-wait", "Return while batches are pending.")] = False
    batch_size: Annotated[int | None, setting("--batch-size", "Requests in a batch.")] = None
    batch_tokens: Annotated[
        int | None, setting("--batch-tokens", "Input tokens in all pending batches.")
    ] = None
    cancel: Annotated[bool, flag_only("--cancel", "End pending batches.")] = False
    adopt: Annotated[
        str | None, flag_only("--adopt", "Settle a batch that a crash left in doubt.", "ID|none")
    ] = None


@dataclass
class Tolerance:
    max_failed: Annotated[
        str, setting("--max-failed", "Failures that still count as success.", "N|N%")
    ] = "0"

    def allowed(self, documents: int) -> float:
        if not (match := re.fullmatch(r"(\d+(?:\.\d+)?)(%?)", self.max_failed.strip())):
            raise UsageError("--max-failed takes a count or a share, such as 5 or 2%.")
        return float(match[1]) * documents / 100 if match[2] else float(match[1])


def _or_lines(given: list[str] | None, variable: str) -> list[str]:
    """A value may hold spaces, so in the environment each takes a line."""
    return given or [line for line in os.getenv(f"PIPELINE_{variable}", "").splitlines() if line]


def _pair(written: str, separator: str, flag: str) -> tuple[str, str]:
    name, found, value = written.partition(separator)
    if not found or not name.strip():
        raise UsageError(f"Write {flag} as NAME{separator}VALUE.")  # The value may be a secret.
    return name.strip(), value.strip()


def _json_or_text(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value


def _price(written: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, written.split(",")))
    except ValueError:
        raise UsageError(
            "Write --price as IN,OUT in dollars a million tokens: 0.15,0.60."
        ) from None
