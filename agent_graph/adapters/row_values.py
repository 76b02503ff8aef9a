"""Reads each cell of exported rows under its column's type, however its tool spelt it."""

import re
from collections.abc import Mapping
from itertools import compress
from typing import Final

from guards.core.errors import InputError
from guards.core.words import counted, listed
from guards.probes.sandbox import Connection, identifier, literal

_NULL_WORDS: Final = "('', 'null', '\\n', 'n/a', 'na', 'nan', 'none', '#n/a')"
_HOW_TO_SPELL: Final = "export dates as 2030-01-31 and numbers as 1234.5"
_DAY_ORDERS: Final = {"day first": "%d/%m/%Y", "month first": "%m/%d/%Y"}
_MONTH_NAMES: Final = ("%d %b %Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y", "%d-%b-%Y")
_UNDER_THREE_PLACES: Final = re.compile(r".*INT(EGER)?|DECIMAL\(\d+, ?[012]\)")
_TIMES: Final = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_ZONED: Final = r"'(?i):\d\d(?:\.\d+)?(?: ?(?:[-+]\d|z$|[a-z][a-z_/]{2}))'"
"""Finds an offset or a zone's name after a time."""
_IN_UTC: Final = r"'(?i)(z|utc|gmt|[-+]00(:?00)?)$'"
_CURRENCY: Final = r"'\p{Sc}'"


def create_table(
    connection: Connection,
    table: str,
    source: str,
    names: Mapping[str, str],
    shown: str,
    types: Mapping[str, str],
    *,
    is_text: bool,
) -> None:
    """Plain values load in one pass. Only a column that has others is looked at more closely."""
    filled = " or ".join(f"{identifier(cell)} is not null" for cell in names)
    rows = f"(from {source} where {filled})"
    values = {cell: _plain(identifier(cell), types[name], is_text) for cell, name in names.items()}

    def create(*more: str) -> None:
        columns = (f"{values[cell]} as {identifier(name)}" for cell, name in names.items())
        listing = ", ".join([*columns, *more])
        connection.execute(f"create or replace table {table} as select {listing} from {rows}")

    flags = {cell: f"warrant_filled_{place}" for place, cell in enumerate(names)}
    create(*(f"{identifier(cell)} is not null as {flag}" for cell, flag in flags.items()))
    unread = ", ".join(f"bool_or({flags[c]} and {identifier(n)} is null)" for c, n in names.items())
    [found] = connection.execute(f"select {unread} from {table}").fetchall()
    if odd := list(compress(names, found)):
        values |= {cell: _spelt(connection, rows, cell, types[names[cell]], shown) for cell in odd}
        create()
    else:
        for flag in flags.values():
            connection.execute(f"alter table {table} drop column {flag}")


def _plain(value: str, kind: str, is_text: bool) -> str:
    """The value under its type, or null where a cast would be a guess."""
    cast = _cast(value, kind, is_text)
    if is_text and kind.startswith(("DATE", "TIMESTAMP")) and not kind.endswith("]"):
        # A cast would take 01/02/24 for a day in the year 1.
        fits = f"substr(ltrim({value}), 2, 2) not similar to '.?[-/ ].?'"
        if "ZONE" not in kind:  # It would also drop an offset without a word.
            fits += f" and not {_has_offset(value)}"
        return f"case when {fits} then {cast} end"
    if is_text and kind == "TIME":
        return f"case when not {_has_offset(value)} then {cast} end"
    if is_text and _UNDER_THREE_PLACES.fullmatch(kind):
        grouped = f"regexp_full_match(trim({value}), '[-+]?[1-9]\\d{{0,2}}\\.\\d{{3}}')"
        return f"case when {value} not like '%.___%' or not {grouped} then {cast} end"
    return cast


def _has_offset(value: str) -> str:
    return f"(regexp_matches({value}, {_ZONED}) and not regexp_matches(trim({value}), {_IN_UTC}))"


def _cast(value: str, kind: str, is_text: bool) -> str:
    cast = f"try_cast({value} as {kind})"
    if kind.endswith(("INT", "INTEGER")):  # A cast would round 1.5 without a word.
        whole = f"try_cast({value} as double) = {cast}"
        if is_text:
            whole = f"not contains({value}, '.') or {whole}"
        return f"case when {whole} then {cast} end"
    return cast


def _spelt(connection: Connection, rows: str, cell: str, kind: str, shown: str) -> str:
    """Return the one reading under which every value fits, or raise InputError."""
    raw = f"trim({identifier(cell)}::varchar)"
    text = f"(case when lower({raw}) not in {_NULL_WORDS} then {raw} end)"
    readings = {}
    if kind.startswith(("DATE", "TIMESTAMP")):
        dashed = f"regexp_replace({text}, '^(\\d\\d?)[.-](\\d\\d?)[.-]', '\\1/\\2/')"
        for order, day in _DAY_ORDERS.items():
            formats = [each + time for each in (day, *_MONTH_NAMES) for time in _TIMES]
            parsed = f"try_strptime({dashed}, {formats!r})::varchar"
            readings[order] = f"case when regexp_matches({text}, '\\d{{4}}') then {parsed} end"
        if kind.startswith("TIMESTAMP"):
            readings["a time zone"] = _in_utc(text)
    elif not kind.endswith("]"):
        signs = (
            f"select count(distinct nullif(regexp_extract({text}, {_CURRENCY}), '')) from {rows}"
        )
        if connection.execute(signs).fetchall()[0][0] > 1:
            raise InputError(f"in `{shown}`, column `{cell}` mixes currencies: export it in one")
        for name, group, point in (("a decimal comma", ".", ","), ("a decimal point", ",", ".")):
            number = f"[-+]?(\\d+|\\d{{1,3}}([{group} ']\\d{{3}})+)([{point}]\\d+)?"
            spaced = f"translate({text}, chr(160) || chr(8239) || chr(8722), '  -')"
            spaced = f"trim(regexp_replace({spaced}, ' ?\\p{{Sc}} ?', ''))"
            # Accounts write a negative number as (12.50) or 12.50-.
            spaced = f"regexp_replace({spaced}, '^\\((.+)\\)$|^(.+)-$', '-\\1\\2')"
            digits = f"replace(regexp_replace({spaced}, '[{group} '']', '', 'g'), '{point}', '.')"
            readings[name] = (
                f"case when regexp_full_match({spaced}, {literal(number)}) then {digits} end"
            )
    values = {"plain": _plain(text, kind, True)}
    values |= {name: _cast(f"({sql})", kind, True) for name, sql in readings.items()}
    unread = ", ".join(f"count({text}) - count({sql})" for sql in values.values())
    [counts] = connection.execute(f"select {unread} from {rows}").fetchall()
    fitting = [name for name, count in zip(values, counts, strict=True) if not count]
    if not fitting:
        amount = counted(min(counts), "value")
        closest = list(values.values())[counts.index(min(counts))]
        odd = f"{text} is not null and ({closest}) is null"
        numbered = f"select row_number() over () as n, {odd} as odd from {rows}"
        [(row,)] = connection.execute(f"select min(n) from ({numbered}) where odd").fetchall()
        zoned = f"select 1 from {rows} where {_has_offset(text)} limit 1"
        if kind.startswith(("DATE", "TIME")) and connection.execute(zoned).fetchall():
            raise InputError(
                f"in `{shown}`, column `{cell}` has a time zone that {kind} would lose, or has "
                "one in only some rows: export it in UTC"
            )
        raise InputError(
            f"in `{shown}`, column `{cell}` has {amount} that {kind} cannot hold, first in data "
            f"row {row:,}: {_HOW_TO_SPELL}, with no row of totals or units"
        )
    if "plain" not in fitting and len(fitting) > 1:
        differ = f"{values[fitting[0]]} is distinct from {values[fitting[1]]}"
        if connection.execute(f"select 1 from {rows} where {differ} limit 1").fetchall():
            raise InputError(
                f"in `{shown}`, column `{cell}` reads both with {listed(fitting)}: {_HOW_TO_SPELL}"
            )
    return values[fitting[0]]


def _in_utc(text: str) -> str:
    """The same moment, of a value that states its zone. DuckDB takes no space before an offset."""
    joined = f"regexp_replace({text}, ' ([-+]\\d\\d):?(\\d\\d)$', '\\1:\\2')"
    moment = f"try(timezone('UTC', try_cast({joined} as timestamptz)))::varchar"
    is_zoned = f"regexp_matches({text}, '^\\d{{4}}') and regexp_matches({text}, {_ZONED})"
    return f"case when {is_zoned} then {moment} end"
