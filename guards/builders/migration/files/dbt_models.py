"""The dbt files to merge: the compatibility model, its schema tests, and the parity test.

One text serves the warehouse and DuckDB: a name or a type that differs is a Jinja `if`.
"""

import re
from collections.abc import Iterator
from typing import Any, Final

import yaml

from guards.builders.fixtures.specification import Constraint
from guards.builders.fixtures.wording import describe
from guards.builders.migration.draft import PackageDraft
from guards.builders.migration.migration import Migration
from guards.sql.spelling import by_target, in_comment, in_jinja, sql_name, sql_text
from guards.sql.translation import translate_type

_NUMBER: Final = re.compile(r"-?\d+(\.\d+)?")
# dbt puts a generic test's arguments into SQL as they are.
_PLAIN_VALUE: Final = re.compile(r"[\w .,:/+@-]*")
_FAILS_IF: Final = {"minimum": "<", "maximum": ">"}


def dbt_files(draft: PackageDraft) -> dict[str, str]:
    migration = draft.migration
    generic: dict[str, list[Any]] = {}
    singular: dict[str, str] = {}
    for constraint in carried_constraints(migration):
        columns = _tested_columns(constraint, migration)
        if test := _generic_test(constraint, columns, migration):
            tests = generic.setdefault(columns[0], [])
            if test not in tests:
                tests.append(test)
        else:
            path = f"tests/{draft.model_name}_{constraint.kind}_{len(singular) + 1}.sql"
            singular[path] = _singular_test(constraint, columns, draft)
    files = {
        draft.model_path: _model(migration),
        "models/schema.yml": _schema(draft, generic),
        draft.parity_path: _parity_test(draft),
    }
    if migration.dbt_call[0] == "source":
        files["models/sources.yml"] = _sources(migration)
    return files | singular


def carried_constraints(migration: Migration) -> list[Constraint]:
    """The assertions, the declared key, and the column's own NOT NULL, as far as SQL can test."""
    kept: dict[object, Constraint] = {}
    for each in migration.constraints:
        is_own = each.columns == (migration.old,) and migration.is_required
        is_wanted = each.source != "schema" or each.kind == "unique" or is_own
        is_testable = each.kind in (
            "not_null", "unique", "accepted_values", "excluded_values", *_FAILS_IF,
        )  # fmt: skip
        is_dropped = migration.operation == "drop" and migration.old in each.columns
        if is_wanted and is_testable and not is_dropped:
            kept.setdefault((each.kind, each.columns, each.values, each.strict), each)
    return list(kept.values())


def dbt_relation(migration: Migration) -> str:
    call, *names = migration.dbt_call
    return f"{{{{ {call}({', '.join(map(repr, names))}) }}}}"


def dumped(document: dict[str, Any]) -> str:
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=100)


def _model(migration: Migration) -> str:
    old, new = _name(migration.old, migration), _name(migration.new, migration)
    said_old, said_new = in_comment(migration.old), in_comment(migration.new)
    items = [_name(name, migration) for name in migration.columns]
    if migration.operation == "drop":
        purpose = f"The table as it will be without {said_old}, for readers to try first."
        items.remove(old)
    else:
        purpose = (
            f"Offers both {said_old} and {said_new}, and outlives the contract stage.\n"
            "-- A reader that cannot move in time can select from here."
        )
        items[items.index(old)] = f"{_as_before(migration)} as {old}"
        typed = f"{_cast(old, migration.new_type, migration)} as " if migration.keeps_name else ""
        items.append(typed + new)
    listing = ",\n    ".join(items)
    return (
        f"-- {purpose}\n{{{{ config(materialized='view') }}}}\n\n"
        f"select\n    {listing}\nfrom {dbt_relation(migration)}\n"
    )


def _parity_test(draft: PackageDraft) -> str:
    migration, table = draft.migration, dbt_relation(draft.migration)
    if migration.operation == "drop":
        return (
            f"-- Fails if the table has other rows without {in_comment(migration.old)}.\n"
            "select with_column.row_count as rows_with, without_column.row_count as rows_without\n"
            f"from (select count(*) as row_count from {table}) with_column\n"
            f"cross join (select count(*) as row_count from {{{{ ref('{draft.model_name}') }}}})"
            " without_column\nwhere with_column.row_count <> without_column.row_count\n"
        )
    old, new = _name(migration.old, migration), _name(migration.new, migration)
    back = _cast(new, migration.old_type, migration) if migration.operation == "retype" else new
    conditions = [
        f"{old} <> {back}",
        f"({old} is null and {new} is not null)",
        f"({old} is not null and {new} is null)",
    ]
    if migration.new_length:  # DuckDB, like some warehouses, does not enforce a length.
        length = migration.facts.length_function
        conditions.append(f"{by_target(length, 'length')}({new}) > {migration.new_length}")
    differs = "\n    or ".join(conditions)
    return (
        f"-- Fails for each row in which {in_comment(migration.new)} does not hold the value of "
        f"{in_comment(migration.old)}.\n-- Delete it with the contract stage.\n"
        f"select {old}, {new}\nfrom {table}\nwhere {differs}\n"
    )


def _schema(draft: PackageDraft, tests: dict[str, list[Any]]) -> str:
    migration = draft.migration
    described = dict.fromkeys(tests, "")
    if migration.new:
        if not migration.keeps_name:
            described[migration.old] = f"Deprecated: read {migration.new} instead."
        described[migration.new] = migration.column.description
    columns = []
    for name, text in described.items():
        entry = {"name": name, "description": in_jinja(text), "data_tests": tests.get(name)}
        if _is_plain(name, migration):
            columns.append({key: value for key, value in entry.items() if value})
    about = (
        f"{'.'.join(migration.relation_parts)} during the {migration.operation} of {migration.old}."
    )
    model = {"name": draft.model_name, "description": in_jinja(about)}
    return dumped({"version": 2, "models": [model | ({"columns": columns} if columns else {})]})


def _sources(migration: Migration) -> str:
    _, source, name = migration.dbt_call
    *namespace, table = map(in_jinja, migration.relation_parts)
    place = dict(zip(("database", "schema")[2 - len(namespace) :], namespace, strict=True))
    entry = {"name": name} | ({"identifier": table} if table != name else {})
    return dumped({"version": 2, "sources": [{"name": source, **place, "tables": [entry]}]})


def _tested_columns(constraint: Constraint, migration: Migration) -> list[str]:
    """After a retype, a rule about values still speaks of the old type, which the model keeps."""
    moves = migration.operation == "rename" or constraint.kind in ("not_null", "unique")
    return [migration.new if moves and c == migration.old else c for c in constraint.columns]


def _generic_test(constraint: Constraint, columns: list[str], migration: Migration) -> Any:
    if len(columns) > 1 or not _is_plain(columns[0], migration):
        return None
    if constraint.kind in ("not_null", "unique"):
        return constraint.kind
    if constraint.kind == "accepted_values" and all(map(_PLAIN_VALUE.fullmatch, constraint.values)):
        quoted = {} if _is_text(constraint, migration) else {"quote": False}
        return {"accepted_values": {"arguments": {"values": list(constraint.values), **quoted}}}
    return None


def _singular_test(constraint: Constraint, columns: list[str], draft: PackageDraft) -> str:
    migration = draft.migration
    names = [_name(name, migration) for name in columns]
    listing, values = ", ".join(names), ", ".join(_values(constraint, migration))
    if constraint.kind == "unique":
        present = " and ".join(f"{name} is not null" for name in names)
        condition = f"{present}\ngroup by {listing}\nhaving count(*) > 1"
    elif constraint.kind in _FAILS_IF:
        side = _FAILS_IF[constraint.kind]
        operator = f"{side}=" if constraint.strict else side
        condition = f"{listing} {operator} {values}"
    else:
        fails = {"accepted_values": f"not in ({values})", "excluded_values": f"in ({values})"}
        condition = f"{listing} {fails.get(constraint.kind, 'is null')}"
    said = describe(constraint, {})
    for sign, words in ((">=", "at least"), ("<=", "at most"), (">", "above"), ("<", "below")):
        said = said.replace(f" {sign} ", f" is {words} ")
    return (
        f"-- The catalog says that {in_comment(said)}.\n"
        f"select {listing}\nfrom {{{{ ref('{draft.model_name}') }}}}\nwhere {condition}\n"
    )


def _values(constraint: Constraint, migration: Migration) -> Iterator[str]:
    is_text = _is_text(constraint, migration)
    for value in constraint.values:
        yield (
            by_target(*(sql_text(value, d) for d in (migration.dialect, "duckdb")))
            if is_text
            else value
        )


def _is_text(constraint: Constraint, migration: Migration) -> bool:
    column = migration.stored.column(constraint.columns[0])
    is_bare = all(_NUMBER.fullmatch(v) or v in ("true", "false") for v in constraint.values)
    return not (is_bare and column and column.logical_type in ("number", "boolean"))


def _as_before(migration: Migration) -> str:
    new = _name(migration.final, migration)
    return _cast(new, migration.old_type, migration) if migration.type_to_restore else new


def _cast(value: str, kind: str, migration: Migration) -> str:
    own = migration.cast_type(kind)
    duckdb = translate_type(own, migration.dialect)
    if own.upper().startswith("NUMBER(") and migration.dialect == "snowflake":
        own = duckdb  # DECIMAL is Snowflake's other word for it.
    # `VARCHAR(80)` needs no second spelling, though DuckDB's own word for it is `TEXT(80)`.
    is_shared = re.fullmatch(r"(?i)varchar(\(\d+\))?", own) or own.upper().split() == duckdb.split()
    return f"cast({value} as {by_target(own, own if is_shared else duckdb)})"


def _name(name: str, migration: Migration) -> str:
    own = migration.spelt(name)
    is_shared = own == name or own.startswith('"')
    return by_target(own, own if is_shared else sql_name(name, "duckdb"))


def _is_plain(name: str, migration: Migration) -> bool:
    return migration.spelt(name) == name
