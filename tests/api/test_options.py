import inspect
import logging

import pytest

from pipeline import Pipeline, UsageError, extract, run
from tests.support.helpers import ECHO, on


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ({"concurrency": "8"}, "concurrency must be of type int, not the text '8'"),
        ({"concurrency": 1.5}, "--concurrency must be a valid integer"),
        ({"concurrency": 0}, "--concurrency must be greater than 0, not 0"),
        ({"redo": "no"}, "redo must be of type bool"),
        ({"rpm": float("nan")}, "--rpm must be a finite number"),
        ({"max_cost": [1]}, "max_cost must be a valid number"),
        ({"concurency": 3}, "no option concurency: use concurrency"),
        ({"strategy": "guess"}, "--strategy must be one of 'auto', 'native'"),
        ({"model": 4}, "model must be"),
        ({"headers": "Authorization: secret"}, r"headers must be [^:]*$"),
    ],
)
def test_a_wrong_option_is_named_before_anything_is_made(tmp_path, option, complaint):
    with pytest.raises(UsageError, match=complaint):
        run(ECHO, ["a"], db=tmp_path / "p.db", **option)
    assert not (tmp_path / "p.db").exists()


async def test_an_option_that_does_nothing_draws_a_warning(sim, tmp_path, caplog):
    async with Pipeline(tmp_path / "p.db") as pipeline:
        await pipeline.run(ECHO, [("1", "a")], concurrency=3, **on(sim))
        assert not caplog.messages
        await pipeline.run(ECHO, ["b"], batch_size=5, sheet="x", **on(sim))
        await pipeline.enqueue(ECHO, ["c"], price=(1, 1))
        await pipeline.probe(ECHO, [{"text": "e", "shop": 1}], trials=1, pack_by="shop", **on(sim))
        await pipeline.resolve(ECHO, "1", {"said": "a"}, sheet="x")
        await pipeline.evaluate(ECHO, [], resolved=True, text_field="body", **on(sim))
    assert caplog.messages == [
        "--batch-size does nothing without --batch.",
        "--sheet does nothing for rows that are not in a file.",
        "--price does nothing here without --dry-run.",
        "--pack-by does nothing without --pack.",
        "--sheet does nothing without --from.",
        "--text-field does nothing with --resolved.",
    ]


async def test_a_keyword_that_a_method_never_uses_is_refused(pipe, sim):
    for call, keyword in (
        (pipe.enqueue(ECHO, ["a"], rpm=5), "rpm"),
        (pipe.enqueue(ECHO, ["a"], dry_run=True, follow=True), "follow"),
        (pipe.backfill(ECHO, concurrency=5), "concurrency"),
        (extract(ECHO, "a", limit=1, **on(sim)), "limit"),
        (extract(ECHO, "a", batch=True, **on(sim)), "batch"),
    ):
        with pytest.raises(UsageError, match=f"There is no option {keyword}"):
            await call
    assert (await pipe.status(), sim.calls) == ([], [])


def test_a_tilde_is_the_home_folder_in_every_path(sim, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "in.csv").write_text("id,text\n1,a\n")
    run(ECHO, "~/in.csv", db="~/p.db", output="~/out.csv", **on(sim))
    assert "1,a,a" in (tmp_path / "out.csv").read_text()


def test_a_files_name_may_begin_with_a_tilde(sim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~in.csv").write_text("id,text\n1,a\n")
    run(ECHO, "~in.csv", db="~p.db", output="~out.csv", **on(sim))
    assert "1,a,a" in (tmp_path / "~out.csv").read_text()


@pytest.mark.parametrize("given", ["~/data/in.csv", "~/data"])
def test_an_output_never_replaces_an_input(sim, tmp_path, monkeypatch, given):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "data").mkdir()
    (table := tmp_path / "data" / "in.csv").write_text("id,text\n1,a\n")
    with pytest.raises(UsageError, match="would overwrite"):
        run(ECHO, given, db="~/p.db", output=table, **on(sim))
    assert table.read_text() == "id,text\n1,a\n"


def test_an_output_may_lie_among_the_documents_of_a_folder(sim, tmp_path):
    (folder := tmp_path / "data").mkdir()
    for name in "ab":
        (folder / f"{name}.txt").write_text(name)
    for _ in range(2):
        summary = run(ECHO, folder, db=tmp_path / "p.db", output=folder / "out.csv", **on(sim))
        assert summary.documents == 2


def test_reaching_ones_own_limit_is_no_error(sim, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    assert run(ECHO, ["a", "b"], db=tmp_path / "p.db", limit=1, **on(sim)).stopped == "limit"
    assert "--limit of 1 is reached" in caplog.text
    assert {record.levelname for record in caplog.records} == {"INFO"}


def test_notebooks_see_the_keywords():
    assert {"job", "rows", "rpm", "id_field"} <= inspect.signature(Pipeline.run).parameters.keys()
