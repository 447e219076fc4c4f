"""Names are joined by rule only where that is certain."""

import pytest

from pipeline.groups.spelling import is_short_form, spelling_of
from tests.groups.desk import NAMES

ORG = "organization"


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("Ａｐｐｌｅ Ｉｎｃ．", "apple", True),
        ("蘋果公司", "苹果", True),
        ("华为技术有限公司", "華為技術", True),
        ("The Boeing Company", "Boeing", True),
        ("Merck & Co., Inc.", "Merck and Co", True),
        ("Sony Co.,Ltd.", "SONY", True),
        ("Nestlé S.A.", "Nestlé", True),
        ("J.P. Morgan", "JP Morgan", True),
        ("Moody’s", "Moodys", True),
        ("玛拉·索恩", "瑪拉索恩", True),
        ("3M Co", "3M", True),
        ("AT&T Inc.", "AT&T", True),
        ("中国银行", "中国人民银行", False),
        ("北京", "南京", False),
        ("C#", "C", False),
        ("C++", "C", False),
        ("GPT-3.5", "GPT-35", False),
        ("The Limited", "The Company", False),
        ("有限公司", "公司", False),
        ("!!!", "???", False),
        ("कमल", "कमला", False),
    ],
)
def test_spellings(one, other, is_same):
    assert (spelling_of(one, ORG).key == spelling_of(other, ORG).key) == is_same


@pytest.mark.parametrize(
    ("one", "other", "type", "is_same"),
    [
        ("SAP SE", "SAP", ORG, True),
        ("Siemens AG", "Siemens", "", True),
        ("Acme Co., Ltd.", "Acme", "vendor", True),
        ("iPhone SE", "iPhone", "", False),
        ("iPhone SE", "iPhone", "product", False),
        ("Denver, CO", "Denver", "location", False),
        ("Leamington Spa", "Leamington", "", False),
    ],
)
def test_a_legal_suffix_must_fit_the_type(one, other, type, is_same):
    assert (spelling_of(one, type).key == spelling_of(other, type).key) == is_same


@pytest.mark.parametrize(
    ("short", "long", "type", "is_short"),
    [
        ("Brandvold", "Ilsa Brandvold", "person", True),
        ("Norvale", "Norvale Energy", ORG, True),
        ("华为", "华为技术有限公司", ORG, True),
        ("SEC", "Securities and Exchange Commission", ORG, True),
        ("BBC", "British Broadcasting Corporation", ORG, True),
        ("US", "United States", "location", True),
        ("York", "New York", "location", False),
        ("iPhone", "iPhone 15", "product", False),
        ("China", "Bank of China", "", False),
        ("Toronto", "Toronto Stock Exchange", "", False),
        ("General Motors Corp", "General Motors Acceptance Corp", ORG, False),
        ("Nor", "Norvale Energy", ORG, False),
        ("van Gogh", "Vincent van Gogh", "person", True),
        ("王明", "王明华", "person", False),
        ("明华", "王明华", "person", False),
        ("Tom Reyes", "Tom Reyes Jr.", "person", False),
        ("Mary Smith", "Anna Mary Smith", "person", False),
        ("Jordan", "Jordan Smith", "person", False),
        ("中国银行", "中国银行业协会", ORG, False),
        ("北京大学", "北京大学出版社", ORG, False),
        ("Delta", "Delta Dental", ORG, False),
        ("Times", "New York Times", ORG, False),
        ("York", "New York", "", False),
    ],
)
def test_short_forms(short, long, type, is_short):
    assert is_short_form(spelling_of(short, type), spelling_of(long, type)) == is_short


async def test_rules_join_names_with_no_call_and_never_across_types(desks):
    await desks.add_names(
        [("Apple Inc.", ORG, ["蘋果公司"]), ("Ilsa Brandvold", "person"), ("Brandvold", "person")],
        ["APPLE", ("Apple", "product"), ("Beijing", "location"), ("Shanghai", "location")],
    )
    await desks.group(NAMES)
    before = desks.ids()
    await desks.add_names(["苹果"], [("BRANDVOLD", "person")])
    assert desks.ids().items() > before.items()
    assert desks.partition() == [
        ["APPLE", "Apple Inc.", "苹果"],
        ["Apple"],
        ["BRANDVOLD", "Brandvold", "Ilsa Brandvold"],
        ["Beijing"],
        ["Shanghai"],
    ]
    assert (desks.names()["Brandvold"], desks.sim.encoded) == ("Ilsa Brandvold", [])


def people(*names):
    return [(name, "person") for name in names]


@pytest.mark.parametrize("is_at_once", [True, False])
async def test_a_shared_surname_or_alias_joins_no_two_entities(desk, is_at_once):
    await desk.add_names(people("John Smith", "Smith"), [("Acme", ORG, ["the firm"]), "the firm"])
    if not is_at_once:
        await desk.group(NAMES)
    await desk.add_names(people("Mary Smith", "Smith"), [("Zenith", ORG, ["the firm"])])
    await desk.group(NAMES)
    ids = desk.ids()
    assert len({ids[name] for name in ("John Smith", "Mary Smith", "Acme", "Zenith")}) == 4


async def test_no_record_fuses_two_existing_groups(desk):
    await desk.add_names(["Acme"], ["Zenith"])
    await desk.group(NAMES)
    before = desk.ids()
    await desk.add_names([("Acme", ORG, ["Zenith"])], [("Bridge", ORG, ["Acme", "Zenith"])])
    assert desk.ids().items() > before.items()


async def test_a_short_form_needs_its_long_form_beside_it_and_must_not_mostly_stand_alone(desk):
    await desk.add_names(
        ["Norvale"], ["Norvale Energy"], ["Japan", "Japan Air Co"], *[["Japan"]] * 4
    )
    assert (await desk.group(NAMES)).groups == 4


async def test_a_short_form_does_not_join_a_parent_company_to_its_namesake(desk):
    await desk.add_names(["Siemens AG"], ["Siemens Energy AG", "Siemens"])
    await desk.group(NAMES)
    assert desk.ids()["Siemens AG"] != desk.ids()["Siemens Energy AG"]
