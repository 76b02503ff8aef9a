"""How often a harmed reader is called clear, and an unharmed one is not. Engines are the judges."""

import os

from guards.sql.dialects import DIALECTS
from tests.benchmarks.measure import Result
from tests.support.differential import compare, duckdb_engine, postgres_engine
from tests.support.function_sweep import calls_of, cleared_calls, functions_of

PAIRS = 20_000
MOST_ARGUMENTS = 5


def measure():
    url = os.environ.get("WARRANT_TEST_DATABASE_URL")
    for seed, opened in enumerate([duckdb_engine(), *([postgres_engine(url)] if url else [])], 100):
        with opened as engine:
            tally = compare(engine, PAIRS, seed)
        name, unharmed = engine.platform, tally.unharmed
        detail = f"{dict(tally.harmed)} {tally.false_clears[:3]}"
        yield Result(
            f"{name}: harmed readers called clear", tally.harmed["clear"], 0, False, detail
        )
        share = 100 * unharmed["clear"] / unharmed.total()
        yield Result(f"{name}: % of unharmed readers clear", share, 90, True, str(dict(unharmed)))
    names = {dialect: list(functions_of(dialect)) for dialect in DIALECTS}
    cleared = [c for d in DIALECTS for c in cleared_calls(d, names[d], MOST_ARGUMENTS)]
    calls = sum(map(len, names.values())) * len(list(calls_of("f", MOST_ARGUMENTS)))
    detail = f"of {calls:,} in {len(DIALECTS)} dialects {cleared[:3]}"
    yield Result(
        "calls with the column as an argument called clear", len(cleared), 0, False, detail
    )
