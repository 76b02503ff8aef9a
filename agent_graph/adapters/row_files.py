"""Loads rows that a person exported, as CSV or Parquet, under the types of the table's schema.

No message quotes a value: these are production rows, and messages are traced.
"""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import compress, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final, NamedTuple, TextIO

import duckdb

from guards.core.errors import InputError
from guards.core.field_paths import matching_names
from guards.core.words import counted, listed
from guards.probes.sandbox import Connection, identifier, literal

MAX_FILE_BYTES: Final = 2 * 2**30
MAX_COLUMNS: Final = 20_000
_HEADER_CHARACTERS: Final = 2**20
_LINE_CHARACTERS: Final = 2**21
_SEPARATORS: Final = (",", ";", "\t", "|")
_HEADER_LINES: Final = 30
_NULL_WORDS: Final = "('', 'null', '\\n', 'n/a', 'na', 'nan', 'none', '#n/a')"
_HOW_TO_SPELL: Final = "export dates as 2030-01-31 and numbers as 1234.5"
_DAY_ORDERS: Final = {"day first": "%d/%m/%Y", "month first": "%m/%d/%Y"}
_MONTH_NAMES: Final = ("%d %b %Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y", "%d-%b-%Y")
_UNDER_THREE_PLACES: Final = re.compile(r".*INT(EGER)?|DECIMAL\(\d+, ?[012]\)")
_TIMES: Final = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


class _Header(NamedTuple):
    line: int
    """Counted from 0."""
    separator: str
    cells: list[str]
    is_spaced: bool


def load_rows(
    connection: Connection, table: str, path: Path, shown: str, types: Mapping[str, str]
) -> dict[str, str]:
    """Create the table, and return its columns with their types. `shown` names the file."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"`{shown}` is over 2 GiB: export only the rows around the failure")
        if not path.is_file():
            raise InputError(f"`{shown}` is not a regular file: save the rows in one")
        with path.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
        if is_parquet:
            source = f"read_parquet({_exact(path)})"
            names = _schema_names(connection.sql(f"from {source}").columns, shown, types)
            _create(connection, table, source, names, shown, types, is_text=False)
        else:
            names = _load_csv(connection, table, path, shown, types)
    except OSError as error:
        raise InputError(f"cannot read `{shown}` ({error.strerror}): check the path") from None
    except UnicodeDecodeError:
        raise InputError(f"`{shown}` is not UTF-8 text: save it as CSV UTF-8") from None
    except duckdb.OutOfMemoryException:
        raise InputError(f"`{shown}` does not fit in memory: export fewer rows") from None
    except (duckdb.Error, csv.Error) as error:
        line = str(error).partition("Line: ")[2].partition("\n")[0]
        place = f" at line {line}" if line.isdigit() else ""
        raise InputError(
            f"`{shown}` is not well-formed{place}: export it again as UTF-8, with "
            "as many cells in each line as in the header"
        ) from None
    return {name: types[name] for name in names.values()}


def _exact(path: Path) -> str:
    """DuckDB reads a path as a pattern."""
    return literal("".join(f"[{c}]" if c in "*?[" else c for c in str(path)))


def _load_csv(
    connection: Connection, table: str, path: Path, shown: str, types: Mapping[str, str]
) -> dict[str, str]:
    header = _find_header(path, shown, types)
    names = _schema_names([cell for cell in header.cells if cell.strip()], shown, types)
    try:
        _create(
            connection, table, _csv_source(path, header, names), names, shown, types, is_text=True
        )
    except duckdb.InvalidInputException:
        # DuckDB takes mixed line ends only in a mode that also drops surplus cells unsaid.
        with TemporaryDirectory() as scratch:
            copy = Path(scratch, "rows.csv")
            _copy_evenly(path, copy, header)
            _create(
                connection,
                table,
                _csv_source(copy, header, names),
                names,
                shown,
                types,
                is_text=True,
            )
    return names


def _copy_evenly(path: Path, copy: Path, header: _Header) -> None:
    """Write the rows again with one kind of line end, and with blank lines emptied."""
    with (
        path.open(encoding="utf-8-sig", newline="") as file,
        copy.open("w", encoding="utf-8", newline="") as target,
    ):
        lines = islice(_whole_lines(file), header.line, None)
        target.write("\r\n" * header.line)
        rows = csv.reader(lines, delimiter=header.separator, strict=True)
        csv.writer(target, delimiter=header.separator).writerows(
            row if "".join(row).strip() else [] for row in rows
        )


def _whole_lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(_LINE_CHARACTERS):
        if len(line) == _LINE_CHARACTERS:
            raise csv.Error
        yield line


def _find_header(path: Path, shown: str, types: Mapping[str, str]) -> _Header:
    """The header is the line that names the most columns, whatever stands above it."""
    with path.open(encoding="utf-8-sig") as file:
        lines = list(islice(io.StringIO(file.read(_HEADER_CHARACTERS)), _HEADER_LINES))
    known = {name.lower() for name in types}
    readings = [
        (sum(cell.strip().lower() in known for cell in cells), -number, separator, cells)
        for number, line in enumerate(lines)
        for separator in _SEPARATORS
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    ]
    score, number, separator, cells = max(readings, key=lambda r: r[:2], default=(0, 0, "", []))
    if not score:
        raise InputError(f"`{shown}` has no header with the table's columns: add one")
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"`{shown}` has over {MAX_COLUMNS:,} columns: export the table's alone")
    return _Header(-number, separator, cells, is_spaced=f"{separator} " in lines[-number])


def _csv_source(path: Path, header: _Header, names: Mapping[str, str]) -> str:
    columns = ", ".join(f"'c{place}': 'VARCHAR'" for place in range(len(header.cells)))
    quoting = """quote = '"', escape = '"'"""
    options = f"header = true, skip = {header.line}, delim = {literal(header.separator)}, {quoting}"
    source = f"read_csv({_exact(path)}, auto_detect = false, {options}, columns = {{{columns}}})"
    value = "nullif(regexp_replace(c{}, '^ ', ''), '')" if header.is_spaced else "c{}"
    aliases = ", ".join(
        f"{value.format(n)} as {identifier(cell)}"
        for n, cell in enumerate(header.cells)
        if cell in names
    )
    return f"(select {aliases} from {source})"


def _schema_names(header: Sequence[str], shown: str, types: Mapping[str, str]) -> dict[str, str]:
    """A column that the table lacks is left out, unless it may be one of its own, misspelt."""
    found = [(cell, matching_names(cell.strip(), types)) for cell in header]
    own = [(cell, names[0]) for cell, names in found if len(names) == 1]
    if not own:
        raise InputError(f"`{shown}` has none of the table's columns: export it from the table")
    taken = {name for _, name in own}
    if len(taken) < len(own):
        raise InputError(f"`{shown}` names a column twice: keep one of each")
    absent = {name.lower(): name for name in types if name not in taken}
    for cell in (cell for cell, names in found if len(names) != 1):
        for near in get_close_matches(cell.strip().lower(), absent, n=1):
            raise InputError(
                f"`{shown}` has `{cell}`, which the table lacks: call it `{absent[near]}`, "
                "or leave it out"
            )
    return dict(own)


def _create(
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
        return f"case when substr(ltrim({value}), 2, 2) not similar to '.?[-/ ].?' then {cast} end"
    if is_text and _UNDER_THREE_PLACES.fullmatch(kind):
        grouped = f"regexp_full_match(trim({value}), '[-+]?[1-9]\\d{{0,2}}\\.\\d{{3}}')"
        return f"case when {value} not like '%.___%' or not {grouped} then {cast} end"
    return cast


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
    elif not kind.endswith("]"):
        for name, group, point in (("a decimal comma", ".", ","), ("a decimal point", ",", ".")):
            number = f"[-+]?(\\d+|\\d{{1,3}}([{group} ']\\d{{3}})+)([{point}]\\d+)?"
            spaced = f"translate({text}, chr(160) || chr(8239) || chr(8722), '  -')"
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
