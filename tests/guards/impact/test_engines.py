"""Real engines judge the walk: a reader that breaks, or gives other rows, is never clear."""

import os
from dataclasses import replace

import pytest

from guards.impact import walk
from guards.sql import reads
from guards.sql.dialects import DIALECTS
from guards.sql.expressions import ExpressionBinder
from tests.support.differential import compare, duckdb_engine, postgres_engine
from tests.support.function_sweep import cleared_calls, functions_of

URL = os.environ.get("WARRANT_TEST_DATABASE_URL")
needs_postgres = pytest.mark.skipif(not URL, reason="it needs WARRANT_TEST_DATABASE_URL")


@pytest.mark.slow
@pytest.mark.parametrize(
    "opened",
    [duckdb_engine, pytest.param(lambda: postgres_engine(URL), marks=needs_postgres)],
    ids=["duckdb", "postgres"],
)
def test_no_harmed_reader_is_clear_and_most_others_are(opened):
    with opened() as engine:
        tally = compare(engine, 1000, seed=1)
    assert tally.false_clears == []
    assert tally.harmed.total() > 300
    assert tally.unharmed["clear"] >= 0.9 * tally.unharmed.total()


def false_clears():
    with duckdb_engine() as engine:
        return compare(engine, 1000, seed=1).false_clears


@pytest.mark.slow
def test_the_comparison_notices_a_column_that_the_parser_disguised(monkeypatch):
    monkeypatch.setattr(ExpressionBinder, "_maybe", lambda *_: frozenset())
    monkeypatch.setattr(reads, "lost_words", lambda *_: frozenset())
    monkeypatch.setattr(reads, "_read", reads._read.__wrapped__)
    missed = " ".join(sql for _, sql, _ in false_clears())
    assert "json_array_length(doc ->" in missed


@pytest.mark.slow
def test_the_comparison_notices_a_star_that_is_taken_by_position(monkeypatch):
    def without_pairs(*arguments):
        return replace(summary(*arguments), pairs=frozenset(), takes_unnamed=False)

    summary = reads._summary
    monkeypatch.setattr(reads, "_summary", without_pairs)
    monkeypatch.setattr(reads, "_read", reads._read.__wrapped__)
    missed = false_clears()
    assert any("drop column" in change and "union all" in sql for change, sql, _ in missed)


@pytest.mark.slow
def test_the_comparison_notices_a_new_name_that_is_not_looked_for(monkeypatch):
    monkeypatch.setattr(walk, "layout_after", lambda before, _: before)
    missed = false_clears()
    assert any("rename column" in change for change, _, _ in missed)
    assert any("add column" in change for change, _, _ in missed)


@pytest.mark.slow
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_column_in_any_argument_of_a_dialects_own_functions_is_never_clear(dialect):
    """The `soundness` benchmark tries every function in every dialect."""
    generic = functions_of("") if dialect else {}
    own = [name for name, build in functions_of(dialect).items() if build != generic.get(name)]
    assert cleared_calls(dialect, own, most_arguments=3) == []
