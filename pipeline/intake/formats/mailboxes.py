"""Splitting an mbox file into its mails."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from typing import IO

from pipeline.intake.documents import Content
from pipeline.intake.formats.mail import MAX_MAIL_BYTES, mail_content
from pipeline.intake.rows import Unreadable
from pipeline.options.sections import ReadOptions

# Not every program escapes a body's "From ", so a postmark must have its whole form: a sender
# and the full time, or nothing at all, as Thunderbird writes it.
_POSTMARK = re.compile(
    rb"""(\xef\xbb\xbf)? From [ ] (
        -? | (.*[ ])? (
            [A-Z][a-z]{2},? [ ]+ ([A-Z][a-z]{2} [ ]+ \d\d? | \d\d? [ ] [A-Z][a-z]{2} [ ] \d{4})
            | \d{4}-\d\d-\d\d
        ) [ T]+ \d\d?(:\d\d){1,2} ([ ]* ([A-Z]{1,5}|[+-]\d\d:?\d\d|\d{4}|\(\w+\))){0,4}
    ) \s*""",
    re.X,
)
_LONGEST_POSTMARK = 300
_HEADER = re.compile(rb"[!-9;-~]+:")
_ENDS_IN_A_YEAR = re.compile(rb":\d\d \d{4}\s*$")
_ESCAPED_FROM = re.compile(rb">+From ")


def read_mailbox(stream: IO[bytes], options: ReadOptions) -> Iterator[Content]:
    """Yield each mail of an mbox file.

    The standard library's `mailbox` takes only a path, and cuts at any line that starts with From.
    """
    mail = None
    lines = iter(partial(stream.readline, 1 << 20), b"")
    for line, following in pairwise(chain(lines, [b""])):
        is_postmark = len(line) <= _LONGEST_POSTMARK and _POSTMARK.fullmatch(line)
        # A mail may have no headers, but then only the classic postmark tells it from a sentence.
        if is_postmark and (
            _HEADER.match(following) or (not following.strip() and _ENDS_IN_A_YEAR.search(line))
        ):
            if mail is not None:
                yield mail_content(bytes(mail), options)
            mail = bytearray()
        elif mail is None and line.strip():
            yield Unreadable(
                "an mbox starts with a From line; for one mail, use --input-format eml"
            )
            return
        elif mail is not None and len(mail) <= MAX_MAIL_BYTES:
            mail += line[1:] if _ESCAPED_FROM.match(line) else line
    if mail is not None:
        yield mail_content(bytes(mail), options)
