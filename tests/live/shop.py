"""The catalog that the scenarios run on. It is read back without Warrant's own reader."""

from tenacity import Retrying, stop_after_delay, wait_exponential

from guards.core.urns import dataset_urn, entity_type
from guards.records.writeback.marks import HOLD, TAG_PREFIX
from tests.support import metadata as m

INDEX_SECONDS = 120
DESCRIPTION = "One row an order."
_COLUMNS = {"id": "INT NOT NULL", "amount": "NUMERIC(10,2)", "note": "TEXT"}
_INDEXED = """query Indexed($urn: String!, $words: String!) {
  searchAcrossEntities(
    input: {types: [DATASET], query: $words, count: 10, searchFlags: {skipCache: true}}
  ) { total }
  scrollAcrossLineage(input: {
    urn: $urn, direction: DOWNSTREAM, query: "*", count: 10, searchFlags: {skipCache: true},
    orFilters: [{and: [{field: "degree", values: ["1", "2", "3+"]}]}]
  }) { total }
  dataset(urn: $urn) { assertions(start: 0, count: 10) { total } }
}"""
_INCIDENTS = """query Open($urn: String!) {
  dataset(urn: $urn) { incidents(state: ACTIVE, start: 0, count: 10) { incidents { urn } } }
}"""


def eventually(check):
    """Repeat a check until it raises nothing, since DataHub's indexes lag behind its writes."""
    patience = {"stop": stop_after_delay(INDEX_SECONDS), "wait": wait_exponential(0.25, max=3)}
    Retrying(**patience, reraise=True)(check)


class Shop:
    def __init__(self, namespace, send, emit):
        self.namespace, self._send, self._emit = namespace, send, emit
        self.orders, self.revenue, self.shipments = (
            dataset_urn("postgres", f"{namespace}.{namespace}_{name}")
            for name in ("orders", "revenue", "shipments")
        )
        self.chart = f"urn:li:chart:(looker,{namespace}_sales)"
        self.team = f"urn:li:corpGroup:{namespace}_team"
        self._own = set()

    def ingest(self):
        owned = {"owners": [self.team]}
        self._write(
            *m.aspect(self.team, "status", {"removed": False}),
            *m.dataset(self.orders, _COLUMNS, primary_key=["id"], description=DESCRIPTION, **owned),
            *m.assertion(f"urn:li:assertion:{self.namespace}", self.orders, "id"),
            *self._copy(self.revenue, "amount"),
            *self._copy(self.shipments, "id"),
            *m.chart(self.chart, fields=[(self.revenue, "amount")], **owned),
        )

        def is_indexed():
            found = self._graphql(_INDEXED, urn=self.orders, words=self.namespace)
            lists = (found["searchAcrossEntities"], found["scrollAcrossLineage"])
            assert [each["total"] for each in (*lists, found["dataset"]["assertions"])] == [3, 3, 1]

        eventually(is_indexed)

    def retype(self, column, kind):
        changed = m.dataset(self.orders, _COLUMNS | {column: kind}, primary_key=["id"])
        self._write(*(each for each in changed if each["aspectName"] == "schemaMetadata"))

    def aspect(self, urn, name):
        path = f"/openapi/v3/entity/{entity_type(urn).lower()}/batchGet"
        found = self._send(path, [{"urn": urn, name: {}}])
        return found[0].get(name, {}).get("value", {}) if found else {}

    def tags(self, urn):
        return {each["tag"] for each in self.aspect(urn, "globalTags").get("tags", ())}

    def open_incidents(self, urn):
        listed = self._graphql(_INCIDENTS, urn=urn)["dataset"]["incidents"]["incidents"]
        return {each["urn"] for each in listed}

    def adopt(self, report):
        """Take on what a run here may create. The definitions that all runs share stay."""
        for write in report["writes"]:
            is_hold = write["urn"].startswith(TAG_PREFIX + HOLD)
            if is_hold or entity_type(write["urn"]) in ("document", "incident"):
                self._own.add(write["urn"])

    def delete(self):
        for urn in sorted(self._own):
            self._send("/entities?action=delete", {"urn": urn})

    def _copy(self, urn, column):
        edges = [(self.orders, column, column)]
        return m.dataset(urn, {column: _COLUMNS[column]}, edges=edges, owners=[self.team])

    def _write(self, *proposals):
        self._own.update(each["entityUrn"] for each in proposals)
        self._emit(proposals)

    def _graphql(self, query, **variables):
        reply = self._send("/api/graphql", {"query": query, "variables": variables})
        assert not reply.get("errors"), reply
        return reply["data"]
