"""A document's mentions and attempts, as both `show` and the report present them."""

from collections.abc import Sequence
from typing import NamedTuple

from pipeline.contract.schema.walk import Json
from pipeline.display import dollars
from pipeline.extraction.grounding.spans import Span


class Piece(NamedTuple):
    """A stretch of text, and the path of the field that it mentions, if any."""

    text: str
    path: str | None = None


def highlighted(text: str, spans: Sequence[Span]) -> list[Piece]:
    """Cut a text into pieces at its mentions. Of those that overlap, the first and longest wins."""
    pieces, done = [], 0
    for span in sorted(spans, key=lambda span: (span["start"], -span["end"])):
        start, end = span["start"], span["end"]
        if done <= start and end <= len(text):
            pieces += [Piece(text[done:start]), Piece(text[start:end], span["path"])]
            done = end
    return [piece for piece in (*pieces, Piece(text[done:])) if piece.text]


def attempt_facts(attempt: dict[str, Json]) -> str:
    subject = "merge of" if attempt["merge_stage"] else "chunk"
    facts = [
        attempt["tool"] or attempt["model"],
        attempt["strategy"],
        attempt["pack_size"] and f"one of {attempt['pack_size']} in call {attempt['call_id']}",
        attempt["chunk_end"] and f"{subject} {attempt['chunk_start']}-{attempt['chunk_end']}",
        attempt["input_tokens"] and f"{attempt['input_tokens']}+{attempt['output_tokens']} tokens",
        attempt["cost"] and dollars(attempt["cost"]),
        attempt["latency_ms"] and f"{attempt['latency_ms']} ms",
        attempt["mends"] and "mended: " + " ".join(attempt["mends"]),
        attempt["reason"] == "refill" and attempt["parent_id"] and f"from #{attempt['parent_id']}",
        attempt["reason"] == "refill" and "with no call",
        attempt["late"] and "after its lease was lost",
    ]
    return ", ".join(filter(None, facts))
