"""A mail, as a mail program shows it."""

import codecs
import re
from base64 import b64decode
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError, MissingHeaderBodySeparatorDefect
from email.header import decode_header
from email.message import Message
from email.utils import parsedate_to_datetime
from typing import IO, cast

from pipeline.encoding import declared_encoding, decode
from pipeline.intake.documents import Content
from pipeline.intake.formats.markup import visible_text
from pipeline.intake.rows import Unreadable
from pipeline.options.sections import ReadOptions

# Attachments count here, so the limit on a document's text would be too low.
MAX_MAIL_BYTES = 100_000_000
_TOO_LARGE = Unreadable(f"it is a mail of over {MAX_MAIL_BYTES:,} bytes; remove its attachments")
_ENCODED_WORDS = re.compile(r"=\?[^?\s]+\?[bq]\?[^?]*\?=( =\?[^?\s]+\?[bq]\?[^?]*\?=)*", re.I)
# In flowed text, a space at a line's end says that the line goes on.
_SOFT_BREAK = re.compile(r"(?<!^--) \r?\n(?=[^>\r\n])", re.M)
_WORD = re.compile(r"\d+|[^\W\d_\u0e00-\u0e7f\u3040-\u9fff]+|[^\W_]")
_MIME_HEADER = re.compile("^content-(type|transfer-encoding):", re.I | re.M)


class _NotShown(Exception):
    """Why the mail's words cannot be had, and the remedy."""


def read_mail(stream: IO[bytes], options: ReadOptions) -> Content:
    return mail_content(stream.read(MAX_MAIL_BYTES + 1), options)


def mail_content(data: bytes, options: ReadOptions) -> Content:
    if len(data) > MAX_MAIL_BYTES:
        return _TOO_LARGE
    if data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = decode(data).encode()  # An editor has saved it again.
    try:
        # The parser's default policy forgives what its strict ones drop, such as a bare boundary.
        mail = message_from_bytes(data.lstrip())
        if mail.get_content_subtype() in ("encrypted", "pkcs7-mime", "x-pkcs7-mime"):
            return Unreadable("it is an encrypted mail; save it decrypted")
        if not (body := _body(mail, options.encoding).strip()):
            _refuse_unread_parts(mail)
        return {
            "id": _header(mail, "message-id").strip("<>"),
            "text": _with_subject(mail, body),
            "subject": _header(mail, "subject"),
            "from": _header(mail, "from"),
            "to": _header(mail, "to"),
            "date": _sent(mail),
        }
    except _NotShown as problem:
        return Unreadable(str(problem))
    except UnicodeDecodeError as error:
        return Unreadable(f"its text is not {error.encoding}; correct its Content-Type's charset")
    except Exception as error:  # The parser raises many kinds on malformed headers.
        return Unreadable(f"it cannot be read as a mail ({error!r}); use --input-format text")


def _with_subject(mail: Message, body: str) -> str:
    subject = _header(mail, "subject")
    return f"Subject: {subject}\n\n{body}" if subject else body


def _sent(mail: Message) -> str | None:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(_header(mail, "date")).isoformat()
    return None


def _header(mail: Message, name: str) -> str:
    """Read as plain words, since a malformed address or id is no reason to lose the mail."""
    value = next((value for key, value in mail.raw_items() if key.lower() == name), "")
    raw = value.encode("ascii", "surrogateescape")
    # A header's bare bytes are UTF-8 or, from older programs, in the body's charset.
    is_utf8 = "\ufffd" not in raw.decode("utf-8", "replace") and b"\x1b" not in raw
    charset = "utf-8" if is_utf8 else next(filter(None, mail.get_charsets()), None)
    written = " ".join(decode(raw, declared_encoding(charset)).split())
    return _ENCODED_WORDS.sub(lambda words: _decoded_words(words[0]), written).strip()


def _decoded_words(written: str) -> str:
    with suppress(HeaderParseError):
        pieces = decode_header(written)
        return "".join(decode(data, declared_encoding(charset)) for data, charset in pieces)
    return written


def _body(part: Message, encoding: str | None) -> str:
    kind = re.split(r"[\s,]", part.get_content_type())[0]
    if part.get_content_disposition() == "attachment":
        return ""
    if not part.is_multipart():
        return _words(part, kind, encoding)
    parts = cast(list[Message], part.get_payload())
    if kind == "multipart/alternative":
        return _best_alternative(parts, encoding)
    if kind in ("message/rfc822", "message/global"):
        enclosed = parts[0]
        if "base64" in str(part["content-transfer-encoding"]).lower():
            enclosed = message_from_bytes(b64decode(str(enclosed.get_payload())))
        return _with_subject(enclosed, _body(enclosed, encoding).strip())
    if kind.startswith("message/"):  # A delivery report's codes, or a pointer to a file.
        return ""
    bodies = (_body(each, encoding).strip() for each in parts)
    return "\n\n".join(filter(None, bodies))


def _best_alternative(parts: list[Message], encoding: str | None) -> str:
    """The richest form, which is the one shown, or the plain one if that has all its words."""
    parts = sorted(parts, key=lambda part: part.get_content_type() != "text/plain")
    bodies = [body for part in parts if (body := _body(part, encoding)).strip()] or [""]
    plain, shown = (set(_WORD.findall(body.casefold())) for body in (bodies[0], bodies[-1]))
    return bodies[0] if shown <= plain else bodies[-1]


def _words(part: Message, kind: str, encoding: str | None) -> str:
    if kind not in ("text/plain", "text/html"):
        return ""
    # The parser would leave "base64;" or "quoted printable" undecoded.
    if transfer := re.search(
        "base64|quoted.?printable", str(part["content-transfer-encoding"]), re.I
    ):
        name = "base64" if transfer[0].lower() == "base64" else "quoted-printable"
        part.replace_header("content-transfer-encoding", name)
    data = cast(bytes, part.get_payload(decode=True))
    text = decode(data, declared_encoding(part.get_content_charset()) or encoding, strict=True)
    is_cut = any(isinstance(each, MissingHeaderBodySeparatorDefect) for each in part.defects)
    if is_cut and _MIME_HEADER.search(text):
        raise _NotShown("a line among its headers is no header; mend it, or save the mail again")
    if kind == "text/html":
        return visible_text(text)
    if str(part.get_param("format")).lower() == "flowed":
        return _SOFT_BREAK.sub("" if str(part.get_param("delsp")).lower() == "yes" else " ", text)
    return text


def _refuse_unread_parts(mail: Message) -> None:
    """A subject alone stands for a mail only if nothing else in it may hold words."""
    for part in mail.walk():
        kind, is_attached = part.get_content_type(), part.get_content_disposition() == "attachment"
        if part.get_content_maintype() == "multipart":
            if not part.is_multipart():
                raise _NotShown("its parts cannot be told apart; save the mail again")
        elif part.get_content_maintype() != "image" and (
            is_attached or kind not in ("text/plain", "text/html")
        ):
            raise _NotShown(f"it has no body, only an attachment ({kind}); save that as a file")
