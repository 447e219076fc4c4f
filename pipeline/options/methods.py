"""The options of each of `Pipeline`'s methods: shared sections, and what is its own."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import InstanceOf, field_validator, model_validator

from pipeline.errors import UsageError
from pipeline.extraction.model import Model
from pipeline.options.keywords import Flag, Options, action, setting
from pipeline.options.sections import (
    MODELS_FLAG,
    OUTPUT_FLAG,
    REPEATED_FLAG,
    WHERE_FLAG,
    BatchOptions,
    CallOptions,
    CauseOptions,
    FollowOptions,
    LimitOptions,
    MaskOptions,
    ModelOptions,
    Models,
    Names,
    OutputOptions,
    PackOptions,
    PeriodOptions,
    PriceOptions,
    QueueOptions,
    ReadOptions,
    SchemaOptions,
    SelectionOptions,
    SheetOptions,
    StrategyOptions,
    SyncOptions,
    TableOptions,
    WorkerOptions,
)

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400, "": 86400, "w": 7 * 86400}


class WorkOptions(
    FollowOptions, BatchOptions, PackOptions, WorkerOptions, LimitOptions, ModelOptions, MaskOptions
):
    @model_validator(mode="after")
    def _check_batches(self) -> Self:
        if self.no_wait and not self.uses_batches:
            raise UsageError("--no-wait is for provider batches: add --batch.")
        if self.follow and self.uses_batches:
            raise UsageError(
                "--follow cannot go with --batch: run --batch --no-wait on a schedule."
            )
        return self

    def warn_of_unused(self) -> None:
        super().warn_of_unused()
        if not self.uses_batches:
            self.warn_if_given(("batch_size", "batch_tokens"), "without --batch")


class ExtractOptions(StrategyOptions, CallOptions, ModelOptions, MaskOptions):
    context: Mapping[str, Any] = setting({}, "Values for the model to see beside the text.")
    transcript: Sequence[Any] = setting((), "An earlier outcome's transcript, to continue it.")

    @property
    def for_session(self) -> WorkOptions:
        names = {"strategy", *CallOptions.model_fields}
        return WorkOptions(**self.model_dump(include=names, exclude_unset=True))


class RequeueOptions(QueueOptions, PriceOptions, PackOptions, ModelOptions, MaskOptions):
    """The options for putting documents in the queue. The model's only price a dry run."""

    def warn_of_pricing(self) -> None:
        if not self.dry_run:
            names = (*ModelOptions.model_fields, "batch", "pack", "pack_by")
            self.warn_if_given(names, "here without --dry-run")


class EnqueueOptions(SyncOptions, RequeueOptions, ReadOptions):
    def warn_of_unused(self) -> None:
        super().warn_of_unused()
        self.warn_of_pricing()


class RunOptions(TableOptions, WorkOptions, SyncOptions, RequeueOptions, ReadOptions):
    def warn_of_unused(self) -> None:
        super().warn_of_unused()
        if self.dry_run:
            self.warn_if_given(TableOptions.model_fields, "in a dry run")
        elif self.output is None:
            self.warn_if_given(["format"], "without -o")


class BlockingRunOptions(SchemaOptions, RunOptions):
    db: str | Path = setting("pipeline.db", "As for `Pipeline`.", repr=False)


class BackfillOptions(SelectionOptions, RequeueOptions):
    @model_validator(mode="after")
    def _check_keep(self) -> Self:
        if self.keep and self.redo:
            raise UsageError("--keep makes no call, and --redo asks again: give one of them.")
        if self.keep and self.only and not self.where:
            raise UsageError(
                "--keep with --only needs --where: those that match are asked, and the rest kept."
            )
        return self

    def warn_of_unused(self) -> None:
        super().warn_of_unused()
        self.warn_of_pricing()
        if self.sample is None:
            self.warn_if_given(["seed"], "without --sample")


class ReplayOptions(WorkOptions, CauseOptions):
    def warn_of_unused(self) -> None:
        if self.model:
            super().warn_of_unused()
        else:
            names = [n for n in WorkOptions.model_fields if n not in MaskOptions.model_fields]
            self.warn_if_given(names, "without --model, as replay only queues")


class ExportOptions(TableOptions):
    after: int = setting(0, "Write only records whose seq is higher than this.", "SEQ")
    removed: bool = action(False, "Write the ids whose records were removed, and no records.")
    where: Mapping[str, Any] | None = setting(
        None,
        "Only records with this value in a field or column. Repeat it for several.",
        WHERE_FLAG,
    )
    limit: int | None = action(None, "Write at most this many records.", ge=0)
    no_text: bool = action(False, "Leave the documents' texts out.")
    examples: int | None = action(
        None, "Write so many varied records that people reviewed, for a job's examples_file.", ge=1
    )

    @model_validator(mode="after")
    def _check_examples(self) -> Self:
        others = [name for name in ("after", "removed", "limit", "no_text") if getattr(self, name)]
        others += ["format"] * (self.format not in (None, "jsonl"))
        if self.examples and others:
            flag = self.flag_name(others[0])
            raise UsageError(
                f"--examples writes texts and records as JSON Lines: leave out {flag}."
            )
        return self

    def warn_of_unused(self) -> None:
        if self.removed:
            self.warn_if_given(["where"], "with --removed, since a removal has no columns left")


class PromptOptions(StrategyOptions, ModelOptions, MaskOptions):
    title = "The document"
    id: str | None = action(None, "Use this stored document in place of a text.", "ID")
    context: Mapping[str, Any] = setting(
        {},
        "A value from the document's row, as context or for a masked column.",
        replace(WHERE_FLAG, metavar="NAME=VALUE"),
    )


class StatusOptions(OutputOptions):
    title = "For a monitor"
    format: Literal["prometheus"] | None = action(
        None, "Write the status as metrics.", "prometheus"
    )
    output: str | Path | None = setting(
        None, "Write the metrics to this file, replacing it atomically.", OUTPUT_FLAG
    )

    @model_validator(mode="after")
    def _check_output(self) -> Self:
        if self.output is not None and self.format is None:
            raise UsageError("-o writes metrics: add --format prometheus.")
        return self


class ReviewOptions(OutputOptions):
    title = "Choosing records"
    sample: int | None = action(
        None, "Choose this many records at random. Default: 50, without --suspect.", ge=0
    )
    suspect: int | None = action(None, "Choose this many of the likeliest to be wrong.", ge=0)
    seed: int = setting(0, "The random seed that picks the sample.")


class GroupOptions(LimitOptions, ModelOptions, SheetOptions, TableOptions):
    title = "Grouping"
    as_: Literal["themes", "names"] | None = setting(
        None,
        "The kind of groups. Default: names for a field called name, else themes.",
        Flag("themes|names", "--as", has_variable=False),
    )
    groups: int | None = action(
        None, "Start with this many themes, and put every value in one.", ge=1
    )
    encoder: InstanceOf[Model] | str | None = action(
        None, "The model that turns values into vectors. Default: local.", "PROVIDER:NAME"
    )
    encoder_url: str | None = action(None, "The encoder's address.", "URL", repr=False)
    reset: bool = action(False, "Group every value again, but keep people's decisions.")
    # PIPELINE_MODEL is for extraction, and must not make grouping cost money unasked.
    model: Models = setting(
        None,
        "A model to name themes and decide doubtful values. Give none to stop using it.",
        replace(MODELS_FLAG, has_variable=False),
    )

    def warn_of_unused(self) -> None:
        super().warn_of_unused()
        if self.output is None:
            self.warn_if_given(["format"], "without -o")


class ResolveOptions(SheetOptions):
    title = "General"
    undo: bool = action(False, "Take back a person's correction or verdict for this document.")


class FrameOptions(Options):
    backend: Literal["pandas", "polars", "pyarrow"] | None = setting(
        None, "By default the input frame's library, or else the first that is installed."
    )


class BlockingFrameOptions(SchemaOptions, FrameOptions):
    db: str | Path = setting("pipeline.db", "As for `Pipeline`.", repr=False)


class RevalidateOptions(Options):
    successes: bool = action(False, "Also judge stored records, and withdraw those that now fail.")


class ForgetOptions(Options):
    title = "Forgetting"
    all_jobs: bool = action(
        False, "Forget in every job. Then give only ids or --where, and no JOB."
    )
    where: Mapping[str, Any] = setting(
        {}, "Forget the documents with this value in a column or a field.", WHERE_FLAG
    )
    missing_ok: bool = action(
        False, "Go ahead even if an id is unknown, or --where matches nothing or may miss some."
    )
    for_good: bool = action(False, "Never let these ids in again, even with --allow-forgotten.")
    dry_run: bool = action(False, "Only say what would be removed.")


class DropOptions(Options):
    title = "Dropping"
    queued: bool = action(False, "Remove only the queued work. Records stay.")
    yes: bool = action(False, "Confirm the removal.")
    dry_run: bool = action(False, "Only say what would be removed.")


class PruneOptions(Options):
    older_than: timedelta | str = setting(
        ..., "Drop the replies that are older than this, such as 30d or 12h.", "AGE"
    )

    @property
    def age(self) -> timedelta:
        if isinstance(self.older_than, timedelta):
            return self.older_than
        if not (match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw]?)", self.older_than)):
            raise UsageError("Write --older-than as a number and s, m, h, d or w, such as 30d.")
        return timedelta(seconds=min(float(match[1]) * _SECONDS_IN[match[2]], 1e10))


class ExperimentOptions(OutputOptions, PackOptions, LimitOptions, ModelOptions, ReadOptions):
    title = "Comparing"
    model: Models = setting(
        None, "The model to use. Repeat it to compare models. Default: local.", MODELS_FLAG
    )
    strategy: Names = setting(
        (),
        "How to send the schema: auto, native, tool, json or prompt. Repeat it to compare.",
        Flag(repeated="words"),
    )
    versus: Any = setting((), "Compare with this other job.", replace(REPEATED_FLAG, metavar="JOB"))
    seed: int = setting(0, "The random seed that picks the sample.")
    min_lower_bound: float | str | Mapping[str, float] | Sequence[float | str] | None = setting(
        None,
        "Exit with 4 if the lower bound is below this share. In eval, FIELD=0.9 gates one field.",
        Flag("[FIELD=]SHARE", repeated="words"),
    )

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if any(self.lower_bounds) and not isinstance(self, EvaluateOptions):
            raise UsageError("A probe scores no field: give --min-lower-bound a bare number.")
        return self

    @property
    def lower_bounds(self) -> dict[str | None, float]:
        """The gates by field. The one on the overall score is under None."""
        given = self.min_lower_bound or ()
        if isinstance(given, Mapping):
            given = [f"{name}={bound}" for name, bound in given.items()]
        bounds: dict[str | None, float] = {}
        for written in [given] if isinstance(given, float | str) else given:
            name, _, share = map(str.strip, str(written).rpartition("="))
            if not re.fullmatch(r"0|0?\.\d+", share):
                raise UsageError(
                    f"--min-lower-bound {written} needs a share that is at least 0 and less "
                    "than 1: write it as 0.8, or as FIELD=0.8."
                )
            bounds[name or None] = max(float(share), bounds.get(name or None, 0))
        return bounds

    @field_validator("model")
    @classmethod
    def _each_once(cls, given: Models) -> Models:
        if given is None or isinstance(given, Model | str):
            return given
        return [model for number, model in enumerate(given) if model not in given[:number]]


class ProbeOptions(ExperimentOptions):
    title = "Sampling"
    trials: int = setting(20, "How many documents to send.", ge=1)
    repeat: int = setting(
        1, "Send each document this many times, to see if the answers agree.", ge=1
    )
    batch: bool = setting(
        False, "Project the cost at batch prices. The sample itself is sent live."
    )


class EvaluateOptions(ExperimentOptions):
    title = "Scoring"
    expected_field: str = setting("expected", "The column of expected records.", "NAME")
    only: Names = setting(
        (),
        "Score only the items of a list whose key has one of these values.",
        replace(REPEATED_FLAG, metavar="LIST.KEY=A,B"),
    )
    limit: int | None = action(None, "Score a sample of this size.", ge=1)
    resolved: bool = action(False, "Score against people's stored records and labels.")

    @property
    def dotted_paths(self) -> list[str]:
        return super().dotted_paths + [self.expected_field] * ("." in self.expected_field)

    def warn_of_unused(self) -> None:
        super().warn_of_unused()
        if self.resolved:
            reading = ReadOptions.model_fields.keys() - MaskOptions.model_fields.keys()
            self.warn_if_given(sorted(reading), "with --resolved")


class TopOptions(PeriodOptions):
    where: Mapping[str, Any] = setting(
        {},
        "Count only where a column or a field has this value. Repeat it for several.",
        WHERE_FLAG,
    )
    limit: int = action(50, "How many groups to show, besides any that are rising.", gt=0, le=5000)


class ReportOptions(PeriodOptions, OutputOptions):
    title = "Output"
    documents: int = setting(
        200, "How many documents to show in full. With 0, nothing is quoted.", ge=0
    )
