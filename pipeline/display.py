"""Numbers and foreign text, as people should see them in a terminal or on a page."""

import json
import re

# Control characters, the marks that reverse the direction of writing, and halves of characters.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNITS = (("d", 86_400), ("h", 3600), ("min", 60))


def printable(text: str) -> str:
    """Escape every character that could steer a terminal, as JSON would."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def as_text(value: object) -> str:
    """A text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_cell(value: object) -> str:
    """Like `as_text`, but None is empty."""
    return "" if value is None else as_text(value)


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "price unknown"
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def duration(seconds: float) -> str:
    unit, length = next((pair for pair in _UNITS if seconds >= pair[1]), ("s", 1))
    return f"{round(seconds / length, 1):,g} {unit}"


def percent(share: float | None) -> str:
    """Never 0% or 100% for a share that is neither."""
    if share is None:
        return "–"
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
