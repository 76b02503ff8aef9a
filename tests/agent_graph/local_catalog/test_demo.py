"""The demo catalog holds together, and its SQL runs."""

from collections import Counter
from contextlib import closing

import duckdb
import pytest
import sqlglot

from agent_graph.local_catalog.relationships import pluck
from agent_graph.local_catalog.store import Store
from guards.core.urns import dataset_key, entity_type, split_field_urn


@pytest.fixture
def demo(home):
    with closing(Store(["demo"], home)) as store, store.reading() as catalog:
        yield catalog


def datasets(demo):
    return [urn for urn in demo.entities if entity_type(urn) == "dataset"]


def columns(demo, urn):
    return pluck(demo.aspect(urn, "schemaMetadata"), "fields", "fieldPath")


def strings(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings(each)
    elif isinstance(value, str):
        yield value


def test_every_urn_names_something_that_is_there(demo):
    values = [stored.value for aspects in demo.entities.values() for stored in aspects.values()]
    for urn in {text for text in strings(values) if entity_type(text)}:
        if column := split_field_urn(urn):
            assert column[1] in columns(demo, column[0])
        elif entity_type(urn) not in ("dataPlatform", "corpuser"):
            assert urn in demo.entities


def test_it_never_goes_stale(demo):
    assert {x.observed for aspects in demo.entities.values() for x in aspects.values()} == {0}


def test_one_bare_name_is_ambiguous(demo):
    tables = {dataset_key(urn).name for urn in datasets(demo)}
    names = Counter(name.rpartition(".")[2] for name in tables)
    assert {name for name, count in names.items() if count > 1} == {"payments"}


def test_compiled_sql_runs_and_gives_the_columns_of_its_schema(demo):
    models = [urn for urn in datasets(demo) if demo.aspect(urn, "viewProperties")]
    assert models
    with duckdb.connect() as db:

        def run(sql):
            return db.execute(sqlglot.transpile(sql, read="snowflake", write="duckdb")[0])

        db.execute("attach ':memory:' as warehouse")
        for urn in datasets(demo):
            platform, name, _ = dataset_key(urn)
            if platform == "snowflake":
                fields = demo.aspect(urn, "schemaMetadata")["fields"]
                declared = ", ".join(f"{x['fieldPath']} {x['nativeDataType']}" for x in fields)
                db.execute(f"create schema if not exists {name.rpartition('.')[0]}")
                run(f"create table {name} ({declared})")
        for urn in models:
            result = run(demo.aspect(urn, "viewProperties")["formattedViewLogic"])
            assert [each[0] for each in result.description] == columns(demo, urn)
