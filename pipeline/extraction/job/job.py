"""A job as its author writes it, and as it is checked and made ready for use."""

import copy
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import chain, count
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, Protocol, TypeAlias, _SpecialForm

from pydantic import AfterValidator, BaseModel, Field, InstanceOf, ValidationError
from pydantic_core import PydanticSerializationError
from typing_extensions import TypeVar

from pipeline.contract.contract import Contract, TextContract
from pipeline.contract.forms import contract_for
from pipeline.contract.markers import FieldPath, Marks
from pipeline.contract.schema.walk import Json, Schema, items_of, properties_of, types_of
from pipeline.errors import ContractError, ExtractionError, UsageError
from pipeline.extraction.grounding.spans import ground
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.job.example_files import FiledExample, beside_job_file, read_examples
from pipeline.extraction.job.tool_specs import SideEffect, Tool, tool_name
from pipeline.extraction.masking.mask import Mask
from pipeline.extraction.model import Model

SMALLEST_CHUNK = 100
_LISTS_OF_NAMES = ("context_field", "column", "mask", "mask_field", "phone_regions")

Record = TypeVar("Record", covariant=True, default=Any)
"""The type of a job's records: its schema if that is a class, and otherwise `Any`."""

Check: TypeAlias = Callable[[Record, str], str | bool | None]
"""Given the record and the text, says what is wrong, or returns None."""

OnInvalid: TypeAlias = (
    bool | str | type[Exception] | Sequence[type[Exception]] | Callable[[ExtractionError], str]
)


class _Union(Protocol[Record]):
    """`A | B`. Without this, a type checker would take every record to be an `A`."""

    @property
    def __args__(self) -> tuple[Record, ...]: ...


_Untyped: TypeAlias = Mapping[str, Any] | Sequence[Any] | _SpecialForm | None
"""The schemas that tell a type checker nothing about the record."""


@dataclass(frozen=True, eq=False)
class Job(Generic[Record]):
    """What to extract. All of it is checked on creation, the examples included."""

    name: str
    schema: type[Record] | _Union[Record] | _Untyped = None
    """A Pydantic model, dataclass, TypedDict or JSON Schema; a union or list of them; or None."""
    _: KW_ONLY
    instructions: str = ""
    examples: Sequence[tuple[str, Any]] = ()
    """Pairs of a text and its record."""
    examples_file: str | Path | None = None
    """JSON Lines with more of them, as `export --examples` writes; relative to the job's file."""
    notes: str = ""
    """Sent after the instructions. They are no part of the version, so a change redoes nothing."""
    local_examples: Sequence[tuple[str, dict[str, Json]]] = ()
    """More pairs, which only the embedded model learns from. No part of the version either."""
    checks: Sequence[Check[Record]] = ()
    """What one of these finds is an error, and leads to a repair."""
    warnings: Sequence[Check[Record]] = ()
    """What one of these finds is stored with the record."""
    tools: Sequence[Callable[..., Any] | SideEffect] = ()
    on_invalid: OnInvalid = True
    """Whether to repair, which errors, or with what message."""
    mend: bool = True
    grounded: Sequence[str] = ()
    """Paths such as `entities.name`, for schemas that cannot carry `Grounded()`."""
    on_ungrounded: Literal["repair", "drop", "warn"] = "repair"
    chunk_size: int = 12_000
    """The most characters to send in one call."""
    merge: Callable[[list[Record]], Any] | None = None
    """Makes one record of the chunks' records, in place of a call to the model."""
    max_tool_steps: int = 8
    max_tool_seconds: float = 300
    acknowledgement: str = "Recorded."
    """Closes a transcript whose answer came as a tool call."""
    models: Sequence[Model | str] = ()
    """Used when the caller names none."""
    context_field: str | Sequence[str] = ()
    """Columns of the row that the model sees beside the text, and consumers in the views."""
    column: str | Sequence[str] = ()
    """Columns of the row that only consumers see."""
    date_field: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    mask: str | Sequence[str] = ()
    """What the provider must not see, of `email`, `phone`, `card`, `national_id` and `iban`."""
    mask_field: str | Sequence[str] = ()
    """Columns whose values are masked wherever the text has them."""
    phone_regions: str | Sequence[str] = ()
    _filed_examples: Sequence[FiledExample] = field(default=(), init=False, repr=False)
    _compiled: "CompiledJob" = field(init=False, repr=False)

    def __post_init__(self) -> None:
        for name in _LISTS_OF_NAMES:
            if isinstance(given := getattr(self, name), str):
                object.__setattr__(self, name, (given,))
        _check_settings(self)
        if self.examples_file is not None:
            object.__setattr__(self, "examples_file", path := beside_job_file(self.examples_file))
            object.__setattr__(self, "_filed_examples", read_examples(path, self.name))
        object.__setattr__(self, "_compiled", CompiledJob(self))
        self._compiled.check_examples()

    @property
    def version(self) -> str:
        """A hash of the schema, instructions, examples and tools."""
        return self._compiled.version


def compiled_job(job: Job) -> "CompiledJob":
    if not isinstance(job, Job):
        raise UsageError(f"Expected a Job, not {job!r}: make one with Job(…) or load_job(…).")
    return job._compiled


class CompiledJob:
    """A job with all that follows from it: its contract, tools, examples as JSON, and version.

    `judge`, `next_step` and `plan` take this. `definition` is the `Job` that it was made from.
    """

    def __init__(self, definition: Job) -> None:
        self.definition = definition
        self.name = definition.name
        self.contract = contract_for(definition.schema, definition.name)
        self.is_part = False
        """It reads one chunk, whose record will be merged with others."""
        self.is_text = isinstance(self.contract, TextContract)
        self.models = [Model(m) if isinstance(m, str) else m for m in definition.models]
        self.mask = Mask.of(definition.mask, definition.mask_field, definition.phone_regions)
        self.examples = [self._example(example) for example in definition.examples]
        self.examples += map(self._filed_example, definition._filed_examples)
        self._grounded = [_field_path(path, self.contract.schema) for path in definition.grounded]
        self._require_something_to_count()
        kinds = self.contract.kinds
        self.has_checks = bool(
            definition.checks
            or definition.warnings
            or self._grounded
            or any(kind.marks({}).grounded or kind.is_stored_otherwise for kind in kinds)
        )
        """Whether anything is left to do to a record that meets the schema."""

        tools = [Tool(tool) for tool in definition.tools]
        self.tools = {tool.spec.name: tool for tool in tools}
        if len(self.tools) < len(tools):
            raise UsageError(f"Two tools of the job {self.name} have one name: rename one.")
        self.answer_tools: dict[str, Contract] = {}
        for kind in self.contract.kinds:
            self.answer_tools[self._free_tool_name(kind.title)] = kind

        self.version = self.hash_with(self.contract.normal_form, self.examples)

    def hash_with(self, normal_form: Json, examples: Sequence[tuple[str, Json]]) -> str:
        """The version that the job would have with this schema and these examples."""
        return value_hash(
            {
                "schema": normal_form,
                "instructions": self.definition.instructions.strip(),
                "examples": [[text, _without_nulls(record)] for text, record in examples],
                "tools": [self.tools[name].normal_form for name in sorted(self.tools)],
            }
        )[:16]

    def check_examples(self) -> None:
        job = self.definition
        places = [f"example {n} of the job {self.name}" for n in range(1, len(job.examples) + 1)]
        places += (f"{job.examples_file} line {each.line}" for each in job._filed_examples)
        for at, (text, written) in enumerate(self.examples):
            is_filed = at >= len(job.examples)
            # A job that only warns of invented values has stored some, and people confirmed them.
            only_warns = is_filed and job.on_ungrounded == "warn"
            try:
                record = self.contract.complete(written, text)
                ground(record, text, self.marks(record), "warn" if only_warns else "repair")
                if is_filed and self.contract.complete(record, text) != record:
                    raise UsageError(
                        f"The validators of {self.name} change a stored record again, so "
                        f"{places[at]} would teach wrong values: move it to the job's examples, "
                        "and write there what the model should say."
                    )
            except ContractError as error:
                problems = "; ".join(map(str, error.issues))
                raise UsageError(f"Correct {places[at]}: {problems}.") from None

    def variant(self, **changes: Any) -> "CompiledJob":
        """Copy this job with other settings. Its examples are not checked again."""
        job = copy.copy(self.definition)
        vars(job).update(changes)
        if "examples" in changes:
            vars(job)["_filed_examples"] = ()
        vars(job)["_compiled"] = CompiledJob(job)
        return job._compiled

    def marks(self, record: Json) -> Marks:
        marks = self.contract.marks(record)
        if not self._grounded:
            return marks
        return replace(marks, grounded=list(dict.fromkeys(marks.grounded + self._grounded)))

    def _free_tool_name(self, title: str) -> str:
        name, taken = tool_name(title), self.tools.keys() | self.answer_tools.keys()
        numbered = (f"{name[:60]}_{number}" for number in count(2))
        return next(free for free in chain([name], numbered) if free not in taken)

    def _require_something_to_count(self) -> None:
        for kind in self.contract.kinds:
            marks = kind.marks({})
            quoted = marks.grounded + self._grounded
            for *holder, counter in marks.mentions:
                if not any(list(path[: len(holder)]) == holder for path in quoted):
                    raise UsageError(
                        f"The field {counter} of the job {self.name} counts mentions: "
                        "mark a field beside it as grounded."
                    )

    def _example(self, example: Any) -> tuple[str, Json]:
        try:
            text, record = example
            if isinstance(text, str):
                return text, self.contract.dump(record)
        except (TypeError, ValueError, PydanticSerializationError):
            pass
        raise UsageError(f"Write each example of the job {self.name} as a pair (text, record).")

    def _filed_example(self, example: FiledExample) -> tuple[str, Json]:
        """A file has records as they are stored, where a field may have another name."""
        if self.contract.is_stored_otherwise:
            with suppress(ContractError):  # `check_examples` will say what is wrong.
                return example.text, self.contract.dump(self.contract.load(example.record))
        return example.text, example.record


def _field_path(written: str, schema: Schema) -> FieldPath:
    """Reads `entities.name`, and `entities[].name` or `/entities/*/name` alike."""
    names = re.split(r"[./]", re.sub(r"\[\*?\]", "", written))
    if written in properties_of(schema, schema):
        names = [written]
    path = tuple(name for name in names if name not in ("", "*"))
    node = _inside_lists(schema, schema)
    for name in path:
        fields = properties_of(node, schema)
        if name not in fields:
            raise UsageError(
                f"The grounded path {written} is not in the schema: "
                f"in place of {name}, name one of {', '.join(fields) or 'its fields'}."
            )
        node = _inside_lists(fields[name], schema)
    if "string" not in (types_of(node, schema) or {"string"}):
        raise UsageError(f"The grounded path {written} must lead to text or a list of text.")
    return path


def _inside_lists(node: Schema, root: Schema) -> Schema:
    seen = []
    while (items := items_of(node, root)) is not None and items not in seen:
        seen.append(node := items)
    return node


def _without_nulls(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _function_of(arguments: int, *, may_be_class: bool = True) -> AfterValidator:
    """Require a function, not an async one, that can be given so many arguments."""

    def check(function: Callable[..., Any]) -> None:
        if inspect.iscoroutinefunction(function) or (
            inspect.isclass(function) and not may_be_class
        ):
            raise ValueError
        try:
            signature = inspect.signature(function)
        except ValueError:  # Some built-in functions do not tell.
            return
        try:
            signature.bind(*range(arguments))
        except TypeError:
            raise ValueError from None

    return AfterValidator(check)


_Checks: TypeAlias = Annotated[
    Sequence[Annotated[Callable[..., Any], _function_of(2)]],
    Field(description="a list of plain functions of (record, text)"),
]
_Names: TypeAlias = Annotated[Sequence[str], Field(description="a name or a list of names")]
_List: TypeAlias = Annotated[Sequence[Any], Field(description="a list")]
_Limit: TypeAlias = Annotated[float, Field(gt=0, description="above 0")]


class _Settings(BaseModel, strict=True, defer_build=True):
    """The settings of a `Job` that can be wrong. Each description says what one must be."""

    instructions: str = Field(description="text")
    examples: _List
    examples_file: Annotated[str, Field(min_length=1)] | Path | None = Field(description="a path")
    notes: str = Field(description="text")
    local_examples: Sequence[tuple[str, dict[str, Any]]] = Field(
        description="a list of pairs (text, dict)"
    )
    tools: _List
    checks: _Checks
    warnings: _Checks
    on_invalid: (
        bool
        | Annotated[str, Field(pattern=r"\S")]
        | type[Exception]
        | Sequence[type[Exception]]
        | Annotated[Callable[..., Any], _function_of(1, may_be_class=False)]
    ) = Field(description="True, False, a message, exception types or a function of the error")
    grounded: Sequence[str] = Field(description="a list of paths")
    on_ungrounded: Literal["repair", "drop", "warn"] = Field(description="repair, drop or warn")
    chunk_size: int = Field(
        ge=SMALLEST_CHUNK, description=f"a whole number, at least {SMALLEST_CHUNK}"
    )
    merge: Annotated[Callable[..., Any], _function_of(1)] | None = Field(
        description="a plain function of a list of records"
    )
    max_tool_steps: _Limit
    max_tool_seconds: _Limit
    models: Sequence[str | InstanceOf[Model]] = Field(description="a list of names or Models")
    context_field: _Names
    column: _Names
    date_field: str | None = Field(description="one name")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(description="dmy, mdy or ymd")
    mask: _Names
    mask_field: _Names
    phone_regions: _Names


def _check_settings(job: Job) -> None:
    """Find mistakes in a job's settings before any call is paid for."""
    if not isinstance(job.name, str) or not re.fullmatch(r"\w[\w. -]{0,99}", job.name):
        raise UsageError(
            f"{job.name!r} cannot be a job's name: use up to 100 letters, digits, _ and -."
        )
    try:
        _Settings.model_validate(vars(job))
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        wanted = _Settings.model_fields[name].description
        raise UsageError(f"In the job {job.name}, {name} must be {wanted}.") from None
