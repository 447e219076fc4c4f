"""The arguments of a job, as its author writes them."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from pipeline.errors import ExtractionError
from pipeline.extraction.job.tool_specs import SideEffect
from pipeline.extraction.model import Model

Check: TypeAlias = Callable[[Any, str], str | bool | None]
"""Given the record and the text, says what is wrong, or returns None."""

OnInvalid: TypeAlias = (
    bool | str | type[Exception] | Sequence[type[Exception]] | Callable[[ExtractionError], str]
)


@dataclass(frozen=True, eq=False)
class Definition:
    name: str
    schema: Any = None
    """A Pydantic model, dataclass, TypedDict or JSON Schema; a union or list of them; or None."""
    _: KW_ONLY
    instructions: str = ""
    examples: Sequence[tuple[str, Any]] = ()
    """Pairs of a text and its record."""
    checks: Sequence[Check] = ()
    """What one of these finds is an error, and leads to a repair."""
    warnings: Sequence[Check] = ()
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
    merge: Callable[[list[Any]], Any] | None = None
    """Makes one record of the chunks' records, in place of a call to the model."""
    max_tool_steps: int = 8
    max_tool_seconds: float = 300
    acknowledgement: str = "Recorded."
    """Closes a transcript whose answer came as a tool call."""
    models: Sequence[Model | str] = ()
    """Used when the caller names none."""
