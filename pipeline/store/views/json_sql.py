"""Reading typed values out of JSON, in each database's SQL. What does not fit is NULL."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

from pipeline.store.views.fields import Kind

ColumnKind: TypeAlias = Kind | Literal["big_integer", "list"]


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Sqlite:
    most_columns = 2000
    trim = "trim"
    position = "item.key"
    item = "CASE WHEN item.type = 'object' THEN item.value END"

    def literal(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def opaque(self, text: str) -> str:
        """A literal that the planner must not look up in its statistics, such as a job's name."""
        return self.literal(text)

    def member(self, source: str, key: str | None, kind: ColumnKind) -> str:
        if key is not None and re.search(r'["\\\x00-\x1f]|^$', key):  # A path cannot spell these.
            found = f"FROM json_each({source}) AS member WHERE member.key = {self.literal(key)}"
            return f"(SELECT {self._typed('member.type', 'member.value', kind)} {found})"
        path = self.literal("$" if key is None else f'$."{key}"')
        return self._at_path(source, path, kind)

    def _at_path(self, source: str, path: str, kind: ColumnKind) -> str:
        type, value = f"json_type({source}, {path})", f"json_extract({source}, {path})"
        if kind == "big_integer":
            # SQLite would round it. Only a list of several paths is given as it is written.
            twice = f"json_extract({source}, {path}, {path})"
            digits = f"substr({twice}, 2, (length({twice}) - 3) / 2)"
            is_rounded = f"{type} = 'integer' AND typeof({value}) = 'real'"
            return f"CASE WHEN {is_rounded} THEN {digits} ELSE {self._typed(type, value, kind)} END"
        return self._typed(type, value, kind)

    def computed_once(self, value: str) -> tuple[str, str]:
        """A join that works out a value only for the rows that are chosen, and the value."""
        return "", value

    def parse(self, source: str) -> tuple[str, str]:
        """A join that parses JSON once for all its members, and what to read them from."""
        return "", source

    def whole_item(self, kind: ColumnKind) -> str:
        if kind == "big_integer":
            return self._at_path("item.json", "item.fullkey", kind)
        return self._typed("item.type", "item.value", kind)

    def each_item(self, source: str, key: str | None) -> str:
        return f"json_each({self.member(source, key, 'list')}) AS item"

    def nested(self, source: str, key: str | None) -> str:
        return self.member(source, key, "json")

    def readable(self, source: str) -> str:
        """A row's JSON, made safe to read the members of."""
        return source

    def members(self, source: str, alias: str) -> str:
        """A table of an object's members or a list's items, each with its `key`."""
        return f"json_each({source}) AS {alias}"

    def inside(self, member: str) -> str:
        """The member's JSON if that is an object or a list, and otherwise NULL."""
        return f"CASE WHEN {member}.type IN ('array', 'object') THEN {member}.value END"

    def type_of(self, member: str) -> str:
        return f"{member}.type"

    def text_of(self, member: str) -> str:
        is_boolean = f"{member}.type IN ('true', 'false')"
        return f"CASE WHEN {is_boolean} THEN {member}.type ELSE CAST({member}.value AS TEXT) END"

    def text_at(self, source: str, keys: Sequence[str]) -> str:
        """The text of the member that `keys`, which are SQL, lead to."""
        member = f"step_{len(keys)}"
        found = self.text_at(self.inside(member), keys[1:]) if keys[1:] else self.text_of(member)
        return (
            f"(SELECT {found} FROM {self.members(source, member)} WHERE {member}.key = {keys[0]})"
        )

    def is_number(self, member: str, holder: str, digits: str) -> str:
        # SQLite rounds an integer of over 64 bits, so its digits are looked for in the JSON too.
        is_exact = f"typeof({member}.value) = {member}.type OR instr({holder}, {digits}) > 0"
        is_equal = f"{member}.value = CAST({digits} AS NUMERIC)"
        return f"({member}.type IN ('integer', 'real') AND {is_equal} AND ({is_exact}))"

    def _typed(self, type: str, value: str, kind: ColumnKind) -> str:
        if kind == "json":
            return (
                f"CASE WHEN {type} IN ('array', 'object') THEN {value} "
                f"WHEN {type} IN ('true', 'false') THEN {type} "
                f"WHEN {type} <> 'null' THEN json_quote({value}) END"
            )
        fits, affinity = {
            "integer": (f"{type} IN ('integer', 'real') AND {value} = CAST({value} AS INT)", "INT"),
            "number": (f"{type} IN ('integer', 'real')", "REAL"),
            "boolean": (f"{type} IN ('true', 'false')", "INT"),
            "date": (f"{type} = 'text' AND date({value}, '+0 days') = {value}", "TEXT"),
            "timestamp": (f"{type} = 'text' AND datetime({value}) IS NOT NULL", "TEXT"),
            "text": (f"{type} = 'text'", "TEXT"),
            "list": (f"{type} = 'array'", "TEXT"),
            "decimal": (
                f"{type} IN ('integer', 'real', 'text') AND {value} = CAST({value} AS NUMERIC)",
                "NUMERIC",
            ),
        }["integer" if kind == "big_integer" else kind]
        return f"CAST(CASE WHEN {fits} THEN {value} END AS {affinity})"


class Postgres:
    most_columns = 1600
    trim = "btrim"
    position = "item.position - 1"
    item = "item.value"

    def literal(self, text: str) -> str:
        return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"

    def opaque(self, text: str) -> str:
        return f"(SELECT {self.literal(text)})"

    def member(self, source: str, key: str | None, kind: ColumnKind) -> str:
        found = self.nested(source, key)
        text = f"({found} #>> '{{}}')"
        type = f"jsonb_typeof({found})" if source == _PARSED else f"json_typeof({found})"
        real_day = (
            f"substr({text}, 9, 2)::int <= extract(day FROM "
            f"(left({text}, 8) || '01')::date + interval '1 month -1 day')"
        )
        # The tests are nested, since only CASE promises to test before it casts.
        fits, and_then, cast = {
            "text": (f"{type} = 'string'", "true", "text"),
            "boolean": (f"{type} = 'boolean'", "true", "boolean"),
            "number": (
                f"{type} = 'number'",
                f"abs({text}::numeric) < 1.7976931348623158e308",
                "double precision",
            ),
            "integer": (
                f"{type} = 'number'",
                f"{text}::numeric % 1 = 0 AND {text}::numeric BETWEEN {-(2**63)} AND {2**63 - 1}",
                "numeric::bigint",
            ),
            "big_integer": (f"{type} = 'number'", f"{text}::numeric % 1 = 0", "numeric"),
            "decimal": (f"{text} ~ '^{_DECIMAL}$'", f"length({text}) < 2000", "numeric"),
            "date": (f"{text} ~ '^{_DATE}$'", real_day, "date"),
            "timestamp": (f"{text} ~* '^{_DATE}{_TIME}$'", real_day, "timestamptz"),
            "json": (f"{type} <> 'null'", "true", "jsonb"),
        }[kind]
        value = found if kind == "json" else text
        return f"CASE WHEN {fits} THEN CASE WHEN {and_then} THEN {value}::{cast} END END"

    def computed_once(self, value: str) -> tuple[str, str]:
        # A plain condition on the value would be tested on every result, before any join.
        return f"CROSS JOIN LATERAL (SELECT {value} OFFSET 0) AS once(value)", "once.value"

    def parse(self, source: str) -> tuple[str, str]:
        # Without the OFFSET, the planner would copy the cast into every column again.
        return (
            f"CROSS JOIN LATERAL (SELECT {source}::jsonb OFFSET 0) AS parsed(whole)",
            _PARSED,
        )

    def whole_item(self, kind: ColumnKind) -> str:
        return self.member(self.item, None, kind)

    def each_item(self, source: str, key: str | None) -> str:
        found = self.nested(source, key)
        listed = f"CASE WHEN json_typeof({found}) = 'array' THEN {found} END"
        return f"json_array_elements({listed}) WITH ORDINALITY AS item(value, position)"

    def nested(self, source: str, key: str | None) -> str:
        return source if key is None else f"({source} -> {self.literal(key)})"

    def readable(self, source: str) -> str:
        # PostgreSQL refuses to read any member of an object that holds a NUL or half a character.
        # Escaped backslashes are respelled first, so that none is taken for the start of an escape.
        respelled = f"replace({source}::text, {self.literal(_BACKSLASH)}, {self.literal(_ESCAPE)})"
        unreadable, stand_in = self.literal(_UNREADABLE), self.literal(r"\\ufffd")
        return f"regexp_replace({respelled}, {unreadable}, {stand_in}, 'g')::json"

    def members(self, source: str, alias: str) -> str:
        def of_type(type: str) -> str:
            return f"CASE WHEN json_typeof(whole) = '{type}' THEN whole END"

        return (
            f"LATERAL (SELECT key, value FROM (SELECT {source} OFFSET 0) AS held(whole), LATERAL ("
            f"SELECT key, value FROM json_each({of_type('object')}) UNION ALL "
            f"SELECT (n - 1)::text, value FROM json_array_elements({of_type('array')}) "
            f"WITH ORDINALITY AS listed(value, n)) AS found) AS {alias}"
        )

    def inside(self, member: str) -> str:
        return f"{member}.value"

    def type_of(self, member: str) -> str:
        return f"json_typeof({member}.value)"

    def text_of(self, member: str) -> str:
        return f"({member}.value #>> '{{}}')"

    def text_at(self, source: str, keys: Sequence[str]) -> str:
        return f"json_extract_path_text({source}, {', '.join(keys)})"

    def is_number(self, member: str, holder: str, digits: str) -> str:
        is_equal = f"{self.text_of(member)}::numeric = {digits}::numeric"
        return f"CASE WHEN {self.type_of(member)} = 'number' THEN {is_equal} ELSE false END"


_PARSED = "parsed.whole"
"""The only source that is jsonb. All others are json."""
_BACKSLASH, _ESCAPE, _UNREADABLE = r"\\", r"\u005c", r"\\u(0000|d[89a-f]..)"

_DECIMAL = "-?[0-9]+([.][0-9]+)?([eE][-+]?[0-9]{1,4})?"
_DATE = "(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
_TIME = (
    "[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?"
    "(Z|[+-](0[0-9]|1[0-5]):[0-5][0-9])?"
)
