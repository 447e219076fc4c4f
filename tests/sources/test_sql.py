import pytest

from pipeline import Pipeline
from pipeline.errors import UsageError
from pipeline.intake.sql.query import SqlReader, SqlSource
from pipeline.intake.sql.snapshot import PAGE_ROWS
from pipeline.options.sections import ReadOptions
from pipeline.store.engine.address import engine_for
from tests.sources.reading import documents
from tests.support.helpers import ECHO


class Table:
    """A user's table, and a cron line that reads it again and again."""

    def __init__(self, url):
        self.url = url

    async def execute(self, *statements):
        engine = engine_for(self.url)
        async with engine.begin() as connection:
            for statement in statements:
                await connection.exec_driver_sql(statement)
        await engine.dispose()

    async def create(self, cursor_type, **cursors):
        await self.execute(f'CREATE TABLE notes (id text, body text, "Changed" {cursor_type})')
        await self.insert(**cursors)

    async def insert(self, **cursors):
        rows = [
            f"('{id}', 'text', {'NULL' if at is None else repr(at)})" for id, at in cursors.items()
        ]
        await self.execute(f"INSERT INTO notes VALUES {', '.join(rows)}")

    async def rows(self, query, cursor=None, **settings):
        source = SqlSource(self.url, query, cursor, **settings)
        reader = SqlReader(source, ReadOptions())
        self.pages = [page async for page in reader.pages()]
        return [row for page in self.pages for row in page]

    async def read(self, id_prefix="", **settings):
        """Enqueue the table by its cursor, and return how many rows that fetched."""
        source = SqlSource(self.url, "SELECT * FROM notes", "changed", **settings)
        async with Pipeline(self.url) as pipe:
            self.summary = await pipe.enqueue(ECHO, source, id_prefix=id_prefix)
        return self.summary.documents


@pytest.fixture
def table(db_url):
    return Table(db_url)


async def test_a_query_is_sent_as_written(table):
    await table.create("integer", a=1)
    query = "SELECT 7 AS id, ':a %s %(b)s ?;' AS text, 1.5 AS n FROM notes WHERE id LIKE 'a%'; -- x"
    (row,) = await table.rows(query)
    assert (row.id, row.text, row.fields) == ("7", ":a %s %(b)s ?;", {"n": 1.5})


async def test_ties_across_pages_are_all_read(table):
    await table.create("integer", **{f"r{n}": 5 for n in range(PAGE_ROWS + 1)})
    assert await table.read() == PAGE_ROWS + 1
    await table.insert(tie=5, earlier=4)
    assert await table.read() == 2


@pytest.mark.parametrize(
    ("kind", "old", "late", "last"),
    [
        ("bigint", 3999, 4000, 5000),
        ("numeric", 3999.5, 4000.5, 5000.25),
        ("timestamp", "2024-01-02 11:49:00", "2024-01-02 11:51:00", "2024-01-02 12:00:00"),
        ("timestamptz", "2024-01-02 19:00+08:00", "2024-01-02 06:55-05:00", "2024-01-02T12:00Z"),
        ("text", "2024-01-02T11:00:00", "2024-01-01 23:55:00-12:00", "2024-01-02 12:00:00.5"),
        ("date", "2024-01-01", "2024-01-02", "2024-01-03"),
    ],
)
async def test_only_what_has_changed_is_fetched(table, kind, old, late, last):
    await table.create(kind, late=late, last=last, undated=None)
    assert [await table.read(), await table.read()] == [3, 0]
    await table.insert(old=old)
    assert [await table.read(), await table.read()] == [1, 0]
    # Within the look-back, an edit is found although it leaves the cursor as it is.
    await table.execute("UPDATE notes SET body = 'edited' WHERE id IN ('last', 'undated')")
    assert (await table.read(), table.summary.replaced) == (2, 2)


@pytest.mark.parametrize(
    ("kind", "first", "ahead", "behind"),
    [
        ("timestamp", "2024-01-01 00:00:00", "2999-01-01 00:00:00", "2001-01-01 00:00:00"),
        ("bigint", 1_700_000_000, 9_000_000_000_000, 5),
    ],
)
async def test_no_clock_hides_a_row_or_an_edit(table, kind, first, ahead, behind):
    await table.create(kind, a=first, b=first, typo=ahead)
    await table.read()
    await table.insert(c=first, d=behind)
    await table.execute(f"""UPDATE notes SET body = 'new', "Changed" = {behind!r} WHERE id = 'a'""")
    assert (await table.read(), table.summary.new, table.summary.replaced) == (3, 2, 1)
    assert await table.read() == 0


async def test_since_sets_the_start_and_a_new_one_starts_again(table):
    await table.create("date", a="2024-01-01", b="2024-02-01", c="2024-03-01")
    assert await table.read(since="2024-02-01") == 2
    assert [await table.read(since="2024-02-01"), await table.read()] == [0, 0]
    assert await table.read(since="2023-01-01") == 3
    await table.execute("DELETE FROM notes WHERE id = 'b'")
    assert (await table.read(since="2024-03-01"), table.summary.missing) == (1, 1)
    with pytest.raises(UsageError, match="--since yesterday"):
        await table.read(since="yesterday")


async def test_reading_other_ids_starts_again(table):
    await table.create("integer", a=1, b=9000)
    await table.read()
    assert await table.read(id_prefix="x") == 2


async def test_a_row_without_an_id_is_bad(table):
    await table.create("integer", a=1)
    rows = await table.rows("SELECT id, body FROM notes UNION ALL SELECT NULL, 'b'")
    assert documents(rows) == [("a", "text")]
    assert "no id" in rows[1].problem


@pytest.mark.parametrize(
    ("query", "cursor", "message"),
    [
        ("SELECT body FROM notes", None, "--id-field"),
        ("SELECT id, body FROM notes", "changed", "must select the --cursor column"),
        ("SELECT * FROM notes", "changed", "'01/02/2024'.*--cursor"),
        ("SELECT * FROM missing", None, "missing.*--query"),
        ("DELETE FROM notes RETURNING *", None, "--query"),
    ],
)
async def test_a_wrong_query_says_why_and_changes_nothing(table, query, cursor, message):
    await table.create("text", a="01/02/2024")
    with pytest.raises(UsageError, match=message):
        await table.rows(query, cursor)
    assert len(await table.rows("SELECT * FROM notes")) == 1


async def test_a_function_cannot_write_either(postgres_url):
    table = Table(postgres_url)
    await table.execute("CREATE SEQUENCE numbers")
    with pytest.raises(UsageError, match="read-only"):
        await table.rows("SELECT nextval('numbers') AS id, 'a' AS text")


async def test_postgres_values_become_json(postgres_url):
    query = """SELECT '00000000-0000-0000-0000-000000000001'::uuid AS id, 'a' AS text,
        '{"a": [1]}'::jsonb AS extra, ARRAY[1, 2] AS tags, DATE '2024-01-02' AS day"""
    (row,) = await Table(postgres_url).rows(query)
    assert row.id == "00000000-0000-0000-0000-000000000001"
    assert row.fields == {"extra": {"a": [1]}, "tags": [1, 2], "day": "2024-01-02"}


async def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(UsageError, match="does not exist"):
        await Table(f"sqlite:///{tmp_path}/app.db").rows("SELECT 1")
    assert not list(tmp_path.iterdir())


async def test_the_password_shows_nowhere(tmp_path):
    url = f"postgresql://ann:hunter2@/app?host={tmp_path}"
    source = SqlSource(url, "SELECT 1")
    with pytest.raises(UsageError, match="cannot be read") as caught:
        await Table(url).rows("SELECT 1")
    assert "hunter2" not in f"{caught.value} {source!r}"
    assert source.key == SqlSource(url.replace("hunter2", "other"), "SELECT 1;").key
    assert source.key != SqlSource(url, "SELECT 2").key


async def test_long_rows_after_short_ones_do_not_come_all_at_once(table, monkeypatch):
    monkeypatch.setattr("pipeline.intake.sql.snapshot.PAGE_BYTES", 5000)
    await table.execute("CREATE TABLE unused (id text)")
    rows = await table.rows(f"""
        WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 700)
        SELECT id, CASE WHEN id < 600 THEN 'a' ELSE '{"long " * 1000}' END AS text FROM n
    """)
    assert [row.id for row in rows] == [str(id) for id in range(1, 701)]
    assert max(sum(len(row.text) for row in page) for page in table.pages) <= 10_000
