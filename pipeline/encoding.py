"""Telling how bytes encode their text."""

import codecs
import io
import re
from typing import IO

# Given every encoding to choose from, a detector often errs on short files.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("gb18030", "big5", "cp932", "cp949", "cp1252"),
)
_USUAL_NAMES = {"ascii": "utf-8", "cp1252": "windows-1252"}
_WITH_MARK = ("utf-8-sig", "utf-16", "utf-32")
_BEYOND_ASCII = re.compile(rb"[ -~]{0,12}(?:[\x80-\xff][ -~]{0,12})+")
_CHUNK_BYTES = 1 << 14
_SAMPLE_BYTES = 1 << 10


def find_encoding(stream: IO[bytes], asked: str | None = None) -> str:
    """The encoding that was asked for, unless a byte order mark says otherwise."""
    import chardet

    found = chardet.detect(
        _sample(stream),
        include_encodings=_CANDIDATES,
        no_match_encoding="utf-8",
        compat_names=False,
    )["encoding"]
    if not asked or found in _WITH_MARK:
        return _USUAL_NAMES.get(found or "ascii") or str(found)
    if (name := codecs.lookup(asked).name) in ("utf-16", "utf-32"):
        # Python reads these only with a mark, or with their byte order named.
        return f"{name}-be" if found == f"{name}-be" else f"{name}-le"
    return asked


def decode(data: bytes) -> str:
    return data.decode(find_encoding(io.BytesIO(data)), "replace")


def _sample(stream: IO[bytes]) -> bytes:
    """What is more than ASCII, however late it comes: amid much ASCII it would go unnoticed."""
    stream.seek(0)
    sample, chunk = b"", stream.read(_CHUNK_BYTES)
    if 0 in chunk[:_SAMPLE_BYTES]:  # In UTF-16 and UTF-32 every byte's place counts.
        return chunk
    while chunk and len(sample) < _SAMPLE_BYTES:
        if not chunk.isascii():
            sample += b"".join(_BEYOND_ASCII.findall(chunk))
        chunk = stream.read(_CHUNK_BYTES)
    # One cut character in a UTF-8 file must spoil only its row, and not have all be read anew.
    sound = sample.decode("utf-8", "ignore")
    if len(sample) - len(sound.encode()) <= sum(not c.isascii() for c in sound) / 4:
        sample = sound.encode()
    # A text that starts with BM would pass for a bitmap.
    return sample.lstrip(bytes(range(128)))[:_SAMPLE_BYTES]
