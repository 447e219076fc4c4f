"""One document's placeholders.

They are numbered in the order in which their values appear, so any process that has the document
arrives at the same ones. Only a pending batch stores them, since its rows may change meanwhile.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import Self

from ahocorasick_rs import AhoCorasick, MatchKind

from pipeline.contract.schema.walk import Json
from pipeline.extraction.masking.identifiers import Identifier, find_identifiers
from pipeline.extraction.masking.mask import KINDS, Mask
from pipeline.extraction.masking.plain import Plain
from pipeline.extraction.masking.spellings import Spellings
from pipeline.extraction.messages import Message, Reply

_IN_OUR_FORM = r"[\[【［][\w-]{1,41}[_＿]\d{1,6}[\]】］]"
"""Under any name, since a model may shorten or translate ours."""
# Models change the brackets, the case and the underscore. A bare name before a colon is a key.
_PLACEHOLDER = re.compile(
    r"(?:[\[【［<]|\{\{?(?=[A-Z])) ?"
    r"(?P<enclosed>(?:[A-Za-z][A-Za-z_\\]{0,44}+[ #-]{0,2}|[A-Za-z][A-Za-z #-]{0,44}+)[0-9]{0,6}) ?"
    r"(?:[\]】］>]|\}\}?)"
    r"|(?<![A-Za-z0-9_])(?:[A-Za-z][A-Za-z_]{0,41}+(?<=_)[0-9]{1,6}"
    r'|[A-Z][A-Z_]{0,40}+[ -]?[0-9]{1,6})(?![A-Za-z0-9_]|"\s*:)'
    rf"|{_IN_OUR_FORM}"
)
_NUMBERING = "_0123456789"
_SHORTEST_TELLING_PART = 3


class Placeholders:
    def __init__(
        self, mask: Mask, secrets: Mapping[str, str], text: str, context: Iterable[str] = ()
    ) -> None:
        """Find what must be masked in one document.

        `secrets` are the values of the mask's fields, each with its field's name.
        """
        self._mask, self._text = mask, text
        self._secrets = {value: _label(field) for value, field in secrets.items()}
        self._spellings = [(Spellings(value), label) for value, label in self._secrets.items()]
        self._names: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._kinds: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        sources = [text, *context]
        self._literals = {name for source in sources for name in _names_in(source)}
        """What looks like a placeholder in the document itself, and so stands for nothing."""
        self._taken = set(self._literals)
        found = [list(self._detect(source)) for source in sources]
        for source, places in zip(sources, found, strict=True):
            self._replace(source, _merged(places))
        # What gave itself away in one place is hidden in all.
        self._in_text = _merged([*found[0], *self._repeats(text)])

    def for_one_request(self) -> Self:
        """A copy, so that what one conversation adds does not depend on how far others are."""
        own = copy(self)
        for name in ("_names", "_values", "_kinds", "_counts", "_literals", "_taken"):
            setattr(own, name, copy(getattr(self, name)))
        return own

    def saved(self) -> dict[str, Json]:
        """Return all that `restore` needs, for a reply that another process will read."""
        return {"values": self._values, "literals": sorted(self._literals)}

    @classmethod
    def loaded(cls, saved: Mapping[str, Json]) -> Self:
        """Return placeholders that restore a reply just as the saved ones would have."""
        own = cls(Mask(), {}, "")
        own._values, own._literals = saved["values"], set(saved["literals"])
        return own

    def unambiguous(self) -> Self:
        """Return a copy that restores only the placeholders that are the one of their kind.

        Their numbers hold however the document was masked. A reply that uses another is repaired.
        """
        own = self.for_one_request()
        own._values = {
            name: value
            for name, value in self._values.items()
            if self._counts[name.rstrip(_NUMBERING)] == 1
        }
        return own

    def hide_range(self, start: int, end: int) -> str:
        """A part of the text, less an identifier that its edge cuts: the next chunk overlaps it."""
        inside = []
        for found in self._in_text:
            if found.start < start < found.end:
                start = found.end
            elif found.start < end < found.end:
                end = found.start
            elif start <= found.start < end:
                inside.append(Identifier(found.start - start, found.end - start, found.kind))
        return self._replace(self._text[start:end], inside)

    def hide(self, text: str) -> str:
        """Anything else that is sent with the document."""
        self._taken.update(_names_in(text))
        for value, kind in (self._secrets | self._kinds).items():
            for spelled in {_escaped(value), json.dumps(value)[1:-1]} - {value}:
                if spelled in text:
                    text = text.replace(spelled, f"[{self._name(value, kind)}]")
        places = [*self._detect(text), *self._repeats(text), *self._clipped(text)]
        return self._replace(text, _merged(places))

    def hide_in(self, message: Message) -> Message:
        content = message.content
        if message.role == "tool" and not message.is_error:
            content = _PLACEHOLDER.sub(self._keep_apart, content)
        calls = tuple(c._replace(arguments=self.hide(c.arguments)) for c in message.tool_calls)
        return replace(message, content=self.hide(content), tool_calls=calls)

    def restore(self, reply: Reply, *, is_json: bool) -> Reply:
        """The reply with real values, and with a note of the placeholders that stand for none."""
        invented: dict[str, None] = {}
        labels = {name.rstrip(_NUMBERING) for name in self._values}

        def restored(text: str, is_json: bool) -> str:
            def value_of(match: re.Match[str]) -> str:
                if (value := self._values.get(name := _name_in(match))) is not None:
                    return _escaped(value) if is_json else value
                is_ours = match["enclosed"] and name.rstrip(_NUMBERING) in labels
                if (is_ours or re.fullmatch(_IN_OUR_FORM, match[0])) and name not in self._literals:
                    invented[match[0]] = None
                return match[0]

            return _PLACEHOLDER.sub(value_of, text)

        calls = tuple(c._replace(arguments=restored(c.arguments, True)) for c in reply.tool_calls)
        text = restored(reply.text, is_json)
        return replace(reply, text=text, tool_calls=calls, invented=tuple(invented))

    def __bool__(self) -> bool:
        """Whether anything is hidden."""
        return bool(self._values)

    def _keep_apart(self, match: re.Match[str]) -> str:
        """Give a stand-in to text that looks like a placeholder.

        A tool's result may hold the very name that stands for something in the document.
        """
        if (name := _name_in(match)) in self._values:
            return f"[{self._name(match[0], 'literal')}]"
        self._literals.add(name)
        return match[0]

    def _detect(self, text: str) -> Iterator[Identifier]:
        plain = Plain(text)
        found = list(find_identifiers(plain.text, self._mask))
        addresses = [(start, end) for start, end, kind in found if kind == "email"]
        for spellings, label in self._spellings:
            found += (Identifier(*place, label) for place in spellings.find(plain.text, addresses))
        for start, end, kind in found:
            yield Identifier(plain.original(start), plain.original(end), kind)

    def _repeats(self, text: str) -> Iterator[Identifier]:
        if known := [value for value, kind in self._kinds.items() if kind in KINDS]:
            finder = AhoCorasick(known, matchkind=MatchKind.LeftmostLongest)
            readable = text.encode(errors="replace").decode()
            for number, start, end in finder.find_matches_as_indexes(readable):
                yield Identifier(start, end, self._kinds[known[number]])

    def _clipped(self, text: str) -> Iterator[Identifier]:
        """An error that quotes a long value leaves out its middle, and may cut an identifier."""
        for gap in re.finditer("…", text):
            for value, kind in self._kinds.items():
                for length in range(_SHORTEST_TELLING_PART, len(value)):
                    if text.endswith(value[:length], 0, gap.start()):
                        yield Identifier(gap.start() - length, gap.start(), kind)
                    if text.startswith(value[-length:], gap.end()):
                        yield Identifier(gap.end(), gap.end() + length, kind)

    def _replace(self, text: str, places: list[Identifier]) -> str:
        pieces, reached = [], 0
        for start, end, kind in places:
            pieces += [text[reached:start], f"[{self._name(text[start:end], kind)}]"]
            reached = end
        return "".join([*pieces, text[reached:]])

    def _name(self, value: str, kind: str) -> str:
        while value not in self._names:
            self._counts[label := kind.upper()] += 1
            if (name := f"{label}_{self._counts[label]}") not in self._taken:
                self._names[value], self._values[name], self._kinds[value] = name, value, kind
        return self._names[value]


def _merged(places: Iterable[Identifier]) -> list[Identifier]:
    """Sort places and merge those that overlap, so that no part of either stays visible."""
    merged: list[Identifier] = []
    for place in sorted(places, key=lambda place: (place.start, -place.end)):
        if merged and place.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, place.end))
        else:
            merged.append(place)
    return merged


def _names_in(text: str) -> Iterator[str]:
    return map(_name_in, _PLACEHOLDER.finditer(text))


def _name_in(match: re.Match[str]) -> str:
    """Spell a placeholder as it was sent: `EMAIL_1` for `[email 1]`."""
    return "_".join(re.findall("[A-Z]+|[0-9]+", match[0].upper()))


def _label(field: str) -> str:
    """Make a field's label. Its capitals set it apart from the kinds of identifiers."""
    return "_".join(re.findall("[A-Z]+", field.upper()))[:40].rstrip("_") or "VALUE"


def _escaped(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]
