"""Loads rows that a person exported, as CSV or Parquet, under the types of the table's schema.

No message quotes a value: these are production rows, and messages are traced.
"""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final, NamedTuple, TextIO

import duckdb

from agent_graph.adapters.row_values import create_table
from guards.core.errors import InputError
from guards.core.field_paths import matching_names
from guards.probes.sandbox import Connection, identifier, literal

MAX_FILE_BYTES: Final = 2 * 2**30
MAX_COLUMNS: Final = 20_000
_HEADER_CHARACTERS: Final = 2**20
_LINE_CHARACTERS: Final = 2**21
_SEPARATORS: Final = (",", ";", "\t", "|")
_HEADER_LINES: Final = 30
_FOOTER: Final = re.compile(r"\(\d+ rows?\)")
_RULE: Final = re.compile(r"-+(\+-+)*")
"""psql ends its rows with their count and, if it aligns them, underlines the header."""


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
            create_table(connection, table, source, names, shown, types, is_text=False)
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

    def load(file: Path) -> None:
        source = _csv_source(file, header, names)
        create_table(connection, table, source, names, shown, types, is_text=True)

    if not _ends_in_count(path):
        # DuckDB takes mixed line ends only in a mode that also drops surplus cells unsaid.
        with suppress(duckdb.InvalidInputException):
            load(path)
            return names
    with TemporaryDirectory() as scratch:
        _copy_evenly(path, Path(scratch, "rows.csv"), header)
        load(Path(scratch, "rows.csv"))
    return names


def _ends_in_count(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 100))
        last = file.read().strip().rpartition(b"\n")[2]
    return bool(_FOOTER.fullmatch(last.decode(errors="replace")))


def _copy_evenly(path: Path, copy: Path, header: _Header) -> None:
    """Write the rows again with one kind of line end, and with blank lines emptied."""
    with (
        path.open(encoding="utf-8-sig", newline="") as file,
        copy.open("w", encoding="utf-8", newline="") as target,
    ):
        lines = islice(_whole_lines(file), header.line, None)
        target.write("\r\n" * header.line)
        rows: Iterator[list[str]] = csv.reader(lines, delimiter=header.separator, strict=True)
        if _ends_in_count(path):
            rows = _without_decoration(rows)
        csv.writer(target, delimiter=header.separator).writerows(
            row if "".join(row).strip() else [] for row in rows
        )


def _without_decoration(rows: Iterator[list[str]]) -> Iterator[list[str]]:
    is_aligned = False
    for number, row in enumerate(rows):
        alone = row[0] if len(row) == 1 else ""
        if number == 1 and _RULE.fullmatch(alone):
            is_aligned = True
        elif not _FOOTER.fullmatch(alone):
            yield [cell.strip() for cell in row] if is_aligned else row


def _whole_lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(_LINE_CHARACTERS):
        if len(line) == _LINE_CHARACTERS:
            raise csv.Error
        yield line


def _find_header(path: Path, shown: str, types: Mapping[str, str]) -> _Header:
    """The header is the line that names the most columns, whatever stands above it."""
    with path.open(encoding="utf-8-sig") as file:
        lines = list(islice(io.StringIO(file.read(_HEADER_CHARACTERS)), _HEADER_LINES))
    known = set(map(_bare, types))
    readings = [
        (sum(_bare(cell) in known for cell in cells), -number, separator, cells)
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
    by_bare: defaultdict[str, list[str]] = defaultdict(list)
    for name in types:
        by_bare[_bare(name)].append(name)
    alike = ((cell, by_bare[_bare(cell)]) for cell in header)
    found = [(cell, matching_names(cell.strip(), names) or names) for cell, names in alike]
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


def _bare(name: str) -> str:
    """BI tools write `order_id` as `Order Id`."""
    return re.sub(r"[\s_-]+", "_", name.strip().lower())
