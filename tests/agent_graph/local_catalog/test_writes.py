import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from agent_graph.local_catalog import load_into
from guards.core.errors import InputError, UnavailableError
from tests.agent_graph.local_catalog.clients import open_gms, table
from tests.support.metadata import aspect, dataset, incident, tag, tag_list, write_catalog

ORDERS = table("orders")
INCIDENT = "urn:li:incident:bad-rows"
ADD_TAG = """mutation ($urn: String!) {
  batchAddTags(input: {tagUrns: ["urn:li:tag:hold"], resources: [{resourceUrn: $urn}]})
}"""
RACER = """
import sys
from pathlib import Path
from agent_graph.local_catalog.proposals import AspectProposal as Proposal
from agent_graph.local_catalog.store import Store
from guards.core.errors import InputError

store = Store(["local"], Path(sys.argv[1]))
print("ready", flush=True)
input()
for number in range(20):
    try:
        store.write([Proposal(f"urn:li:tag:{number}", "tagProperties", "CREATE", {"name": "x"})])
        print(number)
    except InputError:
        pass
"""


def info(title):
    return incident(INCIDENT, ORDERS, title=title)[0]["aspect"]["json"]


def journal(home):
    (path,) = home.rglob("*.sqlite")
    return closing(sqlite3.connect(path))


def test_post_only_creates_unless_told_otherwise(serve):
    gms = serve()
    assert gms.post(INCIDENT, "incidentInfo", info("first")).is_success
    assert gms.post(INCIDENT, "incidentInfo", info("second")).is_client_error
    assert gms.post(INCIDENT, "incidentInfo", info("third"), {"If-None-Match": "*"}).is_success
    assert gms.value(INCIDENT, "incidentInfo") == info("first")

    gms.post(
        INCIDENT, "incidentInfo", info("last"), {"If-None-Match": "*"}, createIfNotExists=False
    )
    assert gms.value(INCIDENT, "incidentInfo") == info("last")


def test_entity_create_fails_when_any_aspect_exists(serve):
    gms = serve(dataset(ORDERS))
    assert gms.post(ORDERS, "globalTags", tag_list("a"), createIfEntityNotExists=True).is_error
    assert gms.post(ORDERS, "globalTags", tag_list("a")).is_success


def test_version_match_is_compare_and_set(serve):
    gms = serve()

    def update(title, version):
        headers = {"If-Version-Match": version}
        return gms.post(INCIDENT, "incidentInfo", info(title), headers, createIfNotExists=False)

    outcomes = [update(*each).is_success for each in [("a", "1"), ("b", "-1"), ("c", "-1")]]
    outcomes += [update(*each).is_success for each in [("d", "1"), ("e", "1"), ("d", "2")]]

    assert outcomes == [False, True, False, True, False, True]
    stored = gms.stored(INCIDENT, "incidentInfo")
    assert (stored["value"]["title"], stored["systemMetadata"]["version"]) == ("d", "2")


def test_batch_with_one_refusal_writes_nothing(serve):
    gms = serve(dataset(ORDERS))
    undefined = {"propertyUrn": "urn:li:structuredProperty:nope", "values": [{"string": "x"}]}
    item = {
        "urn": ORDERS,
        "globalTags": {"value": tag_list("a")},
        "structuredProperties": {"value": {"properties": [undefined]}},
    }
    reply = gms.http.post("/openapi/v3/entity/dataset?async=false", json=[item])
    assert "is not defined" in reply.json()["message"]
    assert gms.tags(ORDERS) == set()


def test_writes_outlive_the_server_and_belong_to_the_first_source(tmp_path, home):
    path = write_catalog(tmp_path / "c.json", dataset(ORDERS))
    other = write_catalog(tmp_path / "other.json", dataset(ORDERS))
    (link := tmp_path / "link.json").symlink_to(path)
    content = path.read_bytes()
    with open_gms(home, path) as gms:
        gms.upsert(ORDERS, "globalTags", tag_list("a"))

    for sources, tags in [([link], {"a"}), ([path, other], {"a"}), ([other, path], set())]:
        with open_gms(home, *sources) as gms:
            assert gms.tags(ORDERS) == tags
    assert path.read_bytes() == content


@pytest.mark.parametrize("by_mutation", [True, False])
def test_tag_added_to_a_file_shows_through_an_earlier_write(tmp_path, home, by_mutation):
    path = write_catalog(tmp_path / "c.json", dataset(ORDERS, tags=["old"]), tag("hold"))
    overlay = write_catalog(tmp_path / "o.json", dataset(ORDERS, tags=["later"]))
    with open_gms(home, path) as gms:
        if by_mutation:
            gms.graphql(ADD_TAG, urn=ORDERS)
        else:
            gms.upsert(ORDERS, "globalTags", tag_list(["old", "hold"]))
        write_catalog(path, dataset(ORDERS, tags=["old", "PII"]))
        assert gms.tags(ORDERS) == {"old", "PII", "hold"}
    with open_gms(home, path, overlay) as gms:
        assert gms.tags(ORDERS) == {"later", "hold"}


def test_column_tag_added_to_a_file_shows_through_an_earlier_edit(tmp_path, home):
    def edits(**column):
        return {"editableSchemaFieldInfo": [{"fieldPath": "id", **column}]}

    path = write_catalog(tmp_path / "c.json", dataset(ORDERS))
    with open_gms(home, path) as gms:
        gms.upsert(ORDERS, "editableSchemaMetadata", edits(description="Key."))
        pii = tag_list(["PII"])
        write_catalog(path, aspect(ORDERS, "editableSchemaMetadata", edits(globalTags=pii)))
        merged = edits(description="Key.", globalTags=pii)
        assert gms.value(ORDERS, "editableSchemaMetadata") == merged


def test_servers_on_one_home_agree_and_one_create_wins(home):
    with ExitStack() as stack:
        servers = [stack.enter_context(open_gms(home, "local")) for _ in range(4)] * 2
        with ThreadPoolExecutor(8) as pool:
            replies = pool.map(
                lambda n: servers[n].post(INCIDENT, "incidentInfo", info(str(n))), range(8)
            )
        (winner,) = [str(n) for n, reply in enumerate(replies) if reply.is_success]
        assert {gms.value(INCIDENT, "incidentInfo")["title"] for gms in servers} == {winner}


def test_racing_processes_create_each_thing_once(home):
    command = [sys.executable, "-c", RACER, str(home)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        racers = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(3)]
        assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 3
        for racer in racers:
            print(file=racer.stdin, flush=True)
        created = [int(line) for racer in racers for line in racer.stdout]
    assert sorted(created) == list(range(20))


def test_superseded_writes_are_dropped_but_their_versions_count(home):
    with open_gms(home, "local") as writer, open_gms(home, "local") as reader:
        for title in "abc":
            writer.upsert(INCIDENT, "incidentInfo", info(title))
        assert reader.stored(INCIDENT, "incidentInfo")["systemMetadata"]["version"] == "3"
    with journal(home) as db:
        assert db.execute("SELECT count(*) FROM writes").fetchone() == (1,)


def test_incident_is_resolved_and_keeps_the_rest(serve):
    gms = serve(incident(INCIDENT, ORDERS))
    resolve = """mutation ($urn: String!, $stage: IncidentStage) {
      updateIncidentStatus(urn: $urn, input: {state: RESOLVED, stage: $stage, message: "Mended."})
    }"""
    assert gms.graphql(resolve, urn=INCIDENT) is True
    after = gms.value(INCIDENT, "incidentInfo")
    assert (after["title"], after["status"]["state"]) == ("Bad rows", "RESOLVED")
    assert "does not exist" in gms.graphql_error(resolve, urn="urn:li:incident:other")


def test_load_counts_and_persists_and_a_repeat_changes_nothing(tmp_path, home):
    path = write_catalog(tmp_path / "c.json", dataset(ORDERS, tags=["a"]), tag("a"))
    first = load_into(["local"], home, [path])
    assert first.entities == {"dataset": 1, "tag": 1}
    assert (first.aspects["globalTags"], first.changed) == (1, 4)
    assert load_into(["local"], home, [path]).changed == 0

    path.unlink()
    with open_gms(home, "local") as gms:
        assert gms.tags(ORDERS) == {"a"}


def test_steps_that_cancel_out_are_kept_together(tmp_path, home):
    patch = [{"op": "add", "path": "/description", "value": "Patched."}]

    def load(observed, *first):
        whole = aspect(ORDERS, "datasetProperties", {"name": "orders"}, observed=observed)
        patched = aspect(ORDERS, "datasetProperties", patch, change="PATCH", observed=observed)
        parts = [*first, whole, patched, aspect(ORDERS, "globalTags", tag_list("a"))]
        load_into(["local"], home, [write_catalog(tmp_path / f"{observed}.json", *parts)])
        with open_gms(home, "local") as gms:
            stored = gms.stored(ORDERS, "datasetProperties")
            assert stored["value"]["description"] == "Patched."
            assert stored["systemMetadata"]["lastObserved"] == observed
            assert gms.tags(ORDERS) == {"a"}

    load(1)
    load(2)
    load(3, aspect(ORDERS, "datasetKey", None, change="DELETE"))


def test_newer_stored_format_is_refused(home):
    load_into(["local"], home, [])
    with journal(home) as db:
        db.execute("PRAGMA user_version = 99")
    with (
        pytest.raises(InputError, match=r"has format 99.*upgrade Warrant"),
        open_gms(home, "local"),
    ):
        pass


def test_damaged_journal_is_named(home):
    load_into(["local"], home, [])
    (path,) = home.rglob("*.sqlite")
    path.write_text("not a database, but long enough to be read as one")
    with pytest.raises(UnavailableError, match=path.name), open_gms(home, "local"):
        pass
