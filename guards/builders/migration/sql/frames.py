"""How a script in each dialect is made atomic, and stops before it would lose a value."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from textwrap import wrap
from typing import Final

_STOP_NOTE: Final = "-- Stop here if "
_DEFERRED: Final = "EXEC (N'"


@dataclass(frozen=True, slots=True)
class Frame:
    opening: str = ""
    closing: str = ""
    stop: str = "SELECT 1 / CASE WHEN count(*) = 0 THEN 1 ELSE 0 END FROM {rows};"
    """Raises if there are any `rows`."""
    compiles_whole: bool = False
    """A statement cannot name a column that an earlier one of the same batch adds."""


_BY_CHECK: Final = """\
CREATE TEMPORARY TABLE warrant_check (found bigint, CONSTRAINT values_differ CHECK (found = 0));
INSERT INTO warrant_check SELECT count(*) FROM {rows};
DROP {temporary}TABLE warrant_check;"""
_FRAMES: Final[Mapping[str, Frame]] = {
    # A script of these three ends at its first error.
    "bigquery": Frame(stop="ASSERT NOT EXISTS (SELECT 1 FROM {rows}) AS 'The values differ';"),
    "databricks": Frame(stop="SELECT assert_true(count(*) = 0, 'The values differ') FROM {rows};"),
    "trino": Frame(),
    # It cannot require a column in the transaction that has filled it.
    "duckdb": Frame(".bail on", stop="SELECT error('The values differ') FROM {rows} LIMIT 1;"),
    "mysql": Frame(
        "SET SESSION lock_wait_timeout = 5, sql_mode = concat(@@sql_mode, ',STRICT_ALL_TABLES');",
        stop=_BY_CHECK.replace("{temporary}", "TEMPORARY "),
    ),
    "oracle": Frame("WHENEVER SQLERROR EXIT FAILURE ROLLBACK\nSET DEFINE OFF", "COMMIT;"),
    "snowflake": Frame(
        "EXECUTE IMMEDIATE $$\nDECLARE\n"
        "  differing EXCEPTION (-20001, 'The values differ');\nBEGIN",
        "END;\n$$;",
        "IF (EXISTS (SELECT 1 FROM {rows})) THEN\n  RAISE differing;\nEND IF;",
    ),
    "sqlite": Frame(".bail on\nBEGIN;", "COMMIT;", _BY_CHECK.replace("{temporary}", "")),
    "tsql": Frame(
        "SET XACT_ABORT ON;\nBEGIN TRY\nBEGIN TRANSACTION;",
        "COMMIT;\nEND TRY\nBEGIN CATCH\n  IF @@TRANCOUNT > 0 ROLLBACK;\n  THROW;\nEND CATCH;",
        "IF EXISTS (SELECT 1 FROM {rows})\n  THROW 50000, 'The values differ', 1;",
        compiles_whole=True,
    ),
}
_IN_TRANSACTION: Final = Frame("BEGIN;", "COMMIT;")


def frame_of(dialect: str) -> Frame:
    return _FRAMES.get(dialect, _IN_TRANSACTION)


def stop_for_rows(rows: str, reason: str, dialect: str) -> str:
    return f"{_STOP_NOTE}{reason}.\n{frame_of(dialect).stop.format(rows=rows)}"


def framed(dialect: str, purpose: str, statements: Iterable[str]) -> str:
    frame = frame_of(dialect)
    heading = "\n".join(f"-- {line}" for line in wrap(purpose, 96))
    ended = (_ended(statement, frame) for statement in statements if statement)
    return "\n\n".join(filter(None, [heading, frame.opening, *ended, frame.closing])) + "\n"


def unframed(text: str, dialect: str) -> Iterator[str]:
    """Yield the statements that change the table, which any engine can be given."""
    frame = frame_of(dialect)
    for part in text.replace(f"\n\n{frame.opening}\n", "\n\n", 1).split("\n\n"):
        part = part.lstrip("\n")
        if frame.closing and part.startswith(frame.closing):
            yield part.removeprefix(frame.closing)
        elif part.startswith(_DEFERRED):
            yield part.strip().removeprefix(_DEFERRED).removesuffix("');").replace("''", "'")
        elif not part.startswith(_STOP_NOTE):
            yield part


def _ended(statement: str, frame: Frame) -> str:
    if statement.startswith("--"):
        return statement
    if frame.compiles_whole and statement.startswith("UPDATE"):
        quoted = statement.replace("'", "''")
        return f"{_DEFERRED}{quoted}');"
    return f"{statement};"
