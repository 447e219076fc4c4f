"""The markup in which models think aloud. What it encloses is a draft, however valid."""

import re

_TAGS = r"think|thinking|thought|thoughts|reasoning|reflection|scratchpad|analysis|\w{1,12}:think"
_MARKERS = {
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel>thought": "<channel|>",
}
_HARMONY_OPENING = "<|channel|>analysis"
# Servers that drop special tokens leave only the words between them.
_HARMONY_FINAL = r"<\|channel\|>final|assistantfinal"

# A tag in backticks is being talked about.
OPENING = "(?<!`)(?i:{})".format(
    "|".join(
        [rf"<(?:{_TAGS})(?: [^<>\n]{{0,80}})?>", *map(re.escape, [*_MARKERS, _HARMONY_OPENING])]
    )
)
CLOSING = "(?i:{})(?!`[^`])".format(
    "|".join([rf"</(?:{_TAGS})>", _HARMONY_FINAL, *map(re.escape, _MARKERS.values())])
)


def block_end(text: str, opening: re.Match[str]) -> int | None:
    """The offset after the block that a match of `OPENING` begins; None if it never ends."""
    marker = opening[0].lower()
    if marker == _HARMONY_OPENING:
        closing = r"<\|end\|>|<\|channel\|>(?:final|commentary)"
    else:
        closing = re.escape(_MARKERS.get(marker) or f"</{marker[1:-1].split()[0]}>")
    match = re.compile(closing, re.IGNORECASE).search(text, opening.end())
    return match.end() if match else None
