from datetime import date

import pytest

from pipeline.intake.columns.dates import AmbiguousDate, read_date

WAYS = """
    2026-03-14|2026/3/14|2026.03.14|20260314|20260314093000|2026-03-14T23:30:00-08:00
    2026-03-14 09:30:00.123 UTC|2026-03-14T09:30:00Z|14/03/2026|3/14/2026|3/14/26 9:30 PM|14.3.2026
    14 March 2026|March 14th, 2026|14-Mar-26|Mar. 14, 2026 at 9:30am|the 14th of March 2026
    Sat, 14 Mar 2026 09:30:00 +0800|Sat Mar 14 09:30:00 +0000 2026|2026年3月14日|26年3月14号
    ２０２６年３月１４日 星期六|2026年03月14日 下午3:05|2026年3月14日9时30分|46095|46095.5
    1773480600|1773480600000|Saturday, March 14, 2026 9 AM
    09:30 14/03/2026|3:15 PM, March 14, 2026|20260314T093000Z|202603140930|2026-03-14Z
    14.03.2026 09.30|二〇二六年三月十四日
    Reviewed in the United States on March 14, 2026|Reviewed in India on 14 March 2026
    Posted by user 7 on 2026-03-14
"""


@pytest.mark.parametrize("written", WAYS.strip().replace("\n", "|").split("|"))
def test_a_date_as_people_write_it(written):
    assert read_date(written) == date(2026, 3, 14)


def test_an_order_settles_day_and_month():
    with pytest.raises(AmbiguousDate):
        read_date("03/04/2026")
    assert read_date("03/04/2026", "dmy") == read_date("04/03/2026", "mdy") == date(2026, 4, 3)
    assert read_date("2026-04-03", "mdy") == read_date("26/4/3", "ymd") == date(2026, 4, 3)
    assert read_date("04/04/2026") == date(2026, 4, 4)


@pytest.mark.parametrize("written", ["26/03/14", "18-03-08", "14.03.26"])
def test_a_year_of_two_digits_may_come_first(written):
    with pytest.raises(AmbiguousDate) as doubt:
        read_date(written)
    assert doubt.value.orders == ["dmy", "ymd"]
    assert read_date(written, "ymd").year == 2000 + int(written[:2])


def test_a_sentence_with_two_dates_has_none():
    with pytest.raises(ValueError):
        read_date("From March 14, 2026 to March 20, 2026")


@pytest.mark.parametrize(
    "written", ["soon", "2026", "March 2026", "2026-02-30", "1 Ju 2026", "3/14"]
)
def test_nothing_is_guessed(written):
    with pytest.raises(ValueError):
        read_date(written)
