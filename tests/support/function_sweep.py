"""A column in each argument of each function that sqlglot knows."""

from sqlglot.dialects.dialect import Dialect

from guards.core.policy import ImpactPolicy
from guards.impact import trace_impact
from guards.sql.dialects import DIALECTS
from tests.support.snapshots import asset, snapshot, urn


def functions_of(dialect):
    parser = Dialect.get_or_raise(dialect).parser_class
    return {**parser.FUNCTIONS, **parser.FUNCTION_PARSERS}


def calls_of(name, most_arguments):
    for count in range(1, most_arguments + 1):
        for place in range(count):
            arguments = ("amount" if n == place else "id" for n in range(count))
            yield f"{name}({', '.join(arguments)})"


def cleared_calls(dialect, names, most_arguments):
    platform = next(iter(DIALECTS[dialect].platforms), "file")
    orders, cleared = urn("orders", platform), []
    for name in names:
        calls = {urn(f"r{n}", platform): c for n, c in enumerate(calls_of(name, most_arguments))}
        readers = (
            asset(reader, "x", inputs=[orders], sql=f"select {call} as x from shop.orders")
            for reader, call in calls.items()
        )
        catalog = snapshot(asset(orders, "id amount"), *readers)
        impact = trace_impact(catalog, orders, ["amount"], ImpactPolicy())
        cleared += (calls[entry.urn] for entry in impact.consumers("clear"))
    return cleared
