"""Mail, pages and PDF."""

import gzip
import mailbox
from email.message import EmailMessage

import pytest

from pipeline.errors import UsageError
from pipeline.intake import files
from tests.sources.reading import documents, problems, read

SUBJECT, BODY = "包裹问题", "包裹晚了三天，箱子也破了。\nFrom now on, no more."
STORY = "The town's paper mill reopened on Monday, after a long repair of its boilers. " * 4
PAGE = f"""<html><head><title>Mill reopens</title><script>var tracker = 1;</script>
<meta property="article:published_time" content="2025-03-02T10:00:00Z"></head>
<body><nav><a href="/">Home</a></nav><article><h1>Mill reopens</h1><p>{STORY}</p></article>
<footer>Cookies and terms</footer></body></html>"""


def mail(body=BODY, id="<a@example.com>", **content):
    message = EmailMessage()
    message["Subject"], message["Message-ID"] = SUBJECT, id
    message["Date"] = "Mon, 02 Mar 2026 01:00:00 +0800"
    message.set_content(body, **content)
    return message


def with_more_parts():
    message = mail()
    message.add_alternative("<p>The same in markup.</p>", subtype="html")
    message.add_attachment(b"\0" * 1000, maintype="image", subtype="png", filename="box.png")
    message.add_attachment("A log.", filename="log.txt")
    message.add_attachment(mail("An earlier mail."))
    return message


def pdf(*pages, trailer=""):
    """The least that PDFium opens; it rebuilds the table of offsets."""
    kids = " ".join(f"{3 + 2 * at} 0 R" for at in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for text in pages:
        drawn = f"BT /F 12 Tf 20 700 Td ({text}) Tj ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{font}"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF"


LOCK = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"
MAILS = {
    "base64": bytes(mail(cte="base64")),
    "quoted-printable": bytes(mail(cte="quoted-printable")),
    "gb2312": bytes(mail(charset="gb2312", cte="base64")),
    "an unknown charset": bytes(mail(cte="8bit")).replace(b'"utf-8"', b'"x-none"'),
    "crlf and a mark": b"\xef\xbb\xbf" + bytes(mail(cte="8bit")).replace(b"\n", b"\r\n"),
    "html alone": bytes(mail("<style>p{}</style><p>" + BODY.replace("\n", "<br>"), subtype="html")),
    "attachments": bytes(with_more_parts()),
}


@pytest.mark.parametrize("content", MAILS.values(), ids=MAILS)
def test_a_mail_gives_its_subject_body_and_date(tmp_path, content):
    (row,) = read(tmp_path / "a.eml", content)
    assert (row.id, row.text) == ("a.eml", f"Subject: {SUBJECT}\n\n{BODY}")
    assert row.columns == {"document_date": "2026-03-02"}


def test_a_mailbox_gives_a_document_for_each_mail(tmp_path):
    box = mailbox.mbox(tmp_path / "in.mbox")
    for message in (with_more_parts(), mail("Second", "<b@example.com>"), EmailMessage()):
        box.add(message)
    box.close()
    rows = read(tmp_path / "in.mbox.gz", gzip.compress((tmp_path / "in.mbox").read_bytes()))
    assert documents(rows) == [
        ("a@example.com", f"Subject: {SUBJECT}\n\n{BODY}"),
        ("b@example.com", f"Subject: {SUBJECT}\n\nSecond"),
    ]
    assert "no text" in problems(rows)[3]


def test_a_mail_has_columns_to_name(tmp_path):
    assert (
        read(tmp_path / "a.eml", bytes(mail()), column="subject")[0].columns["subject"] == SUBJECT
    )
    with pytest.raises(UsageError, match=r"no column 'sender', only.*'from'"):
        read(tmp_path / "a.eml", column="sender")


def test_a_file_that_is_no_mailbox_is_not_sent_whole(tmp_path):
    assert "From line" in problems(read(tmp_path / "a.mbox", "id,text\n1,a\n"))[1]


def test_a_page_gives_its_main_text_title_and_date(tmp_path):
    (row,) = read(tmp_path / "a.html", PAGE, input_format="html")
    assert row.text.split() == f"Mill reopens {STORY}".split()
    assert (row.fields["title"], row.columns) == ("Mill reopens", {"document_date": "2025-03-02"})


def test_markup_is_sent_unless_the_flag_is_given(tmp_path, caplog):
    assert documents(read(tmp_path / "a.html", PAGE)) == [("a.html", PAGE)]
    assert documents(read(tmp_path)) == [("a.html", PAGE)]
    assert caplog.text.count("--input-format html") == 2


def test_a_folder_may_mix_documents_and_keeps_their_faults_apart(tmp_path):
    contents = {
        "a.html": PAGE,
        "a.js": "var x;",
        "b.eml": "Subject: Hi\n\nHello",
        "c.pdf": pdf("First page.", "", "Last page."),
        "d.txt": "1 < 2",
        "damaged.pdf": "%PDF-1.7",
        "empty.html": "<html><body></body></html>",
        "locked.pdf": pdf("Secret.", trailer=LOCK),
        "scan.pdf": pdf(""),
    }
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    rows = read(tmp_path, input_format="html")
    texts = [text for _, text in documents(rows)]
    assert texts[1:] == ["Subject: Hi\n\nHello", "First page.\n\nLast page.", "1 < 2"]
    causes = ["damaged", "no main text", "locked", "a scan"]
    assert all(cause in row.problem for cause, row in zip(causes, rows[4:], strict=True))


@pytest.mark.parametrize(("extra", "content"), [("pdf", pdf("a")), ("html", PAGE)], ids=len)
def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch, extra, content):
    monkeypatch.setattr(files, "find_spec", lambda _: None)
    with pytest.raises(UsageError, match=rf"pip install.*\[{extra}\]"):
        read(tmp_path / "in", content, input_format=extra)


PARTS = "Content-Type: multipart/{}; boundary=B\n\n--B\n{}\n--B\n{}\n--B--\n"
FORWARDED = (
    "Content-Type: message/rfc822\nContent-Disposition: inline\n\nSubject: Kettle\n\nBroken."
)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        (
            PARTS.format("mixed", "\nSee below.", FORWARDED),
            "See below.\n\nSubject: Kettle\n\nBroken.",
        ),
        (PARTS.format("alternative", "Content-Type: text/html\n\nRich", "\nPlain"), "Plain"),
        ("Content-Type: text/plain; name=body.txt\n\nBroken.", "Broken."),
        ("Content-Type: text/plain; format=flowed; delsp=yes\n\nBro \nken.\nSad.", "Broken.\nSad."),
        ("Content-Type: text/html\n\n<pre>a\nb</pre>c\nd", "a\nb\nc d"),
        ("Subject: =?ISO-8859-1?Q?It=92s?=\n\nx", "Subject: It\u2019s\n\nx"),
        ("Subject: =?Shift_JIS?B?h0A=?=\n\nx", "Subject: ①\n\nx"),
    ],
)
def test_a_mail_reads_as_a_mail_program_shows_it(tmp_path, written, text):
    assert documents(read(tmp_path / "a.eml", written)) == [("a.eml", text)]
