"""The rows that the table should hold, and the writers that add to them between the stages."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from guards.builders.migration.postgres.target import Target
from guards.core.words import counted
from guards.probes import Executor, QueryError, count_rows, diff_rows
from guards.probes.sandbox import identifier
from guards.sql.postgres_values import converted

_EXPECTED: Final = "pg_temp.warrant_expected"
_SPARE: Final = "pg_temp.warrant_spare"
_MOST_SPARE: Final = 8


@dataclass
class ExpectedRows:
    executor: Executor
    target: Target
    written: int = 0
    """How many rows the writers have inserted."""

    def begin(self) -> None:
        """Take out some rows that nothing refers to, which writers can then insert."""
        table, execute = self.target.table, self.executor.execute
        execute(f"DROP TABLE IF EXISTS {_SPARE}, {_EXPECTED}")
        execute(f"CREATE TABLE {_SPARE} AS SELECT 0 AS warrant_turn, * FROM {table} LIMIT 0")
        turn = 0
        for part, place in execute(f"SELECT tableoid, ctid::text FROM {table} ORDER BY ctid DESC"):
            if turn == _MOST_SPARE or count_rows(self.executor, table) <= _MOST_SPARE:
                break
            gone = f"DELETE FROM {table} WHERE (tableoid, ctid) = ({part}, '{place}') RETURNING *"
            with suppress(QueryError):
                execute(f"WITH gone AS ({gone}) INSERT INTO {_SPARE} SELECT {turn}, * FROM gone")
                turn = count_rows(self.executor, _SPARE)
        execute(f"CREATE TABLE {_EXPECTED} AS SELECT * FROM {table}")

    def write(self, column: str, column_type: str = "") -> None:
        """Insert a row that gives the changing value under this name, or with none, lacks it."""
        own, others = identifier(self.target.column.name), self._others(written=True)
        value = converted(own, self.target.column.type, column_type or self.target.column.type)
        names, values = (others, others)
        if column:
            names, values = [*others, identifier(column)], [*others, value]
        row = f"FROM {_SPARE} WHERE warrant_turn = {self.written}"
        # The table's own triggers may change a value, so the others are taken as they come back.
        kept = f"(SELECT {own} {row})"
        if column and any("trigger" in (each.kind, *each.traits) for each in self.target.routines):
            kept = converted(identifier(column), column_type or self._type, self._type)
        returned = ", ".join([*self._others(), kept if column else f"NULL::{self._type}"])
        inserted = self.executor.execute(
            f"WITH new AS (INSERT INTO {self.target.table} ({', '.join(names)})"
            f" OVERRIDING SYSTEM VALUE SELECT {', '.join(values)} {row} RETURNING *)"
            f" INSERT INTO {_EXPECTED} ({', '.join([*self._others(), own])})"
            f" SELECT {returned} FROM new RETURNING 1"
        )
        self.written += len(inserted)

    def fault(self, column: str, column_type: str = "") -> str:
        """Compare every other column and, unless it is "", the changing one under this name."""
        expected = [f"{name}::text AS c{n}" for n, name in enumerate(self._others())]
        actual = list(expected)
        if column:
            own, kind = identifier(self.target.column.name), column_type or self._type
            expected.append(f"{converted(own, self._type, kind)}::text AS c{len(actual)}")
            actual.append(f"{identifier(column)}::text AS c{len(actual)}")
        differing = diff_rows(
            self.executor,
            f"(SELECT {', '.join(expected)} FROM {_EXPECTED}) expected",
            f"(SELECT {', '.join(actual)} FROM {self.target.table}) actual",
            [f"c{n}" for n in range(len(actual))],
        ).differing
        return f"the table differs in {counted(differing, 'row')}" if differing else ""

    def forget_one(self) -> None:
        self.executor.execute(
            f"DELETE FROM {_EXPECTED} WHERE ctid = (SELECT min(ctid) FROM {_EXPECTED})"
        )

    @property
    def count(self) -> int:
        return count_rows(self.executor, _EXPECTED)

    @property
    def _type(self) -> str:
        return self.target.column.type

    def _others(self, *, written: bool = False) -> list[str]:
        live = self.target.migration.live
        return [
            identifier(each.name)
            for each in (live.columns if live else ())
            if each.name != self.target.column.name and not (written and each.is_generated)
        ]
