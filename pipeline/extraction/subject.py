"""A document as it is shown to a model. Every request passes through here on its way out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pipeline.contract.schema.walk import Json
from pipeline.extraction.masking.columns import masked_values
from pipeline.extraction.masking.mask import Mask
from pipeline.extraction.plan import Part
from pipeline.extraction.prompts import document_message
from pipeline.extraction.steps import CallModel

if TYPE_CHECKING:
    from pipeline.extraction.masking.placeholders import Placeholders


class Shown(NamedTuple):
    """A text and its context as the model sees them, and the way back to their values."""

    text: str
    context: Mapping[str, str] | None = None
    placeholders: "Placeholders | None" = None


@dataclass
class Subject:
    """A document with its context and mask, which are applied only to what is sent.

    All else works on real values: what is stored, what is judged, and what tools are given.
    """

    text: str
    context: Mapping[str, str] | None
    mask: Mask
    rows: Iterable[Mapping[str, Json]] = ()
    """Where the values of the mask's fields are: a row for each document that has this text."""
    as_packed: Shown | None = None
    """How a pending batch's pack showed the text, whatever has become of the rows since."""

    @cached_property
    def placeholders(self) -> "Placeholders":
        from pipeline.extraction.masking.placeholders import Placeholders  # It loads phone data.

        secrets = {
            text: field
            for row in self.rows
            for field, texts in masked_values(row, self.mask).items()
            for text in texts
        }
        return Placeholders(self.mask, secrets, self.text, (self.context or {}).values())

    def shown(self, part: Part | None = None) -> Shown:
        """Mask the text and context for one request, about a part or about the whole."""
        text = part.text if part else self.text
        if not self.mask:
            return Shown(text, self.context)
        hidden = self.placeholders.for_one_request()
        start, end, is_merge = (part and part.extent) or (0, len(text), 0)
        if is_merge:
            text = hidden.hide(text)
        else:
            header = text[: len(text) - (end - start)]  # A chunk of a table repeats it.
            text = (header and hidden.hide(header)) + hidden.hide_range(start, end)
        context = {name: hidden.hide(value) for name, value in (self.context or {}).items()}
        return Shown(text, context, hidden)

    def outgoing(self, step: CallModel, part: Part, at: int = 0) -> CallModel:
        """The step with context beside the part's text, which is message `at`, and all masked.

        `attempt_from` restores the reply with the step's placeholders.
        """
        if not (self.context or self.mask.kinds or self.mask.fields):
            return step
        text, context, hidden = self.shown(part)
        document = document_message(text, context, is_masked=bool(hidden))
        messages = [
            document if number == at else message if hidden is None else hidden.hide_in(message)
            for number, message in enumerate(step.request.messages)
        ]
        return replace(step, request=replace(step.request, messages=messages), placeholders=hidden)
