"""One pass over a reply that finds every outermost value, whole or broken, outside reasoning."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from pipeline.contract.parsing.lenient import closing_offset, read_value, read_whole
from pipeline.contract.parsing.syntax import INVISIBLE, NUMBER, JsonSyntaxError
from pipeline.contract.schema.walk import Json
from pipeline.errors import ParseError

_MAX_LANDMARKS = 2000
_CONTEXT_LENGTH = 80

_GAP = rf"[\s{INVISIBLE}]*+"
_CONTENT = r"""["'“‘\\#]|/[/*]|\.\.\.|…|\Z"""
_OBJECT = rf"[{{｛]{_GAP}(?:{_CONTENT}|[}}｝]|[\w$ -]{{1,64}}+(?:[:：]|\Z))"
_INTERVAL = r"[-0-9., ]{1,40}+\)"
_LIST = rf"[\[［](?!{_INTERVAL}){_GAP}(?:{_CONTENT}|[-0-9{{\[\]｛［］]|true|false|null|\w++,)"
_SCALAR = rf'"(?:[^"\\\n]++|\\.)*+"|{NUMBER}|true|false|null'

_TAGS = r"think|thinking|thought|thoughts|reasoning|reflection|scratchpad|analysis|\w{1,12}:think"
_MARKERS = {
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel>thought": "<channel|>",
}
_HARMONY_OPENING = "<|channel|>analysis"

# A tag in backticks is being talked about.
OPENING = "(?<!`)(?i:{})".format(
    "|".join(
        [rf"<(?:{_TAGS})(?: [^<>\n]{{0,80}})?>", *map(re.escape, [*_MARKERS, _HARMONY_OPENING])]
    )
)
# Servers that drop special tokens leave only the words between them.
_HARMONY_FINAL = r"<\|channel\|>final|assistantfinal"
CLOSING = "(?i:{})(?!`[^`])".format(
    "|".join([rf"</(?:{_TAGS})>", _HARMONY_FINAL, *map(re.escape, _MARKERS.values())])
)
_LANDMARK = re.compile(
    # The lookahead spares most characters of prose a try at each alternative.
    r"""(?=[<◁{\[｛［"'`a])(?:"""
    rf"(?P<opening>{OPENING})|(?P<closing>{CLOSING})"
    r"""|(?P<quoted_bracket>"[{\[]"(?=[\s.,])|'[{\[]'(?=[\s.,])|`[{\[]`)"""
    rf"|```(?i:json)?\s++(?P<scalar>{_SCALAR})(?=\s*+```)"
    rf"|(?P<bracket>{_OBJECT}|{_LIST}))"
)
_LONE_SCALAR = re.compile(rf"{_GAP}({_SCALAR}){_GAP}\Z")
_BOUNDARY = re.compile(rf"```|{CLOSING}")
_BOUNDARY_LINE = re.compile(rf"\n(?:{_BOUNDARY.pattern})")

# Signs that a value which looks whole is a piece of one whose quotes or brackets went wrong.
_MORE_MEMBERS = re.compile(r'\s*+,\s*+"[^"\n]*+"\s*+:|[^\n{\[]*?"[ \t]*+[}\]]')
_KEY_BEFORE = re.compile(r'"\s*:\s*\Z')
_CLOSER_AFTER = re.compile(r"\s*+[,}\]]")

_FENCE_BEFORE = re.compile(r"(?:```|~~~)[\w+-]*\s*\Z")
_FENCE = re.compile(r"(?:```|~~~)[\w+-]*")
_LINE_START = re.compile(rf"(?:\A|[\n>▷])[ \t{INVISIBLE}]*\Z")
_LINE_END = re.compile(rf"[ \t\r{INVISIBLE}]*+(?:\Z|[\n<])")

_KEY = re.compile(r"""(?<![\w$-])([\w$-]++)\\*+["'”’]?\s*+[:：]|"([^"\n]{1,80}+)"\s*+[:：]""")
_QUOTED_START = re.compile(r"""[{\[｛［\s\\]++["'“‘]""")
_SKETCH = re.compile(
    r"""[{\[\s]++(?:["']?\w++["']?\s*+:[\s\[]*+)?"""
    r"""(?:"?(?:\.\.\.|…|<\w)|(?:string|str|number|int|integer|boolean|bool)\b|"\w++"\s*+\|)"""
)


@dataclass(frozen=True)
class Stretch:
    """A stretch of the reply that is, or sets out to be, one JSON value."""

    reply: str = field(repr=False)
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.reply[self.start : self.end]

    @property
    def preceding(self) -> str:
        return self.reply[max(0, self.start - _CONTEXT_LENGTH) : self.start]

    @property
    def is_fenced(self) -> bool:
        return bool(_FENCE_BEFORE.search(self.preceding))

    @property
    def is_set_apart(self) -> bool:
        """Whether it has a fence, a pair of tags or whole lines to itself."""
        has_own_line = _LINE_START.search(self.preceding) and _LINE_END.match(self.reply, self.end)
        return bool(has_own_line) or self.is_fenced


@dataclass(frozen=True)
class Broken(Stretch):
    fault: JsonSyntaxError

    @property
    def ends_the_reply(self) -> bool:
        return self.fault.code == "cut_off" and not self.reply[self.end :].strip("` \t\r\n")

    @property
    def is_sketch(self) -> bool:
        """Whether it shows the form of an answer, as `{"name": ...}` does, and gives none."""
        return self.fault.code == "malformed_json" and bool(_SKETCH.match(self.text))

    @property
    def starts_like_json(self) -> bool:
        """False for the likes of `[1-3]` and `{user: name}`, which prose is full of."""
        return bool(_QUOTED_START.match(self.text))

    @property
    def was_meant_as_json(self) -> bool:
        """The laxer test, for choosing a message when the reply has nothing better."""
        return self.starts_like_json or self.is_set_apart or bool(_KEY.search(self.text))

    def has_key_among(self, names: Collection[str]) -> bool:
        return any((bare or quoted) in names for bare, quoted in _KEY.findall(self.text))

    def to_error(self) -> ParseError:
        return self.fault.to_error(self.reply)


@dataclass(frozen=True)
class Found(Stretch):
    value: Json
    mends: dict[str, int] = field(default_factory=dict)

    @property
    def is_incidental(self) -> bool:
        """Whether it is a `{}`, `[]` or `[1]` in the middle of a sentence."""
        if not isinstance(self.value, dict | list):
            return False
        return all(isinstance(item, int | float) for item in self.value) and not self.is_set_apart

    def as_broken(self) -> Broken:
        """What a value that needed mending is to a reader that does not mend."""
        mend, position = next(iter(self.mends.items()))
        fault = JsonSyntaxError(f"strict JSON is needed ({mend.replace('_', ' ')})", position)
        return Broken(self.reply, self.start, self.end, fault)


@dataclass
class Survey:
    """All that a reply holds outside its reasoning."""

    reply: str
    found: list[Found] = field(default_factory=list)
    broken: list[Broken] = field(default_factory=list)
    reasoning: list[tuple[int, int]] = field(default_factory=list)

    def without_mending(self) -> "Survey":
        sloppy = [found.as_broken() for found in self.found if found.mends]
        sound = [found for found in self.found if not found.mends]
        return Survey(self.reply, sound, self.broken + sloppy, self.reasoning)

    def surroundings(self, found: Found) -> list[str]:
        """The names of what had to be left aside to get at a value."""
        pieces, position = [], 0
        for start, end in sorted([*self.reasoning, (found.start, found.end)]):
            pieces.append(self.reply[position:start])
            position = end
        rest = " ".join([*pieces, self.reply[position:]])
        rest = (_FENCE.sub("", rest) if found.is_fenced else rest).strip(" \t\r\n")
        names = ["reasoning"] if self.reasoning else []
        if found.is_fenced:
            names.append("fence")
        if rest:
            is_blank = all(mark.isspace() or mark in INVISIBLE for mark in rest)
            names.append("invisible_characters" if is_blank else "prose")
        return names


def survey(reply: str) -> Survey:
    """Find the JSON values in a reply.

    Raises ParseError where the reply ends inside its reasoning or is all brackets.
    """
    result = Survey(reply)
    position = _take_lone_scalar(result, 0)
    for _ in range(_MAX_LANDMARKS):
        if not (landmark := _LANDMARK.search(reply, position)):
            return result
        if landmark["opening"] or landmark["closing"]:
            position = _take_lone_scalar(result, _skip_reasoning(result, landmark))
        elif landmark["quoted_bracket"]:
            position = landmark.end()
        else:
            span = _read_span(reply, landmark.start("scalar" if landmark["scalar"] else "bracket"))
            if isinstance(span, Found):
                result.found.append(span)
            else:
                result.broken.append(span)
            position = span.end
    raise ParseError("malformed_json", "The reply has too many pieces of JSON; give one value.")


def _take_lone_scalar(result: Survey, position: int) -> int:
    """Take a number or a string as the answer, if it is all that is left."""
    if (match := _LONE_SCALAR.match(result.reply, position)) and (parsed := read_whole(match[1])):
        result.found.append(Found(result.reply, *match.span(1), parsed.value, parsed.mends))
        return match.end()
    return position


def _skip_reasoning(result: Survey, landmark: re.Match[str]) -> int:
    if landmark["closing"]:
        # Many chat templates put the opening tag in the prompt, so all before this was reasoning.
        result.found.clear()
        result.broken.clear()
        result.reasoning = [(0, landmark.end())]
        return landmark.end()
    end = block_end(result.reply, landmark)
    if end is None:
        raise ParseError("cut_off", f"The reply stops inside its {landmark[0]} block.")
    result.reasoning.append((landmark.start(), end))
    return end


def _read_span(reply: str, start: int) -> Found | Broken:
    try:
        value, end, mends = read_value(reply, start)
    except JsonSyntaxError as fault:
        return Broken(reply, start, _end_of_broken(reply, start, fault.position), fault)
    found = Found(reply, start, end, value, mends)
    has_lost_head = _KEY_BEFORE.search(found.preceding) and _CLOSER_AFTER.match(reply, end)
    if has_lost_head or _MORE_MEMBERS.match(reply, end):
        problem = "the value ends here, yet more of it follows; check its quotes and brackets"
        return Broken(reply, start, end, JsonSyntaxError(problem, end - 1))
    return found


def _end_of_broken(reply: str, start: int, fault_position: int) -> int:
    """Where to go on, so that no piece of a broken value is taken for a value."""
    # A string left open in a quoted log or a draft runs on past the fence or tag that ends it.
    overrun = [line.start() for line in _BOUNDARY_LINE.finditer(reply, start, fault_position)]
    if overrun:
        return overrun[-1]
    if fault_position == len(reply):
        return fault_position
    # Look twice as far each time: the work stays in proportion to what is then skipped.
    stop = fault_position
    while True:
        stop = min(len(reply), stop + (stop - start) + _CONTEXT_LENGTH)
        boundary = _BOUNDARY.search(reply, fault_position, stop)
        limit = boundary.start() if boundary else stop
        closed = closing_offset(reply, start, limit)
        if closed or boundary or stop == len(reply):
            return max(closed or limit, fault_position)


def block_end(text: str, opening: re.Match[str]) -> int | None:
    """The offset after the block that a match of `OPENING` begins; None if it never ends."""
    marker = opening[0].lower()
    if marker == _HARMONY_OPENING:
        closing = r"<\|end\|>|<\|channel\|>(?:final|commentary)"
    else:
        closing = re.escape(_MARKERS.get(marker) or f"</{marker[1:-1].split()[0]}>")
    match = re.compile(closing, re.IGNORECASE).search(text, opening.end())
    return match.end() if match else None
