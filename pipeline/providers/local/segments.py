"""Cutting a text into sentences and clauses, each of which is a substring of it."""

import re
from typing import NamedTuple

_HAN = re.compile("[\u3400-\u9fff]")
_WORD = re.compile(r"[^\W\u3400-\u9fff]+")
# A full stop ends nothing after an initial or a common abbreviation, or before a small letter.
_SENTENCE_END = re.compile(
    r"(?<=[。！？～])(?![。！？～”」])|(?<=[。！？][”」])|\s*\n\s*|(?<=[!?])\s+"
    r"|(?<=\.)(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St)\.)(?<!\bMrs\.)\s+(?![a-z])"
)
_CLAUSE_END = re.compile(
    r"[，；;]|,(?!\d)|\s[-–—]\s|(?<=[\u3400-\u9fff])[\s!?]+(?=[\u3400-\u9fff])"
    r"|\s(?:but|although|though)\s|\sand\s(?=(?:I|it|we|they|you|the|my|now|nobody)\s\S+\s\S)"
)
_CONJUNCTION = re.compile(r"^(?:(?:and|but|so|although|though)\s+|但是|可是|不过|而且|就是)", re.I)
_PUNCTUATION = " \t.!?~。！？～…"
_LONGEST_SENTENCE = 400


class Tagged(NamedTuple):
    """A word or a name of a text, and what a tagger takes it for."""

    text: str
    kind: str


def is_chinese(text: str) -> bool:
    return len(_HAN.findall(text)) > len(_WORD.findall(text))


def sentences(text: str) -> list[str]:
    """Split a text into sentences. One that runs on is divided, since models read only so far."""
    runs = re.compile(rf"\S.{{0,{_LONGEST_SENTENCE}}}(?:$|(?=\s)|[，；])|\S{{{_LONGEST_SENTENCE}}}")
    found = (run.strip() for part in _SENTENCE_END.split(text) for run in runs.findall(part))
    return [sentence for sentence in found if re.search(r"\w", sentence)]


def clauses(text: str) -> list[str]:
    """Split a text into clauses, without their conjunctions and punctuation."""
    parts = (part for sentence in sentences(text) for part in _CLAUSE_END.split(sentence))
    bare = (_CONJUNCTION.sub("", part.strip(_PUNCTUATION)) for part in parts)
    return [clause for clause in bare if re.search(r"\w", clause)]


def words(text: str) -> list[str]:
    """The words of spaced scripts, then single Chinese characters and pairs of them."""
    pairs = re.findall("(?=([\u3400-\u9fff]{2}))", text)
    return [*_WORD.findall(text.lower()), *_HAN.findall(text), *pairs]
