"""A person's sheet: renaming, merging, moving and teaching."""

import pytest

from pipeline import UsageError
from tests.groups.desk import NAMES, about

LATE, TORN, COLD = about("late", 5), about("torn"), about("cold", 3)


@pytest.fixture
async def rows(desk):
    await desk.add_issues(*LATE, *TORN, *COLD, LATE[1], "=odd()")
    await desk.group(output=desk.sheet)
    return desk.read_sheet()


async def relabel(desk, rows, **labels):
    """The rows whose value begins with a keyword get its label."""
    edited = [row | {"group": labels.get(row["value"].split()[0], row["group"])} for row in rows]
    desk.write_sheet(edited)
    return await desk.group(from_=desk.sheet)


async def test_the_sheet_has_counts_and_comes_back_unchanged(desk, rows):
    first, last = rows[0], rows[-1]
    assert (first["value"], first["documents"], first["group_documents"]) == (LATE[1], "2", "6")
    assert (last["value"], last["group"]) == ("'=odd()", "")
    for sheet in (desk.sheet, desk.sheet.with_suffix(".xlsx")):
        await desk.group(output=sheet)
        done = await desk.group(from_=sheet)
        assert (done.moved, done.renamed, done.values) == (0, 0, 13)


async def test_a_value_that_waited_keeps_the_group_that_it_has_found_since(desk, rows):
    await desk.add_issues("=odd() too", "=odd() again")
    assert (await desk.group(from_=desk.sheet)).moved == 0
    assert desk.ids()["=odd()"]


async def test_a_rename_keeps_the_id_although_values_have_joined_since(desk, rows):
    await desk.add_issues("late again")
    before = desk.ids()
    assert (await relabel(desk, rows, late="配送")).renamed == 1
    assert desk.ids() == before
    assert desk.names()["late again"] == "配送"


async def test_a_merge_keeps_the_larger_id_and_draws_values_of_both(desk, rows):
    late = desk.ids()[LATE[0]]
    assert (await relabel(desk, rows, late="Delivery", cold="Delivery")).groups == 2
    await desk.add_issues("cold again", "late again")
    assert {desk.ids()[value] for value in (*LATE, *COLD, "cold again", "late again")} == {late}


async def test_a_name_can_pass_from_one_group_to_another(desk, rows):
    before, torn = desk.ids(), desk.names()[TORN[0]]
    await relabel(desk, rows, late=torn, torn="Packaging")
    assert desk.ids() == before
    assert (desk.names()[LATE[0]], desk.names()[TORN[0]]) == (torn, "Packaging")


@pytest.mark.parametrize("is_renamed", [False, True])
async def test_a_moved_value_stays_and_steers_those_like_it(desk, rows, is_renamed):
    if is_renamed:
        await relabel(desk, rows, late="Delays")
    await desk.add_issues("late refund money")
    before = desk.ids()
    await desk.teach({"late refund money": desk.names()[TORN[0]], LATE[0]: ""})
    await desk.add_issues("late refund money please", "late again")
    moved = dict.fromkeys(["late refund money", "late refund money please"], before[TORN[0]])
    assert desk.ids() == before | moved | {LATE[0]: None, "late again": before[LATE[1]]}
    await desk.group(reset=True)
    assert (desk.ids()["late refund money"], desk.ids()[LATE[0]]) == (before[TORN[0]], None)


async def test_one_row_with_a_new_name_moves_only_that_value(desk, rows):
    before = desk.names()
    desk.write_sheet([rows[0] | {"group": "Other"}, rows[-1] | {"group": "Other"}])
    await desk.group(from_=desk.sheet)
    assert desk.names() == before | {LATE[1]: "Other", "=odd()": "Other"}


async def test_examples_teach_themes_before_any_value_is_placed(desk):
    await desk.add_issues("late bus", "torn box", "rude")
    await desk.teach({"late train": "Delays", "late plane": "Delays", "torn bag": "Damage"})
    assert desk.names() == {"late bus": "Delays", "torn box": "Damage", "rude": None}


async def test_a_sheet_saved_in_a_legacy_encoding_with_other_headings_is_read(desk, rows):
    desk.write_sheet([{"Group": "配送太慢了 ", "Value": value} for value in LATE], "gb18030")
    assert (await desk.group(from_=desk.sheet)).renamed == 1
    assert desk.names()[LATE[0]] == "配送太慢了"


async def test_a_bad_sheet_changes_nothing(desk, rows):
    for text, said in [
        ("value,theme\na,b\n", "column named 'group'"),
        ("text,group\na,b\n", "column named 'value'"),
        ("value,group\nc,d\na,b\na,c\n", "line 4 puts 'a' in 'c'"),
    ]:
        desk.sheet.write_text(text)
        with pytest.raises(UsageError, match=said):
            await desk.group(from_=desk.sheet)
    assert (await desk.group()).groups == 3


async def test_similar_names_are_shown_and_a_person_joins_them(desk):
    await desk.add_names(["Samsung"], ["Samsung"], ["Samsong"], ["Nokia", ("Samsung", "product")])
    await desk.group(NAMES, output=desk.sheet)
    rows = desk.read_sheet()
    assert {row["value"]: row["similar"] for row in rows if row["similar"]} == {
        "Samsong": "Samsung"
    }
    desk.write_sheet([row | {"group": row["similar"] or row["group"]} for row in rows])
    await desk.group(NAMES, from_=desk.sheet)
    await desk.add_names(["SAMSONG Ltd"])
    assert desk.partition() == [["Nokia"], ["SAMSONG Ltd", "Samsong", "Samsung"], ["Samsung"]]


async def test_a_sheet_that_an_editor_has_respelt_means_the_same(desk):
    values = ["café cold", "café late", "café shut"]
    await desk.add_issues(*values, *TORN)
    await desk.group()
    respelt = [value.replace("é ", "e\u0301\xa0") for value in values[:2]]
    desk.write_sheet([{"Value": each, "Group": "Café", "Group Values": "2.0"} for each in respelt])
    done = await desk.group(from_=desk.sheet)
    assert (done.renamed, done.moved, done.groups) == (1, 0, 2)
