"""Mail: one message, or an mbox file of many."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes, policy
from email.message import EmailMessage
from html.parser import HTMLParser
from typing import IO

from pipeline.encoding import decode
from pipeline.intake.documents import Content
from pipeline.intake.rows import Unreadable

# Attachments count here, so the limit on a document's text would be too low.
_MAX_MAIL_BYTES = 100_000_000
_TOO_LARGE = Unreadable(f"it is a mail of over {_MAX_MAIL_BYTES:,} bytes; remove its attachments")
# Not every program escapes a body's "From ", so the sender must be followed by a time.
_POSTMARK = re.compile(rb"(\xef\xbb\xbf)?From \S* .*\d\d:\d\d")
_ESCAPED_FROM = re.compile(rb">+From ")
# Mail programs name these character sets, and write in their supersets.
_SUPERSETS = {
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    **dict.fromkeys(("ks_c_5601-1987", "euc-kr"), "cp949"),
    "big5": "cp950",
    "shift_jis": "cp932",
    "iso-8859-1": "cp1252",
}
_WORD_CHARSET = re.compile(r"(?<==\?)[\w-]+(?=\?[bq]\?)", re.I)
# In flowed text, a space at a line's end says that the line goes on.
_SOFT_BREAK = re.compile(r"(?<!^--) \r?\n(?=[^>\r\n])", re.M)


def read_mail(stream: IO[bytes]) -> Content:
    return _content(stream.read(_MAX_MAIL_BYTES + 1))


def read_mailbox(stream: IO[bytes]) -> Iterator[Content]:
    """Yield each mail of an mbox file.

    The standard library's `mailbox` takes only a path, so neither a pipe nor a gzipped file.
    """
    mail = None
    while line := stream.readline(1 << 20):
        if _POSTMARK.match(line, endpos=1000):
            if mail is not None:
                yield _content(bytes(mail))
            mail = bytearray()
        elif mail is None and line.strip():
            yield Unreadable(
                "an mbox starts with a From line; for one mail, use --input-format eml"
            )
            return
        elif mail is not None and len(mail) <= _MAX_MAIL_BYTES:
            mail += line[1:] if _ESCAPED_FROM.match(line) else line
    if mail is not None:
        yield _content(bytes(mail))


def _content(data: bytes) -> Content:
    if len(data) > _MAX_MAIL_BYTES:
        return _TOO_LARGE
    if data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = decode(data).encode()  # An editor has saved it again.
    try:
        mail = message_from_bytes(data.lstrip(), policy=policy.default)
        if mail.get_content_subtype() in ("encrypted", "pkcs7-mime", "x-pkcs7-mime"):
            return Unreadable("it is an encrypted mail; save it decrypted")
        sent = getattr(mail["date"], "datetime", None)
        return {
            "id": _header(mail, "message-id").strip("<>"),
            "text": _text(mail),
            "subject": _header(mail, "subject"),
            "from": _header(mail, "from"),
            "to": _header(mail, "to"),
            "date": sent and sent.isoformat(),
        }
    except Exception as error:  # The parser raises many kinds on malformed headers.
        return Unreadable(f"it cannot be read as a mail ({error!r}); use --input-format text")


def _text(mail: EmailMessage) -> str:
    subject, body = _header(mail, "subject"), _body(mail).strip()
    return f"Subject: {subject}\n\n{body}" if subject else body


def _header(mail: EmailMessage, name: str) -> str:
    """Read as plain words, since a malformed address or id is no reason to lose the mail."""
    raw = next((value for key, value in mail.raw_items() if key.lower() == name), "")
    written = _decoded(raw.encode("ascii", "surrogateescape"), "utf-8")
    written = _WORD_CHARSET.sub(lambda name: _superset(name[0]), " ".join(written.split()))
    return str(policy.default.header_factory("subject", written)).strip()


def _body(part: EmailMessage) -> str:
    if part.is_attachment():
        return ""
    if part.get_content_type() == "message/rfc822" and part.get_content_disposition() == "inline":
        return _text(part.get_content())
    if part.get_content_maintype() == "multipart":
        parts = [each for each in part.iter_parts() if isinstance(each, EmailMessage)]
        if is_choice := part.get_content_subtype() == "alternative":
            parts.sort(key=lambda each: each.get_content_type() != "text/plain")
        bodies = filter(str.strip, (_body(each) for each in parts if not each.get_filename()))
        return next(bodies, "") if is_choice else "\n\n".join(map(str.strip, bodies))
    data = part.get_payload(decode=True)
    if part.get_content_type() not in ("text/plain", "text/html") or not isinstance(data, bytes):
        return ""
    text = _decoded(data, part.get_content_charset("utf-8"))
    if part.get_content_subtype() == "html":
        return _Words().of(text)
    if str(part.get_param("format")).lower() == "flowed":
        return _SOFT_BREAK.sub("" if str(part.get_param("delsp")).lower() == "yes" else " ", text)
    return text


def _superset(charset: str) -> str:
    return _SUPERSETS.get(charset.lower(), charset)


def _decoded(data: bytes, charset: str) -> str:
    with suppress(LookupError, ValueError):
        return data.decode(_superset(charset))
    return decode(data)


class _Words(HTMLParser):
    """All the words of an HTML body. A mail has no menus to leave out, and so needs no extra."""

    _HIDDEN = frozenset({"script", "style", "title"})
    _BLOCKS = re.compile("p|div|br|li|tr|h[1-6r]|blockquote|table|pre")

    def of(self, html: str) -> str:
        self._pieces: list[str] = []
        self._is_hidden = self._keeps_lines = False
        self.feed(html)
        self.close()
        lines = (" ".join(line.split()) for line in "".join(self._pieces).split("\n"))
        return "\n".join(filter(None, lines))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._is_hidden = tag in self._HIDDEN
        self._keeps_lines |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        self._keeps_lines &= tag != "pre"
        self._pieces.append("\n" if self._BLOCKS.fullmatch(tag) else " " * (tag in ("td", "th")))

    def handle_data(self, data: str) -> None:
        if not self._is_hidden:
            self._pieces.append(data if self._keeps_lines else data.replace("\n", " "))
