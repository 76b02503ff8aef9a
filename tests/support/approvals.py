"""A small catalog whose approved change needs every kind of write."""

import re
from datetime import UTC, datetime

from agent_graph.config.settings import Settings
from agent_graph.datahub.connection import Connection
from guards.core.urns import dataset_urn
from guards.records.writeback.plan import NewIncident
from tests.support import metadata as m
from tests.support.runs import change

ORDERS = dataset_urn("postgres", "shop.orders")
HUMAN_TEXT = "One row an order. Keep x < 5 and y > 3, in array<string>."
TABLE = [
    *m.dataset(ORDERS, {"id": "INT", "note": "TEXT"}, description=HUMAN_TEXT, owners=["shop"]),
    *m.assertion("urn:li:assertion:1", ORDERS),
]
DROP = change(ORDERS, "note")
NOW = datetime(2020, 1, 1, tzinfo=UTC)
INCIDENT = NewIncident(ORDERS, "note", "FIELD", "Bad notes", "Some notes are bad.")
_ASPECTS = [
    *("globalTags", "structuredProperties", "editableDatasetProperties", "tagProperties"),
    *("propertyDefinition", "documentInfo", "incidentInfo"),
]


def stored(settings, urns):
    """Return what the catalog holds for these URNs, with each aspect's version."""
    connection = Connection(Settings(**settings))
    try:
        return {
            urn: connection.send(
                f"/openapi/v3/entity/{urn.split(':')[2]}/batchGet?systemMetadata=true",
                [{"urn": urn, **{name: {} for name in _ASPECTS}}],
            )
            for urn in sorted(urns)
        }
    finally:
        connection.close()


def comparable(entities):
    """Leave out what differs between two clean runs: the server's clock, and the signer's bytes."""
    text = re.sub(r"'(time|lastObserved)': \d+", "", repr(entities))
    return re.sub(r'\{"payload":.*?\}\]\}', "ENVELOPE", text)
