"""Values for a workflow's requests, from one generated row of each table."""

import json
from collections.abc import Mapping
from typing import Any

from guards.builders.fixtures import rows_sql, specify
from guards.core.errors import InputError
from guards.core.snapshot import Snapshot
from guards.probes.sandbox import identifier, open_sandbox


def generated_values(snapshot: Snapshot, wanted: Mapping[str, tuple[str, str]]) -> dict[str, Any]:
    """`wanted` gives each variable's table and column. The row is the one with the fewest nulls."""
    tables = sorted({urn for urn, _ in wanted.values()})
    specification = specify(snapshot, tables, rows=20)
    if specification.refusals:
        raise InputError(f"no request values can be made: {specification.refusals[0].message}")
    values: dict[str, Any] = {}
    with open_sandbox() as connection:
        for number, urn in enumerate(tables):
            columns = {variable: name for variable, (table, name) in wanted.items() if table == urn}
            if lacking := [
                name for name in columns.values() if not snapshot.assets[urn].column(name)
            ]:
                raise InputError(
                    f"`{snapshot.assets[urn].name}` has no column `{lacking[0]}`: mend `fixtures`"
                )
            rows = rows_sql(specification, specification.table_for(urn))
            connection.execute(f"create table t{number} as {rows}")
            names = list(map(identifier, columns.values()))
            nulls = " + ".join(f"({name} is null)::int" for name in names)
            cells = ", ".join(f"to_json({name})" for name in names)
            [row] = connection.execute(
                f"select {cells} from t{number} order by {nulls}, rowid limit 1"
            ).fetchall()
            values |= {v: json.loads(cell or "null") for v, cell in zip(columns, row, strict=True)}
    return values
