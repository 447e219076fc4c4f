"""Mail, pages and PDF."""

import base64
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
    message.add_alternative(f"<p>{BODY}</p>", subtype="html")
    message.add_attachment(b"\0" * 1000, maintype="image", subtype="png", filename="box.png")
    message.add_attachment("A log.", filename="log.txt")
    message.add_attachment(mail("An earlier mail."))
    return message


def pdf(*pages, trailer="", fields=(), font=""):
    """The least that PDFium opens; it rebuilds the table of offsets."""
    kids = " ".join(f"{3 + 2 * at} 0 R" for at in range(len(pages)))
    widgets = " ".join(f"{3 + 2 * len(pages) + at} 0 R" for at in range(len(fields)))
    form = f"/AcroForm<</Fields[{widgets}]>>" if fields else ""
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{form}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
    ]
    font = f"<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica{font}>>>>>>"
    for text in pages:
        drawn = f"BT /F 12 Tf 20 700 Td ({text}) Tj ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{font}"
            f"/Annots[{widgets}]/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream",
        ]
    objects += [f"<</Type/Annot/Subtype/Widget/Rect[0 0 99 20]{each}>>" for each in fields]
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
    (row,) = read(tmp_path / "a.html", PAGE)
    assert row.text.split() == f"Mill reopens {STORY}".split()
    assert (row.fields["title"], row.columns) == ("Mill reopens", {"document_date": "2025-03-02"})


def test_markup_is_sent_only_if_asked_for(tmp_path):
    assert documents(read(tmp_path / "a.html", PAGE, input_format="text")) == [("a.html", PAGE)]
    assert "<" not in read(tmp_path)[0].text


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
    rows = read(tmp_path)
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
HTML = "Content-Type: text/html\n\n"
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
        (PARTS.format("alternative", "Content-Type: text/html\n\nRich", "\n*Rich*"), "*Rich*"),
        (PARTS.format("alternative", "\nSee the HTML part.", HTML + "Broken."), "Broken."),
        (PARTS.format("alternative", "\nBroken.", HTML + "<img src=a>"), "Broken."),
        (PARTS.format("mixed", "Content-Type: text/plain; name=a\n\nBroken.", "\n"), "Broken."),
        (PARTS.format("mixed", "\n", "Content-Type: message/rfc822\n\n\nBroken."), "Broken."),
        ("Content-Type: multipart/mixed; boundary=-=_7\n\n---=_7\n\nBroken.\n---=_7--", "Broken."),
        ("Content-Transfer-Encoding: Base64; \n\nQnJva2VuLg==", "Broken."),
        (HTML + "<p>Shown<div style='display: none'><p>Hidden</p></div>", "Shown"),
        ("Subject: =?utf-8?q?=E4=B8?=\n =?utf-8?q?=AD?= café\n\nx", "Subject: 中 café\n\nx"),
        ("Content-Type: text/plain; name=body.txt\n\nBroken.", "Broken."),
        ("Content-Type: text/plain; format=flowed; delsp=yes\n\nBro \nken.\nSad.", "Broken.\nSad."),
        ("Content-Type: text/html\n\n<pre>a\nb</pre>c\nd", "a\nb\nc d"),
        ("Subject: =?ISO-8859-1?Q?It=92s?=\n\nx", "Subject: It\u2019s\n\nx"),
        ("Subject: =?Shift_JIS?B?h0A=?=\n\nx", "Subject: ①\n\nx"),
    ],
)
def test_a_mail_reads_as_a_mail_program_shows_it(tmp_path, written, text):
    assert documents(read(tmp_path / "a.eml", written)) == [("a.eml", text)]


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("$19<sup>99</sup> each", "$19^99 each"),
        ("<b>$19</b><span><sup>99</sup></span>", "$19^99"),
        ('$19<span style="vertical-align: super">99</span>', "$19 99"),
        ("$19<!-- --><sup>99</sup>", "$19^99"),
        ('$<span class="whole">19</span><span class="cents">99</span>', "$19 99"),
        ("<del>20</del><ins>15</ins>", "20 15"),
        ("$<strong>19</strong>99", "$19 99"),
        ("<b>Order</b>12<b>Qty</b>3", "Order 12 Qty 3"),
        ("<a href=a>Kettle</a><a href=b>Toaster</a>", "Kettle Toaster"),
        ('<span style="display: flex"><span>12</span><span>3</span></span>', "12 3"),
        ("<div>Total<div>12</div>34</div>", "Total 12 34"),
        ("on <time>3 May</time> at 9<span hidden>0</span>", "on 3 May at 9"),
        ("<dl><dt>Order</dt><dd>12</dd><dt>Qty</dt><dd>3</dd></dl>", "Order 12 Qty 3"),
        ("<table><tr><td>12</td><td>3</td></tr></table>", "12 3"),
        ("the 1<sup>st</sup> <b>K</b>ettle of <span>20</span>26", "the 1st Kettle of 2026"),
    ],
)
def test_markup_never_joins_what_is_shown_apart(tmp_path, markup, shown):
    (letter,) = read(tmp_path / "a.eml", HTML + markup)
    assert letter.text.split() == shown.split()
    (page,) = read(tmp_path / "a.html", PAGE.replace("</p></article>", f" {markup}</p></article>"))
    assert shown in " ".join(word for word in page.text.split() if word not in "-|---|---|")


@pytest.mark.parametrize(
    ("charset", "data", "text"),
    [
        ("windows-874", "สินค้า".encode("cp874"), "สินค้า"),
        ("ISO-2022-JP", b"\x1b$B-!$G$9|b\x1b(I1\x1b(B", "①です髙ｱ"),
        ("gb2312", "镕😀".encode("gb18030"), "镕😀"),
        ("EUC-JP", b"\xad\xa1\xa4\xc7\xa4\xb9", "①です"),
        ("x-sjis", "①".encode("cp932"), "①"),
        ("iso-8859-8-i", "שלום".encode("iso8859-8"), "שלום"),
        ("iso-2022-kr", "좋은".encode("iso2022_kr"), "좋은"),
        ("utf-7", "café".encode("utf-7"), "café"),
        ("us-ascii", "café".encode(), "café"),
    ],
)
def test_a_declared_charset_is_read_in_headers_and_bodies(tmp_path, charset, data, text):
    head = f"Subject: =?{charset}?B?{base64.b64encode(data).decode()}?=\n"
    head += f"Content-Type: text/plain; charset={charset}\n\n"
    assert read(tmp_path / "a.eml", head.encode() + data)[0].text == f"Subject: {text}\n\n{text}"


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (b"Content-Type: multipart/mixed; boundary=A\n\n--B\n\nBroken.\n--B--", "told apart"),
        (b"Content-Type: application/ms-tnef\n\nxx", "only an attachment"),
        (b"Content-Type: text/plain; charset=utf-8\n\ncaf\xe9", "not utf-8"),
        (b"no header\nContent-Transfer-Encoding: base64\n\nQnJva2VuLg==", "no header"),
    ],
)
def test_a_mail_whose_words_cannot_be_had_is_a_bad_row(tmp_path, written, cause):
    assert cause in read(tmp_path / "a.eml", b"Subject: Kettle\n" + written)[0].problem


@pytest.mark.parametrize(
    "postmark",
    [
        "ida@example.com Tue Mar  3 09:00:00 2026",
        "17@xxx Tue Mar 03 09:00:00 +0000 2026",
        "- Tue, 03 Mar 2026 09:00:00 GMT",
        "",
    ],
)
def test_only_a_postmark_starts_a_mail(tmp_path, postmark):
    body = "Hello,\n\nFrom about 10:30 on Tue Mar 3 2026 it was down.\nNote: still is."
    body += "\n\nFrom 2026-03-03 09:00\n\nit was slow.\n\nFrom \n\nIda"
    rows = read(tmp_path / "a.mbox", f"From {postmark}\nTo: b\n\n{body}\n\n" * 2)
    assert [row.text for row in rows] == [body, body]


TITLE = "<title>Mill reopens | Daily News</title>"


@pytest.mark.parametrize(
    ("beside", "day"),
    [
        ('<div><h3 class="title"><a href="/2">Cars recalled</a></h3></div>', None),
        ('<aside><h1>Cars recalled</h1><time datetime="2020-01-05">Then</time></aside>', None),
        ('<div class="related-news"><span class="date">2020-01-05</span></div>', None),
        ('<div class="right"><h2>Cars recalled</h2><time>2020-01-05</time></div>', None),
        ("<header><h1>Daily News</h1></header>", None),
        ("<p>It was built on 2001-05-06.</p>", None),
        ('<span class="date">18-03-08</span>', None),
        ('<span class="date">03/04/2025</span>', None),
        ('<span class="date">2025-03-04</span>', "2025-03-04"),
    ],
)
def test_a_page_has_its_own_title_and_date_or_none(tmp_path, beside, day):
    html = f"{TITLE}<body class=has-sidebar><div><p>{STORY}</p></div>{beside}"
    (row,) = read(tmp_path / "a.html", html)
    assert (row.fields["title"], row.fields["date"]) == ("Mill reopens", day)


def test_other_stories_around_an_article_give_it_no_title_or_date(tmp_path):
    before, after = "<div><h1>Cars recalled</h1></div>", "<a href=b>Cats</a><time>2020-01-05</time>"
    (row,) = read(tmp_path / "a.html", f"{TITLE}{before}<article><p>{STORY}</p></article>{after}")
    assert (row.fields["title"], row.fields["date"]) == ("Mill reopens", None)


@pytest.mark.parametrize("saved_as", ["iso8859-15", "utf-8"])
def test_a_page_is_read_in_its_charset(tmp_path, saved_as):
    html = f"<meta charset=iso-8859-15>\n<p>{STORY} It cost 5 €.</p>"
    assert read(tmp_path / "a.html", html.encode(saved_as))[0].text.endswith("5 €.")


def test_a_pdf_gives_what_was_filled_in(tmp_path):
    fields = [
        "/FT/Tx/T(f1)/TU(Problem)/V(It leaks.)",
        "/FT/Tx/T(Empty)",
        "/FT/Tx/T(Hidden)/V(x)/F 2",
        "/FT/Ch/Ff 131072/T(Shop)/Opt[[(1)(Leeds)][(2)(York)]]/V(2)",
        "/FT/Btn/T(Refund)/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>>>>",
        "/FT/Btn/T(Repair)/V/Off/AS/Off/AP<</N<</Yes 4 0 R>>>>",
    ]
    (row,) = read(tmp_path / "a.pdf", pdf("Complaint", fields=fields))
    assert row.text == "Complaint\nProblem: It leaks.\nShop: York\nRefund: Yes"


def test_a_pdf_keeps_small_raised_digits_apart(tmp_path):
    drawn = "$19) Tj /F 7 Tf 5 Ts (99) Tj 0 Ts /F 12 Tf ( for 12) Tj (34"
    assert read(tmp_path / "a.pdf", pdf(drawn))[0].text == "$19^99 for 1234"


def test_a_pdf_gives_characters_and_not_their_look_alikes(tmp_path):
    font = "/Encoding<</Differences[97/uni2F24/uni2ED4/uniFB01/uniFF0C/uni00B2]>>"
    assert read(tmp_path / "a.pdf", pdf("abcde", font=font))[0].text == "大门fi，²"


@pytest.mark.parametrize(("made", "day"), [("D:20260314233000-08'00'", "2026-03-14"), ("?", None)])
def test_a_pdf_has_the_date_on_which_it_was_made(tmp_path, made, day):
    content = pdf("Late.", trailer="/Info 9 0 R").replace(
        "trailer", f"9 0 obj\n<</CreationDate({made})>>\nendobj\ntrailer"
    )
    assert read(tmp_path / "a.pdf", content)[0].columns == {"document_date": day}
