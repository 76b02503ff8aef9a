import codecs
import json
from pathlib import Path

import pytest

from agent_graph.local_catalog import files, load_into
from guards.core.errors import InputError
from guards.core.urns import entity_type
from tests.agent_graph.local_catalog.clients import open_gms, table
from tests.support.metadata import (
    SHARED_DATA,
    SHOWCASE,
    aspect,
    dataset,
    needs_shared,
    tag_list,
    write_catalog,
)

ORDERS = table("orders")
AVRO = "com.linkedin.pegasus2avro"


def test_snapshot_is_served_in_the_form_that_gms_stores(serve):
    field = {
        "fieldPath": "id",
        "description": {"string": "The key."},
        "jsonPath": None,
        "type": {"type": {f"{AVRO}.schema.NumberType": {}}},
    }
    snapshot = {"urn": ORDERS, "aspects": [{f"{AVRO}.schema.SchemaMetadata": {"fields": [field]}}]}
    gms = serve([{"proposedSnapshot": {f"{AVRO}.metadata.snapshot.DatasetSnapshot": snapshot}}])

    assert gms.value(ORDERS, "schemaMetadata")["fields"] == [
        {
            "fieldPath": "id",
            "description": "The key.",
            "type": {"type": {"com.linkedin.schema.NumberType": {}}},
        }
    ]


def test_aspect_may_be_a_string_of_json(serve):
    (proposal,) = aspect(ORDERS, "globalTags", None)
    proposal["aspect"] = {"value": json.dumps(tag_list(["a"])), "contentType": "application/json"}
    assert serve([proposal]).tags(ORDERS) == {"a"}


def test_delete_removes_an_aspect_or_with_the_key_the_entity(serve):
    gone = table("gone")
    gms = serve(
        dataset(ORDERS, tags=["a"]),
        dataset(gone),
        aspect(ORDERS, "globalTags", None, change="DELETE"),
        aspect(gone, "datasetKey", None, change="DELETE"),
    )
    found = gms.batch_get([ORDERS, gone], "datasetKey", "globalTags")
    assert [list(each) for each in found] == [["urn", "datasetKey"]]


def test_last_observed_is_the_files_own_or_else_the_start(serve):
    fresh = table("fresh")
    gms = serve(dataset(ORDERS, {"id": "INT"}, observed=1234), dataset(fresh, {"id": "INT"}))

    own = gms.stored(ORDERS, "schemaMetadata")["systemMetadata"]
    assert own == {"version": "1", "lastObserved": 1234}
    assert gms.stored(fresh, "schemaMetadata")["systemMetadata"]["lastObserved"] > 1.7e12


def test_later_source_applies_on_top(tmp_path, home):
    base = write_catalog(tmp_path / "z.json", dataset(ORDERS, tags=["old"], description="Kept."))
    overlay = write_catalog(tmp_path / "a.json", aspect(ORDERS, "globalTags", tag_list(["new"])))
    with open_gms(home, base, overlay) as gms:
        assert gms.tags(ORDERS) == {"new"}
        assert gms.value(ORDERS, "datasetProperties")["description"] == "Kept."


def test_folder_is_read_in_name_order_and_a_pack_in_its_own(tmp_path, home):
    folder = tmp_path / "pack"
    for name in "ab":
        write_catalog(folder / f"{name}.json", dataset(ORDERS, tags=[name]))
    with open_gms(home, folder) as gms:
        assert gms.tags(ORDERS) == {"b"}
        (folder / "index.json").write_text('{"files": [{"path": "b.json"}, "a.json"]}')
        assert gms.tags(ORDERS) == {"a"}


def test_pack_may_not_name_a_file_outside_it(tmp_path, home):
    write_catalog(tmp_path / "outside.json", dataset(ORDERS))
    index = write_catalog(tmp_path / "pack" / "index.json")
    index.write_text('{"files": [{"path": "../outside.json"}]}')
    with pytest.raises(InputError, match="inside the folder"), open_gms(home, index.parent):
        pass


def test_byte_order_mark_is_accepted(tmp_path, home):
    path = write_catalog(tmp_path / "c.json", dataset(ORDERS, tags=["a"]))
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes())
    with open_gms(home, path) as gms:
        assert gms.tags(ORDERS) == {"a"}


def test_only_a_changed_file_is_read_again(tmp_path, home, monkeypatch):
    path = write_catalog(tmp_path / "c.json", dataset(ORDERS, tags=["a"]))
    reads, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda self: reads.append(self) or read_bytes(self))

    for _ in range(2):
        with open_gms(home, path) as gms:
            assert gms.tags(ORDERS) == {"a"}
    assert reads.count(path) == 1

    with open_gms(home, path) as gms:
        write_catalog(path, dataset(ORDERS, tags=["other"]))
        assert gms.tags(ORDERS) == {"other"}


def test_file_broken_while_served_fails_requests_until_it_is_mended(tmp_path, home):
    path = write_catalog(tmp_path / "c.json", dataset(ORDERS, tags=["a"]))
    with open_gms(home, path) as gms:
        path.write_text("[{")
        assert "c.json" in gms.http.get("/config").json()["message"]
        write_catalog(path, dataset(ORDERS, tags=["b"]))
        assert gms.tags(ORDERS) == {"b"}


@pytest.mark.parametrize(
    ("record", "problem"),
    [
        (7, "neither `entityUrn` nor `proposedSnapshot`"),
        ({"entityUrn": "orders\nx"}, "is not a URN"),
        ({"entityUrn": "urn:li:dataset:orders"}, "is not a URN"),
        ({"entityUrn": ORDERS}, "`aspectName` is missing"),
        ({"entityUrn": ORDERS, "changeType": "MERGE"}, "`changeType` must be"),
        ({"entityUrn": ORDERS, "aspectName": "status", "aspect": {"value": "{"}}, "not JSON"),
        ({"proposedSnapshot": []}, "under its class name"),
        (*aspect(ORDERS, "status", {"removed": "yes"}), "`status.removed` must be true or false"),
        (*aspect(ORDERS, "globalTags", {"tags": "PII"}), "`globalTags.tags` must be a list"),
        (*aspect(ORDERS, "upstreamLineage", {"upstreams": [{}]}), "upstreams.dataset` is missing"),
        (*aspect(ORDERS, "globalTags", [{"op": "move"}], change="PATCH"), "the patch of"),
    ],
)
def test_bad_record_is_named_in_one_line_and_nothing_is_loaded(tmp_path, home, record, problem):
    path = write_catalog(tmp_path / "bad.json", aspect(ORDERS, "status", {}), [record])

    with pytest.raises(InputError) as served, open_gms(home, path):
        pass
    with pytest.raises(InputError) as loaded:
        load_into(["local"], home, [path])

    message = str(served.value)
    assert message == str(loaded.value)
    assert message.startswith(f"cannot load `{path}`, record 2: ")
    assert problem in message
    assert "\n" not in message
    with open_gms(home, "local") as gms:
        assert gms.batch_get([ORDERS]) == []


@pytest.mark.parametrize("content", [b"", b"[{", "[]".encode("utf-16"), b"[" * 100_000])
def test_file_that_is_not_json_is_refused(tmp_path, home, content):
    path = tmp_path / "bad.json"
    path.write_bytes(content)
    with pytest.raises(InputError, match="is not UTF-8 JSON"), open_gms(home, path):
        pass


@pytest.mark.parametrize(("name", "problem"), [("no.json", "no such file"), ("", "no metadata")])
def test_missing_file_or_empty_folder_is_refused(tmp_path, home, name, problem):
    with pytest.raises(InputError, match=problem), open_gms(home, tmp_path / name):
        pass


def test_oversized_file_is_refused_unread(tmp_path, home):
    path = tmp_path / "huge.json"
    with path.open("wb") as sparse:
        sparse.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 256 MiB"), open_gms(home, path):
        pass


@needs_shared
@pytest.mark.parametrize(
    "path", [*sorted(SHARED_DATA.glob("catalogs/*.json")), SHOWCASE], ids=lambda path: path.stem
)
def test_real_catalog_serves_every_entity_and_loads_once(path, home):
    urns = {each.urn for file in files.list_files(path) for each in files.read_file(file)}
    with open_gms(home, path) as gms:
        for kind in set(map(entity_type, urns)):
            asked = sorted(urn for urn in urns if entity_type(urn) == kind)
            found = gms.batch_get(asked)
            assert [each["urn"] for each in found] == asked
            assert "pegasus2avro" not in json.dumps(found)

    assert sum(load_into(["local"], home, [path]).entities.values()) == len(urns)
    assert load_into(["local"], home, [path]).changed == 0
