"""A sheet as spreadsheets show it and save it."""

import openpyxl
import pytest

from pipeline import Job
from tests.support.helpers import rows

AWKWARD = [
    "=1+1",
    "+86 138",
    "- a\r\n- b",
    "'=x",
    "007",
    "TRUE",
    "3/4",
    "很好\x1b[2J",
    "x" * 40_000,
]


async def test_a_workbook_has_drop_downs_and_keeps_text_as_text(desk, tmp_path):
    desk.sim.respond = lambda call: {"mood": "glad", "code": call.document[:33_000]}
    await desk.run(list(enumerate(AWKWARD)), Job("notes", desk.job.schema, chunk_size=50_000))
    path = tmp_path / "sheet.xlsx"
    await desk.pipe.review("notes", output=path)
    workbook = openpyxl.load_workbook(path)
    sheet = workbook.active
    names = [cell.value for cell in sheet[1]]
    assert names[:4] == ["id", "text", "mood", "code"]
    lists = {each.formula1 for each in sheet.data_validations.dataValidation}
    assert lists == {'"glad,sad"', '"TRUE,FALSE"', '"right,wrong"'}
    assert {cell.data_type for name in "ABD" for cell in sheet[name]} == {"s"}
    for row in sheet.iter_rows(min_row=2):
        row[names.index("verdict")].value = "right"
        if row[0].value == "4":
            row[names.index("code")].value = "7"
    workbook.save(path)
    done = await desk.pipe.resolve(desk.job, from_=path)
    assert (done.labelled, done.resolved, done.rejected) == (len(AWKWARD) - 1, 1, [])


async def test_choices_that_do_not_fit_a_short_list_are_on_a_hidden_sheet(desk, tmp_path):
    choices = ["a, b", "=c"]
    job = Job("notes", {"properties": {"pick": {"enum": choices}}})
    desk.sim.respond = lambda call: {"pick": "=c"}
    await desk.run(rows(1), job)
    path = tmp_path / "sheet.xlsx"
    await desk.pipe.review(job, output=path)
    workbook = openpyxl.load_workbook(path)
    assert workbook.active.data_validations.dataValidation[0].formula1 == "choices!$A$1:$B$1"
    assert [(c.value, c.data_type) for c in workbook["choices"][1]] == [(c, "s") for c in choices]
    assert (await desk.pipe.resolve(job, from_=path)).unchanged == 1


RESPELLED = [
    ("code", "007", "7"),
    ("code", "1234567890123456789", "1.23457E+18"),
    ("code", "1234567890123456789", "1234567890123450000"),
    ("code", "3/4", "4-Mar"),
    ("code", "2026-03-01", "01.03.26"),
    ("code", "12:30", "12:30:00 PM"),
    ("code", "true", "WAHR"),
    ("code", "1.50", "1,5"),
    ("code", "-5", "-5"),
    ("code", "=a", "#NAME?"),
    ("code", "很好 ok", "?? ok"),
    ("amount", 1234.5, "1.234,50"),
    ("amount", 1.234, "1,234"),
    ("amount", 0.1234567890123, "0.123456789"),
    ("amount", 1.2, "01. Feb"),
    ("amount", 20.0, "20"),
    ("due", "2026-03-01", "3/1/2026"),
    ("due", "2026-03-01", "01.03.26"),
    ("seen", "2026-03-01T15:30:05", "3/1/2026 3:30 PM"),
    ("seen", "2026-03-01T12:30:00Z", "46082.5208333333"),
    ("code", "2026-03-01", "46082"),
    ("urgent", True, "VRAI"),
    ("issues", ["a", "b"], "[“a”,“b”]"),
]
CORRECTED = [
    ("code", "7", "007", "007"),
    ("code", "kettle", "Kettle", "Kettle"),
    ("code", "a", "'=b", "=b"),
    ("code", "a", "", None),
    ("code", "a", "Cafe\u0301", "Café"),
    ("code", "3/4", "4/3", "4/3"),
    ("code", "2026-03-01", "2026-01-03", "2026-01-03"),
    ("code", "1.2", "1.2.3", "1.2.3"),
    ("code", "$5", "5", "5"),
    ("code", "10 20", "10 20 30", "10 20 30"),
    ("amount", 1.25, "1.2", 1.2),
    ("amount", 1.234, "1234", 1234),
    ("amount", 1, "1.234,5", 1234.5),
    ("due", "2026-03-01", "2026-01-03", "2026-01-03"),
    ("due", "2026-03-01", "25/4/2026", "2026-04-25"),
    ("seen", "2026-03-01T12:30:00", "25.03.2026 9:00", "2026-03-25T09:00:00"),
    ("issues", ["a"], "", []),
]


async def edited(desk, cases):
    desk.sim.respond = lambda call: {"mood": "glad", **dict([cases[int(call.document[5:])][:2]])}
    await desk.run(rows(len(cases)))
    sheet = await desk.review()
    for number, (name, _, cell, *_) in enumerate(cases):
        sheet[f"d{number}"][name] = cell
    return sheet


async def test_what_saving_does_to_a_cell_is_no_correction(desk):
    for case in RESPELLED:
        sheet = await edited(desk, [case])
        done = await desk.give_back(sheet, delimiter=";")
        assert (done.resolved, done.rejected) == (0, []), case
        await desk.pipe.forget("notes", "d0")


async def test_a_small_edit_is_a_correction(desk):
    assert (await desk.give_back(await edited(desk, CORRECTED))).resolved == len(CORRECTED)
    records = await desk.records()
    for number, (name, _, _, value) in enumerate(CORRECTED):
        assert records[f"d{number}"][name] == value


@pytest.mark.parametrize(
    ("other", "due"), [("3/1/2026", "2026-04-05"), ("1/3/2026", "2026-05-04"), ("2026-03-01", None)]
)
async def test_the_other_dates_settle_the_order_of_day_and_month(desk, other, due):
    sheet = await edited(desk, [("due", None, "4/5/2026"), ("due", "2026-03-01", other)])
    done = await desk.give_back(sheet)
    assert (await desk.records())["d0"]["due"] == due
    assert ["ambiguous" in row.message for row in done.rejected] == [True] * (due is None)


async def test_an_id_that_was_taken_for_a_number_still_finds_its_own_document(desk):
    await desk.run([("007", "a"), ("7", "b"), ("12345678901234567890", "c")])
    sheet = await desk.review()
    sheet["007"] |= {"id": "7", "code": "a"}
    sheet["12345678901234567890"] |= {"id": "1.23457E+19", "code": "c"}
    await desk.give_back(sheet)
    codes = {id: record["code"] for id, record in (await desk.records()).items()}
    assert codes == {"007": "a", "7": None, "12345678901234567890": "c"}


async def test_a_correction_that_lost_its_characters_is_not_stored(desk):
    await desk.run([("a", "太慢了"), ("b", "太贵了")])
    sheet = await desk.review()
    sheet["a"]["code"], sheet["b"]["mood"] = "外卖", "sad"
    done = await desk.give_back(sheet, encoding="cp1252")
    assert done.resolved == 1
    assert [(row.id, "CSV UTF-8" in row.message) for row in done.rejected] == [("a", True)]
