"""A request, laid out for reading."""

import json
from collections.abc import Iterator
from textwrap import indent

from pipeline.contract.schema.walk import Json
from pipeline.display import counted, dollars
from pipeline.measure.preview import Preview

_PROSE = ("content", "text", "system", "instructions")


def describe_preview(preview: Preview) -> str:
    count, blocks = len(preview.requests), []
    for number, body in enumerate(preview.requests, 1):
        heading = [f"Request {number} of {count}"] if count > 1 else []
        blocks.append("\n".join([*heading, *_lines(body)]))
    cost = dollars(preview.cost)
    if preview.cost:
        cost += f", or {dollars(preview.cost_of_1000)} for 1,000 such documents"
    blocks.append(
        f"{counted(count, 'call')} to {preview.model}, strategy {preview.strategy}: about "
        f"{preview.input_tokens:,} tokens in and {preview.output_tokens:,} out; {cost}. "
        "Nothing was sent."
    )
    return "\n\n".join(blocks)


def _lines(body: dict[str, Json]) -> Iterator[str]:
    """Lay out a request's body for people.

    Texts stand as the model reads them, and all else as one line of JSON.
    """
    for key, value in body.items():
        if key in _PROSE and isinstance(value, str):
            yield f"{key}:\n{indent(value, '  ')}"
        elif not _has_prose(value):
            yield f"{key}: {json.dumps(value, ensure_ascii=False)}"
        else:
            yield f"{key}:"
            for item in value if isinstance(value, list) else [value]:
                yield "- " + indent("\n".join(_lines(item)), "  ").lstrip()


def _has_prose(value: Json) -> bool:
    if isinstance(value, list):
        return all(isinstance(item, dict) for item in value) and any(map(_has_prose, value))
    return isinstance(value, dict) and any(
        (key in _PROSE and isinstance(child, str)) or _has_prose(child)
        for key, child in value.items()
    )
