"""A repair is one query over `bad` and `trusted` that gives the same answer every time."""

import json
import re
from collections.abc import Iterator
from typing import Any, Final

from guards.core.words import listed
from guards.probes import (
    Executor,
)
from guards.probes.sandbox import literal
from guards.sql.parsing import MAX_SQL_CHARACTERS

TABLES: Final = ("bad", "trusted")
_TABLE_FUNCTIONS: Final = ("unnest", "range", "generate_series")
# DuckDB parses these as column names.
_CLOCK_WORDS: Final = (
    "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp",
)  # fmt: skip
# DuckDB marks these as it marks all that depends on the time zone, which the sandbox fixes.
_READS_THE_SESSION: Final = re.compile(
    r"(get_)?current_.*|now|today|transaction_timestamp|getvariable"
)


def objection_to(sql: str, executor: Executor) -> str | None:
    """Say why the repair may not run. DuckDB's own parser reads it, so none can disagree."""
    if len(sql) > MAX_SQL_CHARACTERS:
        return f"is over {MAX_SQL_CHARACTERS:,} characters long"
    if "\0" in sql:  # DuckDB would stop reading there.
        return "holds a NUL character: save it as UTF-8"
    [(serialised,)] = executor.execute(f"select json_serialize_sql({literal(sql)})")
    try:
        parsed = json.loads(serialised)
    except RecursionError:
        return "is nested too deeply: split it into CTEs"
    if parsed["error"] and parsed["error_type"] == "parser":
        return f"does not parse as DuckDB's SQL: {parsed['error_message']}"
    if parsed["error"] or len(parsed["statements"]) != 1:
        return "must be one SELECT, which returns the whole table as it should be"
    nodes = list(_nodes(parsed))
    ctes = {each["key"].lower() for n in nodes for each in n.get("cte_map", {}).get("map", ())}
    tables = {n["table_name"].lower() for n in nodes if n.get("type") == "BASE_TABLE"}
    tables |= {n["function"]["function_name"] for n in nodes if n.get("type") == "TABLE_FUNCTION"}
    if foreign := sorted(tables - ctes - {*TABLES, *_TABLE_FUNCTIONS}):
        return f"may read only `bad` and `trusted`, not {listed(foreign)}"
    called = {n["function_name"].lower() for n in nodes if "function_name" in n}
    called |= {
        n["column_names"][0].lower() for n in nodes if len(n.get("column_names", ())) == 1
    } & {*_CLOCK_WORDS}
    volatile = sorted(called & _volatile(executor)) if called else []
    # With one argument, `age` counts from today. In `born.age()` the parser lists none.
    volatile += {
        "age" for n in nodes if n.get("function_name") == "age" and len(n["arguments"]) < 2
    }
    if volatile or any(node.get("sample") for node in nodes):
        return f"would differ from run to run: it uses {listed(volatile) or 'a sample'}"
    return None


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending += node.values()
        elif isinstance(node, list):
            pending += node


def _volatile(executor: Executor) -> set[str]:
    functions = executor.execute(
        "select function_name, stability, macro_definition from duckdb_functions()"
    )
    names = {
        name
        for name, stability, _ in functions
        # `error` is marked volatile only so that it is not run early.
        if (stability == "VOLATILE" and name != "error") or _READS_THE_SESSION.fullmatch(name)
    }
    names.update(_CLOCK_WORDS)
    bodies = ((name, re.findall(r"\w+", body.lower())) for name, _, body in functions if body)
    return names | {name for name, words in bodies if not names.isdisjoint(words)}
