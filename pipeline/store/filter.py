"""`--where` and `--by`: what a name stands for, and its conditions as SQL.

A name is a field of the record, a value of the input's row, or else `id`, `model` or
`job_version`. All conditions must hold, and those on the items of one list must hold for one item.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import sqlalchemy as sa

from pipeline.display import as_cell
from pipeline.errors import UsageError
from pipeline.store import job_settings, jobs
from pipeline.store.cells import listed, normal_name
from pipeline.store.engine.dialect import Tx, encode, storable
from pipeline.store.tables import documents
from pipeline.store.views.field_paths import CURRENT_RECORDS, ViewPath, dialect_of, paths_of

_OWN = {"id": "pipeline_documents.id", "model": "result.model", "job_version": "result.job_version"}
_ROW = ('pipeline_documents."columns"', "pipeline_documents.fields")
_PAST_RECORDS = (
    "pipeline_earlier_texts AS pointer JOIN pipeline_tasks AS task "
    "ON task.job = pointer.job AND task.text_hash = pointer.text_hash "
    "JOIN pipeline_results AS result ON result.task_id = task.id"
)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,99})?([eE][-+]?[0-9]{1,2})?")
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+")
_SPACES = " \t\r\n\xa0\u3000"
_MOST_STEPS = 6


class UnknownName(UsageError):
    """The job has no field or column of this name."""


class RowValue(NamedTuple):
    """A value of the input's row. Inputs may spell its name differently, so it has several."""

    paths: list[tuple[str, ...]]


Named: TypeAlias = ViewPath | RowValue | str
"""What a name stands for. A text is a key of `_OWN`."""


class Filter:
    """Conditions on a job's documents. Each method gives SQL about `pipeline_documents`.

    `counted` is the field whose values are being counted, if any. It tells which list is meant
    where the items of several have a field of one name. With `any_case`, capitals make no
    difference to a column's or a field's text. They never do to an e-mail address. With
    `past_records`, fields are looked for in the records of a document's earlier texts.
    """

    def __init__(
        self,
        tx: Tx,
        job: str,
        where: Mapping[str, Any],
        counted: ViewPath | None = None,
        *,
        any_case: bool = False,
        past_records: bool = False,
    ) -> None:
        self._records = _PAST_RECORDS if past_records else CURRENT_RECORDS
        self._any_case = any_case
        self._sql, self._counted = dialect_of(tx), counted
        self._fields = paths_of(jobs.current_schema(tx, job))
        self._row_names = job_settings.load(tx, job).row_names
        self._values: list[str] = []
        self._conditions = [
            (self.target(tx, job, name, "--where"), storable(as_cell(value).strip()))
            for name, value in where.items()
        ]
        self.id = next((text for target, text in self._conditions if target == "id"), None)
        """The one document that can match, if a condition names it."""

    def target(self, tx: Tx, job: str, name: str, flag: str) -> Named:
        """Find what a name stands for. One that has two meanings, or none, is refused."""
        fields = self._fields_named(name) or self._fields_named(name.removeprefix("record."), True)
        column = self._column(tx, job, name) or self._column(tx, job, name.removeprefix("row."))
        meanings: dict[str, Named] = {f"record.{field.name}": field for field in fields}
        meanings |= {f"row.{name}": column} if column else {}
        if len(meanings) > 1:
            raise UsageError(f"{flag} {name} is ambiguous in {job}: write {' or '.join(meanings)}.")
        if meanings or name in _OWN:
            return next(iter(meanings.values()), name)
        raise UnknownName(
            f"The job {job} has no field or column {name!r}: give {flag} one of "
            f"{listed([*self._row_names, *(field.name for field in self._fields)])}."
        )

    def matches(self) -> Any:
        """The document meets all conditions."""
        return sa.and_(self.row_matches(), self.record_matches())

    def row_matches(self) -> Any:
        """The document meets the conditions on its row and its id."""
        tests = [
            self._row_has(target, text)
            if isinstance(target, RowValue)
            else f"{_OWN['id']} = {self._bind(text)}"
            for target, text in self._conditions
            if isinstance(target, RowValue) or target == "id"
        ]
        return self._clause(tests)

    def lacks_a_column(self) -> Any:
        """The document's row came without a column that a condition names, even an empty one."""
        columns = [target for target, _ in self._conditions if isinstance(target, RowValue)]
        outermost = [RowValue([path[:1] for path in column.paths]) for column in columns]
        tests = [f"NOT {self._any_path(each, None)}" for each in outermost]
        return self._clause([f"({' OR '.join(tests)})"]) if tests else sa.false()

    def record_matches(self, item_index: str | None = None) -> Any:
        """The document's record meets its conditions.

        With `item_index`, which is SQL, they must hold for that item of the counted field's list.
        """
        fields = [(t, text) for t, text in self._conditions if isinstance(t, ViewPath)]
        fields.sort(key=lambda each: str(each[0].to_list))
        tests = [
            self._record_has(list(of_list), item_index)
            for _, of_list in groupby(fields, lambda each: each[0].to_list)
        ]
        tests += [
            self._of_record("", f"{_OWN[target]} = {self._bind(text)}")
            for target, text in self._conditions
            if isinstance(target, str) and target != "id"
        ]
        return self._clause(tests)

    def value(self, target: RowValue | str) -> Any:
        """A document's value for a name that is no field, as text."""
        if isinstance(target, str):
            own = f"(SELECT {_OWN[target]} FROM {CURRENT_RECORDS} WHERE {_IS_ITS_RECORD})"
            return self._column_of(_OWN[target] if target == "id" else own)
        found = [
            self._sql.text_at(self._sql.readable(holder), list(map(self._bind, path)))
            for holder in _ROW
            for path in target.paths
        ]
        return self._column_of(f"coalesce({', '.join(found)})")

    def _fields_named(self, name: str, is_whole: bool = False) -> list[ViewPath]:
        """Find fields by their whole path or, for a field of a list's items, by its end."""
        whole = [field for field in self._fields if field.name == name]
        # A list of objects has no value of its own, but it can be empty.
        whole = (
            whole
            or [
                ViewPath(name, "json", field.to_list, (None,))
                for field in self._fields
                if field.to_list and ".".join(key or "items" for key in field.to_list) == name
            ][:1]
        )
        if is_whole:
            return whole
        inner = [f for f in self._fields if f.name.endswith(f".{name}")]
        place = self._counted and (self._counted.to_list, self._counted.keys[:-1])
        beside = [field for field in inner if (field.to_list, field.keys[:-1]) == place]
        return whole + beside or inner

    def _column(self, tx: Tx, job: str, name: str) -> RowValue | None:
        """Find a column, or a dotted path into one. A column's own name may hold dots too."""
        steps = name.split(".")
        paths = [
            (known, *steps[cut:])
            for cut in range(max(1, len(steps) - _MOST_STEPS), len(steps) + 1)
            for known in self._row_names
            if normal_name(known) == normal_name(".".join(steps[:cut]))
        ]
        if paths and all(len(path) > 1 for path in paths):
            # Only the outermost names are remembered, so the rest is looked for.
            is_there = self._clause([self._any_path(RowValue(paths), None)])
            query = sa.select(documents.c.id).where(documents.c.job == job, is_there)
            if not tx.run(query.limit(1)).first():
                return None
        return RowValue(paths) if paths else None

    def _record_has(self, wanted: list[tuple[ViewPath, str]], item_index: str | None) -> str:
        """Test fields that go through the same list, or through none."""
        first = wanted[0][0]
        items = first.items_sql(self._sql)
        tests = " AND ".join(self._field_is(field, text) for field, text in wanted)
        if items and item_index and self._counted and first.to_list == self._counted.to_list:
            return self._of_record(items, f"{tests} AND {self._sql.position} = {item_index}")
        if items and not any(text for _, text in wanted):  # An empty list has no value either.
            has_record, has_items = (self._of_record(each, "1 = 1") for each in ("", items))
            return f"({self._of_record(items, tests)} OR {has_record} AND NOT {has_items})"
        return self._of_record(items, tests)

    def _of_record(self, items: str, test: str) -> str:
        return f"EXISTS (SELECT 1 FROM {self._records} {items} WHERE {_IS_ITS_RECORD} AND {test})"

    def _field_is(self, field: ViewPath, text: str) -> str:
        kind: Any = {"integer": "big_integer", "date": "text", "timestamp": "text"}.get(field.kind)
        value = replace(field, kind=kind or field.kind).value_sql(self._sql)
        written = f"CAST({value} AS TEXT)"
        if not text:
            return f"coalesce({self._trimmed(written)}, '') = ''"
        if field.kind == "boolean":
            spellings = next(
                (s for s in (["true", "1"], ["false", "0"]) if text.lower() in s), [""]
            )
        elif field.kind == "json":
            spellings = [text, encode(text)]
        elif field.kind not in ("integer", "number", "decimal"):
            return self._is_text(self._trimmed(written), text)
        elif not _NUMBER.fullmatch(text):
            return "1 = 0"
        elif field.kind == "integer":
            spellings = [_whole(text) or ""]
        else:
            type = "NUMERIC" if field.kind == "decimal" else "DOUBLE PRECISION"
            return f"{value} = CAST({self._bind(text)} AS {type})"
        return f"{written} IN ({', '.join(map(self._bind, spellings))})"

    def _row_has(self, target: RowValue, text: str) -> str:
        return self._any_path(target, text) if text else f"NOT {self._any_path(target, '')}"

    def _any_path(self, target: RowValue, text: str | None) -> str:
        """Test for `text`, or with an empty one for any value, or with None for the key alone."""
        tests = [
            self._reaches(self._sql.readable(holder), path, text)
            for holder in _ROW
            for path in target.paths
        ]
        return f"({' OR '.join(tests)})"

    def _reaches(self, holder: str, path: Sequence[str], text: str | None) -> str:
        """Follow keys into a JSON object. A list on the way stands for each of its items."""
        sql, joins, tests = self._sql, [], []
        for depth, step in enumerate(path):
            member, item = f"member_{depth}", f"item_{depth}"
            key, wanted = f"CAST({member}.key AS TEXT)", self._bind(step)
            tests.append(
                f"{_without_style(key)} = {_without_style(wanted)}"
                if depth
                else f"{key} = {wanted}"
            )
            joins.append(f"{'CROSS JOIN' if depth else 'FROM'} {sql.members(holder, member)}")
            within, holder = holder, sql.inside(member)
            if depth + 1 == len(path) or not path[depth + 1].isdecimal():
                is_list = f"{sql.type_of(member)} = 'array'"
                items = sql.members(f"CASE WHEN {is_list} THEN {holder} END", item)
                joins.append(f"LEFT JOIN {items} ON 1 = 1")
                holder = f"CASE WHEN {is_list} THEN {sql.inside(item)} ELSE {holder} END"
        has_value = " OR ".join(self._member_is(each, within, text) for each in (member, item))
        return f"EXISTS (SELECT 1 {' '.join(joins)} WHERE {' AND '.join(tests)} AND ({has_value}))"

    def _member_is(self, member: str, holder: str, text: str | None) -> str:
        """Compare as inputs are read: 7, 7.0 and " 7" are one value, and "007" is another."""
        sql = self._sql
        written = self._trimmed(sql.text_of(member))
        if not text:
            return "1 = 1" if text is None else f"coalesce({written}, '') NOT IN ('', '[]')"
        if not _NUMBER.fullmatch(text):
            return self._is_text(written, text)
        is_number = sql.is_number(member, holder, self._bind(_whole(text) or text))
        return f"({written} = {self._bind(text)} OR {is_number})"

    def _is_text(self, written: str, text: str) -> str:
        if not (self._any_case or _EMAIL.fullmatch(text)):
            return f"{written} = {self._bind(text)}"
        # SQLite lowers only ASCII letters, so the usual spellings of the others are listed.
        spellings = sorted({text, text.lower(), text.upper(), text.title(), text.capitalize()})
        return f"lower({written}) IN ({', '.join(f'lower({self._bind(s)})' for s in spellings)})"

    def _trimmed(self, text_sql: str) -> str:
        return f"{self._sql.trim}({text_sql}, '{_SPACES}')"

    def _bind(self, value: str) -> str:
        """Bind a value as a parameter.

        Users' text is bound, never written into SQL. No name holds a NUL, which marks it.
        """
        self._values.append(value)
        return f"CAST(\0where_{len(self._values) - 1} AS TEXT)"

    def _clause(self, tests: list[str]) -> Any:
        return self._text(" AND ".join(tests)) if tests else sa.true()

    def _column_of(self, sql: str) -> Any:
        return sa.cast(self._text(sql), sa.Text)

    def _text(self, sql: str) -> sa.TextClause:
        bound: list[sa.BindParameter[str]] = [
            sa.bindparam(name, self._values[int(number)], unique=True)
            for name, number in set(re.findall("\0(where_([0-9]+))", sql))
        ]
        return sa.text(sql.replace(":", r"\:").replace("\0", ":")).bindparams(*bound)


_IS_ITS_RECORD = (
    "pointer.job = pipeline_documents.job AND pointer.document_id = pipeline_documents.id"
)


def _whole(text: str) -> str | None:
    """The digits of a number that is whole."""
    number = Decimal(text)
    return str(int(number)) if number == int(number) else None


def _without_style(name_sql: str) -> str:
    """Make `customerId`, `customer_id` and `Customer ID` one name."""
    return f"replace(replace(replace(lower({name_sql}), '_', ''), '-', ''), ' ', '')"
