"""Telling how a file's text is encoded, or saying that it cannot be told."""

import codecs
import io
import re
from typing import IO

from pipeline.errors import UsageError
from pipeline.sources.rows import Unreadable

DAMAGE = "\udcff"
"""Stands for bytes that cannot be decoded, so that they spoil one row and not the file."""
DAMAGED = Unreadable("it holds bytes that do not fit the encoding; mend it, or give --encoding")
_MARK_DAMAGE = "pipeline.mark_damage"
codecs.register_error(_MARK_DAMAGE, lambda error: (DAMAGE, error.end))

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),  # Begins as UTF-16's does, so it comes first.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    ("\ufeff".encode("gb18030"), "gb18030"),
)
# Given every encoding to choose from, a detector often errs on short files.
_LEGACY = ("gb18030", "big5", "cp932", "cp949", "cp1252")
_CHUNK_BYTES = 1 << 18
_SAMPLE_BYTES = 1 << 16
# What other encodings look like when read as Windows-1252: long runs of accents,
# symbols inside words, and capitals or rare signs straight after small letters.
_NOT_WESTERN = re.compile(
    r"[À-ÿ]{4}|[^\0-\x7f\xa0]{6}|[a-z][¡-¬¯-³¸-¿‚„†‡ˆ‰][a-z]|[a-z][À-ÖØ-ÞŠŒŽŸƒ]"
)


def open_text(stream: IO[bytes], encoding: str) -> io.TextIOWrapper:
    """The stream from its start, without a byte order mark and with its line ends as they are."""
    stream.seek(0)
    text = io.TextIOWrapper(stream, encoding, _MARK_DAMAGE, newline="")
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def find_encoding(stream: IO[bytes], name: str, asked: str | None) -> str:
    stream.seek(0)
    head = stream.read(4096)
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    utf16 = _unmarked_utf16(head)
    if asked and codecs.lookup(asked).name in ("utf-16", "utf-32"):
        return utf16 or f"{codecs.lookup(asked).name}-le"  # Python's own insist on a mark.
    if known := asked or utf16:
        return known
    return "utf-8" if _is_utf8(stream) else _legacy_encoding(stream, name)


def _unmarked_utf16(head: bytes) -> str | None:
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) < max(3, len(head) // 50) or min(even, odd) * 2 > max(even, odd):
        return None
    return "utf-16-be" if even > odd else "utf-16-le"


def _is_utf8(stream: IO[bytes]) -> bool:
    """Reads to the end, since the first accent may be there. A little damage is tolerated."""
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    sound = damaged = 0
    stream.seek(0)
    while chunk := stream.read(_CHUNK_BYTES):
        text = decoder.decode(chunk)
        if not text.isascii():
            lost = len(text.encode("utf-8", "surrogateescape")) - len(
                text.encode("utf-8", "ignore")
            )
            damaged += lost
            sound += len(text) - len(text.encode("ascii", "ignore")) - lost
    damaged += len(decoder.decode(b"", final=True))
    return damaged * 2 <= sound


def _legacy_encoding(stream: IO[bytes], name: str) -> str:
    import chardet

    stream.seek(0)
    sample = bytearray()
    while len(sample) < _SAMPLE_BYTES and (line := stream.readline(_CHUNK_BYTES)):
        if not line.isascii():
            sample += line
    found = chardet.detect(sample, include_encodings=_LEGACY, compat_names=False)["encoding"]
    # A few characters can fit several encodings, and then the commoner one is taken.
    is_simplified = found != "cp949" and "\ufffd" not in sample.decode("gb2312", "replace")
    if found != "gb18030" and _is_western(bytes(sample)):
        return "windows-1252"
    if found and found != "cp1252":  # Nearly any bytes can be decoded as that.
        return "gb18030" if is_simplified else found
    guess = chardet.detect(sample)["encoding"]
    options = f"perhaps {guess}" if guess else "such as gb18030 or windows-1252"
    raise UsageError(
        f"{name} is not UTF-8, and its encoding is not certain: give --encoding ({options})."
    )


def _is_western(sample: bytes) -> bool:
    text = sample.decode("windows-1252", "replace")
    accents = len(text) - len(text.encode("ascii", "ignore"))
    # Accents stand among ASCII letters; the bytes of two-byte encodings stand together.
    together = sum(map(len, re.findall(r"[^\0-\x7f]{2}[^\0-\x7f\xa0]+", text)))
    odd = len(_NOT_WESTERN.findall(text)) + text.count("\ufffd")
    return odd * 50 <= accents and together * 2 <= accents
