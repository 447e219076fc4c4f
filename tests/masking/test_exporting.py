from pipeline import Pipeline
from tests.support.helpers import ECHO, on


async def test_an_old_text_is_never_exported_beside_a_new_name(sim, tmp_path, caplog):
    """The next job would mask the new name, and send the old one."""
    file = tmp_path / "out.jsonl"
    rows = [{"id": id, "text": f"Thanks, {id}", "name": id} for id in ("Hana", "Ines")]
    async with Pipeline(tmp_path / "p.db") as pipeline:
        await pipeline.run(ECHO, rows, mask_field="name", **on(sim))
        await pipeline.enqueue(ECHO, [{"id": "Hana", "text": "From Olga", "name": "Olga"}])
        assert (await pipeline.export(ECHO, output=file)).records == 1
        assert "Thanks, Hana" not in file.read_text() and "1 record" in caplog.text
        await pipeline.work(ECHO, **on(sim))
        assert (await pipeline.export(ECHO, output=file)).records == 2
