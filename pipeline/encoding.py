"""Turning bytes into text."""

import codecs
import io
import re
from functools import partial
from typing import IO

import webencodings

# UTF-16, UTF-32 and ISO-2022 can be written without a byte beyond ASCII.
_WIDE_OR_ESCAPED = re.compile(rb"\0.\0|\x1b\$")
_WITH_MARK = ("utf-8-sig", "utf-16", "utf-32")
_LINE_BYTES = 1 << 12
_ENOUGH_BYTES = 1 << 16
# Python's codecs of these names lack characters that mail programs and browsers write in them.
_WIDER_CODECS = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext"}
_WINDOWS_JIS = "pipeline.windows_jis"


def find_encoding(stream: IO[bytes], asked: str | None = None) -> str:
    """The encoding that was asked for or else detected. A byte order mark overrules both."""
    found = _detect(_lines_beyond_ascii(stream))
    if not asked or found in _WITH_MARK:
        return found
    if (name := codecs.lookup(asked).name) in ("utf-16", "utf-32"):
        # Python reads these only with a mark, or with their byte order named.
        return f"{name}-be" if found == f"{name}-be" else f"{name}-le"
    return asked


def declared_encoding(charset: str | None) -> str | None:
    """The codec for a mail's or a page's `charset`, or None if that says nothing of use."""
    # Programs write "ASCII" when they have not looked.
    if not charset or "ascii" in charset.lower():
        return None
    known = webencodings.lookup(charset)
    try:
        # The web has dropped some that mail still has, such as UTF-7 and ISO-2022-KR.
        name = known.codec_info.name if known and known.name != "replacement" else charset
        "".encode(name)
    except (LookupError, ValueError):
        return None
    return _WIDER_CODECS.get(name := codecs.lookup(name).name, name)


def decode(data: bytes, encoding: str | None = None, *, strict: bool = False) -> str:
    """Decode bytes, in the encoding that is given or else detected."""
    encoding = encoding or find_encoding(io.BytesIO(data))
    is_jis = encoding.startswith(("iso2022_jp", "euc_jp"))
    return data.decode(encoding, _WINDOWS_JIS if is_jis else "strict" if strict else "replace")


def _lines_beyond_ascii(stream: IO[bytes]) -> bytes:
    """The lines that tell encodings apart. Amid much ASCII they would go unnoticed."""
    stream.seek(0)
    lines = bytearray()
    for line in iter(partial(stream.readline, _LINE_BYTES), b""):
        if not line.isascii() or _WIDE_OR_ESCAPED.search(line):
            lines += line
            if len(lines) >= _ENOUGH_BYTES:
                break
    return bytes(lines)


def _detect(lines: bytes) -> str:
    if _is_mostly_utf8(lines):
        return "utf-8-sig" if lines.startswith(codecs.BOM_UTF8) else "utf-8"
    import chardet

    found = chardet.detect(
        re.sub(rb"^\w\w+", b"", lines),  # A text that starts with BM would pass for a bitmap.
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def _is_mostly_utf8(lines: bytes) -> bool:
    """One cut character must spoil only its row, and chardet would rule UTF-8 out for it."""
    sound = lines.decode("utf-8", "ignore")
    beyond_ascii = len(sound) - len(sound.encode("ascii", "ignore"))
    damaged = len(lines) - len(sound.encode())
    return 4 * damaged <= beyond_ascii and not _WIDE_OR_ESCAPED.search(lines)


def _windows_jis(error: UnicodeError) -> tuple[str, int]:
    """Read a character that Windows has added to JIS, such as ①, from its place in Shift JIS."""
    assert isinstance(error, UnicodeDecodeError)
    pair = error.object[error.start : error.end]
    if error.encoding == "euc_jp":  # It has the same codes, with the high bits set.
        pair = bytes(byte ^ 0x80 for byte in error.object[error.start : error.start + 2])
    if len(pair) != 2 or not all(0x21 <= byte <= 0x7E for byte in pair):
        return "\ufffd", error.end
    lead, trail = divmod((pair[0] - 0x21) * 94 + pair[1] - 0x21, 188)
    shifted = [lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)]
    return bytes(shifted).decode("cp932", "replace"), error.start + 2


codecs.register_error(_WINDOWS_JIS, _windows_jis)
