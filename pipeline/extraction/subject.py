"""A document as it is shown to a model. Every request passes through here on its way out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from pipeline.contract.schema.walk import Json, value_at
from pipeline.display import as_text
from pipeline.extraction.masking.mask import Mask
from pipeline.extraction.plan import Part
from pipeline.extraction.prompts import document_message
from pipeline.extraction.steps import CallModel

if TYPE_CHECKING:
    from pipeline.extraction.masking.placeholders import Placeholders


@dataclass
class Subject:
    """All else works on real values: what is stored, what is judged, and what tools are given."""

    text: str
    context: Mapping[str, str] | None
    mask: Mask
    rows: Iterable[Mapping[str, Json]] = ()
    """Where the values of the mask's fields are: a row for each document that has this text."""

    @cached_property
    def placeholders(self) -> "Placeholders":
        from pipeline.extraction.masking.placeholders import Placeholders  # It loads phone data.

        secrets = {
            text: field
            for row in self.rows
            for field in self.mask.fields
            for text in _texts_in(row[field] if field in row else value_at(row, field.split(".")))
        }
        return Placeholders(self.mask, secrets, self.text, (self.context or {}).values())

    def outgoing(self, step: CallModel, part: Part, at: int = 0) -> CallModel:
        """The step with context beside the part's text, which is message `at`, and all masked.

        `attempt_from` restores the reply with the step's placeholders.
        """
        if not (self.context or self.mask):
            return step
        text, context, messages = part.text, self.context or {}, list(step.request.messages)
        hidden = self.placeholders.for_one_request() if self.mask else None
        if hidden is not None:
            start, end, is_merge = part.extent or (0, len(text), 0)
            text = hidden.hide(text) if is_merge else hidden.hide_range(start, end)
            context = {name: hidden.hide(value) for name, value in context.items()}
        document = document_message(text, context, is_masked=bool(hidden))
        messages = [
            document if number == at else message if hidden is None else hidden.hide_in(message)
            for number, message in enumerate(messages)
        ]
        return replace(step, request=replace(step.request, messages=messages), placeholders=hidden)


def _texts_in(value: Json) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _texts_in(item)]
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    return [] if value is None else [as_text(value).strip()]
