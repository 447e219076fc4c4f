"""Release 0.1.0 sent an .eml file as it was, which is what `input_format="text"` still does."""

from dataclasses import replace

import pytest

from pipeline import run
from tests.support.helpers import ECHO, column, on

MAIL = "Subject: Late\r\nContent-Transfer-Encoding: base64\r\n\r\nU28gbGF0ZQ==\r\n"
DECODED = "Subject: Late\n\nSo late"


@pytest.fixture(params=["file", "folder"])
def mail(request, tmp_path):
    (folder := tmp_path / "mail").mkdir()
    (folder / "a.eml").write_bytes(MAIL.encode())
    return folder if request.param == "folder" else folder / "a.eml"


@pytest.fixture
def again(mail, sim, db_url):
    run(ECHO, mail, input_format="text", db=db_url, **on(sim))
    return lambda job=ECHO, **options: run(job, mail, db=db_url, **on(sim), **options)


def test_a_mail_that_was_sent_undecoded_is_not_paid_for_again(again, sim, db_url, tmp_path):
    assert again(dry_run=True).replaced == 0
    assert again(output=tmp_path / "out.csv", column="subject").calls == 0
    assert len(sim.calls) == 1
    assert "U28gbGF0ZQ==" in (tmp_path / "out.csv").read_text()
    assert column(db_url, "SELECT subject FROM extracted_echo") == ["Late"]
    assert column(db_url, "SELECT text FROM pipeline_documents") == [sim.calls[0].document]


@pytest.mark.parametrize("why", ["redo", "edited job", "edited mail"])
def test_it_is_decoded_once_it_is_paid_for_anyway(again, sim, tmp_path, why):
    if why == "edited mail":
        (tmp_path / "mail" / "a.eml").write_bytes(f"To: a@example.com\r\n{MAIL}".encode())
    job = replace(ECHO, instructions="Anew.") if why == "edited job" else ECHO
    again(job, redo=why == "redo")
    assert again(job).calls == 0
    assert [call.document for call in sim.calls[1:]] == [DECODED]
