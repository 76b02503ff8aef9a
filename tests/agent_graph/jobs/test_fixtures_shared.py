"""Every dataset with a schema in the shared catalogs is proved, or refused with its cause."""

from contextlib import closing

import pytest

from agent_graph.adapters.fixture_files import check_rows, write_rows
from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.recorder import Recorder
from agent_graph.config.settings import Settings
from agent_graph.datahub.connection import Connection
from agent_graph.datahub.gms import Gms
from agent_graph.datahub.reader import Reader
from guards.builders.fixtures import specify
from tests.support.metadata import SHARED_DATA, needs_shared

SEARCH = """{ searchAcrossEntities(input: {types: [DATASET], query: "*", count: 1000}) {
    searchResults { entity { urn } } } }"""


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize(
    ("source", "proved", "refused"),
    [
        ("showcase-ecommerce", 67, []),
        (
            "catalogs/bootstrap_mce.json",
            6,
            ["`field_foo in (true)` (assertion), leaves room for 1"],
        ),
        ("catalogs/dbt_siblings.json", 31, []),
        ("catalogs/hive_nested.json", 10, []),
        ("catalogs/kafka_avro.json", 8, []),
        ("catalogs/looker_dashboards.json", 2, []),
        ("catalogs/mysql_foreign_keys.json", 9, []),
    ],
)
def test_every_dataset(tmp_path, source, proved, refused):
    settings = Settings(home=tmp_path, catalog=(str(SHARED_DATA / source),))
    with closing(Connection(settings)) as connection:
        found = connection.send("/api/graphql", {"query": SEARCH})["data"]["searchAcrossEntities"]
        urns = [result["entity"]["urn"] for result in found["searchResults"]]
        reader = Reader(Gms(Recorder(EvidenceStore(), str), connection.send))
        reader.read(urns)
        reader.read_usage(urns)
        snapshot = reader.snapshot()
    causes, covered = [], set()
    with_schema = [u for u in urns if any(a.columns for a in snapshot.with_siblings(u))]
    for number, urn in enumerate(with_schema):
        if urn in covered:  # As a parent or a sibling.
            continue
        specification = specify(snapshot, [urn])
        causes += (finding.message for finding in specification.refusals)
        if not specification.refusals:
            folder = tmp_path / str(number)
            folder.mkdir()
            write_rows(specification, folder)
            assert [c for c in check_rows(specification, folder) if c.state != "pass"] == []
            covered.update(u for t in specification.tables.values() for u in (t.urn, *t.siblings))
    assert len(covered.intersection(with_schema)) == proved
    assert all(cause in message for cause, message in zip(refused, causes, strict=True))
